package tests

import (
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
)

// Gorgonia adds up dual values on the CPU, so it cannot use a gradient that has stayed on the device.
func TestCUDAKeptGradientsAreRightOrRefused(t *testing.T) {
	gpu := G.WithEngine(openGPU(t, cuda.Config{KeepResults: true}))
	for name, machine := range map[string]func(g graph, cost *G.Node, in G.Nodes, engine G.VMOpt) G.VM{
		"BindGrads": func(g graph, cost *G.Node, in G.Nodes, engine G.VMOpt) G.VM {
			must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
			return G.NewTapeMachine(g.ExprGraph, engine, G.BindDualValues(in...))
		},
		"G.Grad": func(g graph, cost *G.Node, in G.Nodes, engine G.VMOpt) G.VM {
			must(G.Grad(cost, in...))
			return G.NewTapeMachine(g.ExprGraph, engine, G.BindDualValues(in...))
		},
		"LispMachine": func(g graph, _ *G.Node, _ G.Nodes, engine G.VMOpt) G.VM { return G.NewLispMachine(g.ExprGraph, engine) },
	} {
		gradients := func(engine G.VMOpt) ([]array, error) {
			g := newGraph(f64)
			cost, in := choleskyStep(g)
			if err := machine(g, cost, in, engine).RunAll(); err != nil {
				return nil, err
			}
			return gradsOf(t, in), nil
		}
		want := must(gradients(cpuTargets()[0].option()))
		got, err := gradients(gpu)
		if err != nil && !strings.Contains(err.Error(), "inaccessible") {
			t.Errorf("%s: %v", name, err)
		}
		for i := range got {
			near(t, name, got[i], want[i], 1e-12)
		}
	}
}
