package tests

import (
	"errors"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// G.Grad gives a summand the constant 1 for its gradient, which here is older than the summand.
// A solver would clear that constant if the machine did not bind a gradient of its own.
func TestMachineFindsAGradientOlderThanItsParameter(t *testing.T) {
	g := newGraph(f64)
	a := g.input(ref.Of(nil, 2))
	shifted := must(G.Add(a, G.NewConstant(1.0)))
	b := g.input(ref.Of(nil, 3))
	must(G.Grad(must(G.Add(must(G.Square(shifted)), b)), a, b))
	vm, solver := g.machine(target{}, nil), G.NewVanillaSolver(G.WithLearnRate(0.25))
	for range 2 {
		must(0, errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(G.Nodes{a, b}))))
	}
	near(t, "a", read(t, a.Value()), ref.Of(nil, -0.25), 0)
	near(t, "b", read(t, b.Value()), ref.Of(nil, 2.5), 0)
}

// The gradient that G.Grad builds for BatchNorm reads moments that the forward op keeps, and not its result.
func TestMachineRunsTheOpWhoseStateAGradientReads(t *testing.T) {
	gradient := func(newVM func(g graph, x *G.Node) G.VM) array {
		g, r := newGraph(f64), newSource(f64, 1)
		in := g.inputs(r.Normal(3, 2, 2, 2), r.Normal(3, 2, 2, 2), r.Normal(3, 2, 2, 2))
		y, _, _, _, err := G.BatchNorm(in[0], in[1], in[2], 0.9, 1e-5)
		must(G.Grad(must(bs.Sum(must(y, err))), in[0]))
		must(0, newVM(g, in[0]).RunAll())
		return read(t, must(in[0].Grad()))
	}
	want := gradient(func(g graph, _ *G.Node) G.VM { return G.NewTapeMachine(g.ExprGraph) })
	near(t, "the gradient", gradient(func(g graph, x *G.Node) G.VM { return g.machine(target{}, nil, x) }), want, 1e-13)
}

// The Barzilai-Borwein solver contracts a parameter with its gradient, and needs them to be laid out alike.
func TestGradientsAreLaidOutLikeTheirParameters(t *testing.T) {
	for name, c := range map[string]struct {
		shape  []int
		layout []tensor.ConsOpt
	}{
		"a column":     {dims(6), []tensor.ConsOpt{tensor.WithShape(6, 1)}},
		"column-major": {dims(3, 2), []tensor.ConsOpt{tensor.WithShape(3, 2), tensor.AsFortran(nil)}},
	} {
		train := func(newVM func(g graph, p *G.Node) G.VM) array {
			g := newGraph(f64)
			p, value := g.declare(f64, c.shape...), tensor.New(append([]tensor.ConsOpt{tensor.Of(f64)}, c.layout...)...)
			copy(value.Float64s(), []float64{0.9, 0.4, -0.8, 0.7, 0.1, -1})
			cost := must(bs.Sum(must(bs.Cos(must(bs.Mul(p, p))))))
			must(0, errors.Join(G.Let(p, value), bs.BindGrads(G.Nodes{p}, must(bs.Grad(cost, p)))))
			vm, solver := newVM(g, p), G.NewBarzilaiBorweinSolver()
			for range 3 {
				must(0, errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(G.Nodes{p}))))
				vm.Reset()
			}
			return read(t, value)
		}
		want := train(func(g graph, p *G.Node) G.VM { return G.NewTapeMachine(g.ExprGraph, G.BindDualValues(p)) })
		for _, tg := range machineTargets() {
			near(t, name+" on the "+tg.name, train(func(g graph, p *G.Node) G.VM { return g.machine(tg, nil, p) }), want, 1e-10)
		}
	}
}

func TestMachineReplacesWhatAnotherVMLeftOnAGradientsNode(t *testing.T) {
	g := newGraph(f64)
	x := g.input(vector(1, 2))
	grads := must(bs.Grad(must(bs.Sum(must(bs.Abs2(x)))), x))
	must(0, bs.BindGrads(G.Nodes{x}, grads))
	vm := g.machine(target{}, nil, x)
	must(0, errors.Join(vm.RunAll(), G.NewTapeMachine(g.ExprGraph).RunAll(), G.Let(x, denseOf(vector(5, 7), f64)), vm.RunAll()))
	near(t, "the gradient's node", read(t, grads[0].Value()), vector(10, 14), 0)
}
