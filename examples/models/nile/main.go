// Nile fits a local-level model to the river's yearly flow by maximum likelihood, and draws the smoothed level.
//
// The flow is a level that takes a random walk, plus noise. Durbin and Koopman give the two variances as 15099 and
// 1469.1, which is 0.0973 times the first (Time Series Analysis by State Space Methods, 2012, §2.10.3).
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

func main() {
	file := flag.String("plot", "nile.png", "draw the smoothed level in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, *file); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, plotFile string) error {
	// The variances are fitted as logarithms, which keeps them positive. Their node shares this slice.
	start := math.Log(stat.Variance(flows, nil) / 2)
	logs := []float64{start, start}

	g := G.NewGraph()
	y := G.Must(bs.Input(g, "flows", flows, len(flows), 1))
	params := G.Must(bs.Input(g, "log variances", logs, 2, 1, 1))
	variances, one := G.Must(bs.Exp(params)), G.Must(bs.Input(g, "one", []float64{1}, 1, 1))
	model := graphs.StateSpace{
		Observation: one, ObservationCov: G.Must(bs.Index(variances, 0, 0)),
		Transition: one, TransitionCov: G.Must(bs.Index(variances, 0, 1)),
		InitialMean: G.Must(bs.Input(g, "first level", []float64{0})),
		InitialCov:  G.Must(bs.Scale(one, 1e13)), // Nothing is known of the first level.
	}
	loss := G.Must(bs.Neg(G.Must(model.LogLikelihood(y))))
	if err := minimize(loss, params, logs); err != nil {
		return err
	}
	fmt.Fprintf(w, "variance of the noise  %-9.1f (published: 15099)\n", math.Exp(logs[0]))
	fmt.Fprintf(w, "variance of the level  %-9.2f (published: 1469.1)\n", math.Exp(logs[1]))
	fmt.Fprintf(w, "their ratio            %-9.4f (published: 0.0973)\n", math.Exp(logs[1]-logs[0]))

	level, variance, err := model.Smooth(y)
	if err != nil {
		return err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{level, variance}})
	if err != nil {
		return err
	}
	if err := vm.RunAll(); err != nil {
		return err
	}
	levels := level.Value().Data().([]float64)
	fmt.Fprintf(w, "the level fell from %.0f to %.0f; see %s\n", levels[0], levels[len(levels)-1], plotFile)
	return draw(plotFile, levels, variance.Value().Data().([]float64))
}

// minimize leaves values, which params shares, where the loss is least.
func minimize(loss, params *G.Node, values []float64) error {
	grads, err := bs.Grad(loss, params)
	if err != nil {
		return err
	}
	vm, err := bs.NewMachine(loss.Graph(), bs.MachineConfig{Outputs: G.Nodes{loss, grads[0]}})
	if err != nil {
		return err
	}
	var runErr error
	moveTo := func(x []float64) bool {
		copy(values, x)
		runErr = vm.RunAll()
		return runErr == nil
	}
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(x []float64) float64 {
			if !moveTo(x) {
				return math.Inf(1)
			}
			return loss.Value().Data().(float64)
		},
		Grad: func(grad, x []float64) {
			if moveTo(x) {
				copy(grad, grads[0].Value().Data().([]float64))
			}
		},
	}, values, &optimize.Settings{GradientThreshold: 1e-6}, &optimize.BFGS{})
	if err = errors.Join(err, runErr); err != nil {
		return err
	}
	copy(values, result.X)
	return nil
}
