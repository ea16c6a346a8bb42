package graphs_test

import (
	"errors"
	"fmt"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// Gorgonia makes a Dropout in training mode, and the posterior must not read it so.
func TestPosteriorsReadDropoutInEvaluationMode(t *testing.T) {
	g := G.NewGraph()
	y := variable(g, []float64{1, 2, 3, 4, 5, 6}, 6)
	x := variable(g, []float64{1, 2, 3, 4, 5, 6}, 6, 1)
	k, noise := graphs.RBF(variable(g, []float64{1})), variable(g, []float64{0.01})
	features := G.Must(G.Dropout(x, 0.5))
	for i, fit := range []func(x, y *G.Node) (*graphs.Posterior, error){
		graphs.GP{Kernel: k, Noise: noise}.Posterior, graphs.SparseGP{Kernel: k, Noise: noise, Inducing: x}.Posterior,
	} {
		for range 3 {
			expect(t, fmt.Sprint("the mean of posterior ", i), predicted(t, [][]float64{{3}})(fit(features, y))[:1], []float64{3}, 1e-3)
		}
	}
}

func TestPosteriorsLeaveBatchNormAlone(t *testing.T) {
	for training, wantMeans := range map[bool][]float64{false: {100, 200}, true: {102, 204}} {
		g := G.NewGraph()
		x := variable(g, []float64{102, 204, 106, 212}, 2, 2)
		features, _, _, layer, err := G.BatchNorm(x, variable(g, []float64{1, 1, 1, 1}, 2, 2), variable(g, make([]float64, 4), 2, 2), 0.5, 0)
		if err == nil {
			err = errors.Join(layer.SetTraining(training), layer.SetStats(tensor.New(tensor.WithBacking([]float64{100, 200})), tensor.New(tensor.WithBacking([]float64{4, 16}))))
		}
		if err != nil {
			t.Fatal(err)
		}
		gp := graphs.GP{Kernel: graphs.RBF(variable(g, []float64{1})), Noise: variable(g, []float64{0})}
		// By the running moments, the features are (1, 1) and (3, 3).
		got := predicted(t, [][]float64{{1, 1}, {3, 3}})(gp.Posterior(features, variable(g, []float64{5, 7}, 2)))
		expect(t, "the means at the features", got[:2], []float64{5, 7}, 1e-12)
		means, _ := layer.Stats()
		expect(t, "the running means", elements(means), []float64{100, 200}, 0)

		vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: G.Nodes{features}})
		if err != nil || vm.RunAll() != nil {
			t.Fatal("the network does not run: ", err)
		}
		means, _ = layer.Stats()
		expect(t, fmt.Sprint("the running means after a run with training ", training), elements(means), wantMeans, 0)
	}
}

func TestPosteriorsComputeTheirOperandsAfresh(t *testing.T) {
	s := newSurvey(5)
	logNoise := s.scalar(3)
	gp := graphs.GP{Kernel: graphs.RBF(s.scalar(1)), Noise: G.Must(backsolve.Exp(logNoise))}
	valueOf(gp.Noise)
	if err := G.Let(logNoise, 0.0); err != nil {
		t.Fatal(err)
	}
	if p, err := gp.Posterior(s.x, s.y); err != nil || p.Noise() != 1 {
		t.Errorf("after the log noise was set to 0, got %v, %v", p, err)
	}
}
