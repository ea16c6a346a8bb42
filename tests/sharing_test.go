package tests

import (
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// These tests are about nodes and ops that more than one graph, VM or hash refers to.

// TestEqualHashes uses two names that give inputs of this type and shape one hash.
func TestEqualHashes(t *testing.T) {
	build := func(second func(*G.Node) (*G.Node, error)) (graph, *G.Node) {
		g := newGraph(f64)
		x := G.NodeFromAny(g.ExprGraph, denseOf(vector(1, 2), f64), G.WithName("x1232789"))
		first := must(bs.Exp(x))
		y := G.NodeFromAny(g.ExprGraph, denseOf(vector(0, 0), f64), G.WithName("x1429192"))
		if x.Hashcode() != y.Hashcode() {
			t.Fatal("the names no longer collide")
		}
		return g, must(bs.Sub(first, must(second(y))))
	}
	const collide = "x1232789 and x1429192 have the same hash"

	g, _ := build(G.Sin)
	wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), collide)
	_, err := bs.NewMachine(g.ExprGraph, bs.MachineConfig{})
	wantError(t, err, collide)

	g, difference := build(bs.Sin)
	wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), collide)
	must(0, g.machine(target{}, nil).RunAll())
	near(t, "the difference", read(t, difference.Value()), vector(math.E, math.E*math.E), 1e-15)
}

// TestHashCollisionWithALaterBuiltin searches for two names that give a later node the hash of one of ours.
func TestHashCollisionWithALaterBuiltin(t *testing.T) {
	apply := func(f func(*G.Node) (*G.Node, error), g *G.ExprGraph, name string, value float64) *G.Node {
		return must(f(must(bs.Input(g, name, []float64{value, value}))))
	}
	names := map[uint32]string{}
	for i := range 20_000 {
		names[apply(bs.Exp, G.NewGraph(), fmt.Sprint("x", i), 0).Hashcode()] = fmt.Sprint("x", i)
	}
	for i := 0; ; i++ {
		x, found := names[apply(G.Sin, G.NewGraph(), fmt.Sprint("y", i), 0).Hashcode()]
		if !found {
			continue
		}
		g := newGraph(f64)
		difference := must(bs.Sub(apply(bs.Exp, g.ExprGraph, x, 1), apply(G.Sin, g.ExprGraph, fmt.Sprint("y", i), 0)))
		wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), "have the same hash")
		must(0, g.machine(target{}, nil).RunAll())
		near(t, "the difference", read(t, difference.Value()), filled(math.E, 2), 1e-15)
		return
	}
}

func TestSubgraphKeepsItsInputs(t *testing.T) {
	g := newGraph(f64)
	x := g.input(filled(1, 2, 2))
	cost := must(bs.Sum(must(G.Add(must(G.Ravel(x)), g.input(vector(1, 2, 3, 4))))))
	must(bs.Grad(cost, x))
	sub := g.SubgraphRoots(cost)
	for _, vm := range []G.VM{G.NewTapeMachine(sub), must(bs.NewMachine(sub, bs.MachineConfig{}))} {
		for range 2 {
			must(0, vm.RunAll())
			vm.Reset()
			near(t, "x", read(t, x.Value()), filled(1, 2, 2), 0)
			near(t, "the cost", read(t, cost.Value()), filled(14), 0)
		}
	}
}

func TestSubgraphOnADevice(t *testing.T) {
	d, g := newFakeDevice(), newGraph(f64)
	in := g.inputs(caseP, caseB)
	x := must(bs.Solve(in[0], in[1]))
	must(bs.Grad(must(bs.Sum(must(bs.Abs2(x)))), in...))
	vm, live := G.NewTapeMachine(g.SubgraphRoots(x), d.target(false).option()), 0
	for step := range 100 {
		must(0, vm.RunAll())
		if vm.Reset(); step == 0 {
			live = d.live
		}
	}
	if got, ok := x.Value().Data().([]float64); !ok || d.live != live || d.down != 100*16 {
		t.Errorf("x is %v after %d bytes came down; %d arrays are live, and %d were after one run", got, d.down, d.live, live)
	}
}

func TestBuiltinOnAClonesResult(t *testing.T) {
	g, tg := newGraph(f64), newFakeDevice().target(false)
	l := must(bs.Cholesky(g.input(caseP)))
	must(bs.CholeskyLogDet(l))
	g.run(t, tg.option())
	clone := graph{g.Clone().(*G.ExprGraph), f64}
	sum := must(G.Sum(clone.Node(l.ID()).(*G.Node)))
	for _, vm := range []G.VM{G.NewTapeMachine(clone.ExprGraph, tg.option()), clone.machine(tg, nil)} {
		must(0, vm.RunAll())
		near(t, "the sum of the factor", read(t, sum.Value()), filled(5), 0)
	}
}

func TestNoPlaceholderIsVisible(t *testing.T) {
	g := newGraph(f64)
	l := must(bs.Cholesky(g.input(caseP)))
	must(bs.CholeskyLogDet(l))
	vm := G.NewTapeMachine(g.ExprGraph)
	must(0, vm.RunAll())
	diagonal := must(bs.Diagonal(l))
	if diagonal.Value() != nil {
		t.Errorf("before a run, the diagonal is %v", diagonal.Value())
	}
	vm.Reset()
	must(0, vm.RunAll())
	near(t, "the diagonal", read(t, diagonal.Value()), vector(2, 2), 0)
}

func TestRulesOfOneNameStayApart(t *testing.T) {
	sloped := func(x *ops.Expr, slope float64) *ops.Expr {
		return vjp.WithRule("Mine", x, func(_ []*ops.Expr, _, g *ops.Expr) []*ops.Expr { return []*ops.Expr{ops.Scale(g, slope)} }, x)
	}
	g := newGraph(f64)
	x := g.input(ref.Of(nil, 5))
	grads := must(bs.Grad(must(ops.Build("F", func(in []*ops.Expr) *ops.Expr { return ops.Add(sloped(in[0], 1), sloped(in[0], -3)) }, x)), x))
	g.run(t)
	near(t, "the gradient", read(t, grads[0].Value()), ref.Of(nil, -2), 0)
}
