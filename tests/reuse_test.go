package tests

import (
	"runtime"
	"sync"
	"testing"
	"weak"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
)

// These tests run one graph in many ways, since ops keep plans and recycle private values.

// model is a little of everything, with private nodes, two kinds of factor and a built-in.
func model(g graph) (cost *G.Node, in G.Nodes) {
	r := newSource(g.dt, 3)
	in = g.inputs(r.General(dims(5), 3, 3), r.Normal(5, 3))
	covariance := must(bs.AddDiagonal(must(bs.MatMul(in[0], must(bs.ConjTranspose(in[0])))), must(bs.Constant(g.ExprGraph, g.dt, 1))))
	x := must(bs.CholeskySolve(must(bs.Cholesky(covariance)), must(bs.Solve(in[0], in[1]))))
	return must(G.Sum(must(bs.Abs2(must(bs.Lstsq(in[0], x)))))), in
}

func TestVMOptions(t *testing.T) {
	for _, tg := range []target{cpuTargets()[0], newFakeDevice().target(false)} {
		runVMOptions(t, tg)
	}
}

// runVMOptions runs a model three times under each of the VMs' ways to watch and copy values.
func runVMOptions(t *testing.T, tg target) {
	g := newGraph(f64)
	cost, in := model(g)
	want := routes[0].run(t, g, cost, in, tg.option())
	for name, option := range map[string]G.VMOpt{"trace": G.TraceExec(), "NaN": G.WithNaNWatch(), "Inf": G.WithInfWatch()} {
		g := newGraph(f64)
		cost, in := model(g)
		grads := must(G.Grad(cost, in...))
		var copied G.Value
		G.Read(grads[0], &copied)
		vm := G.NewTapeMachine(g.ExprGraph, tg.option(), option)
		for range 3 {
			must(0, vm.RunAll())
			vm.Reset()
			near(t, name+": dA", read(t, copied), want[0], 1e-14)
			near(t, name+": db", gradsOf(t, in)[1], want[1], 1e-14)
		}
	}
	g = newGraph(f64)
	_, in = model(g)
	for run := range 3 { // LispMachine cannot be run again, so its users make a new one for each step
		must(0, G.NewLispMachine(g.ExprGraph, tg.option(), G.WithNaNWatch()).RunAll())
		near(t, "LispMachine's running total", gradsOf(t, in)[0], want[0].Scaled(float64(run+1)), 1e-14)
	}
}

func TestCloneOutlivesAndOutgrowsItsOriginal(t *testing.T) {
	g := newGraph(f64)
	cost, in := model(g)
	g.run(t)
	clone := graph{g.Clone().(*G.ExprGraph), f64}
	twin := func(n *G.Node) *G.Node { return clone.Node(n.ID()).(*G.Node) }
	got := routes[1].run(t, clone, twin(cost), G.Nodes{twin(in[0])}, G.WithEngine(G.StandardEngine{}))
	near(t, "the clone's gradient", got[0], routes[0].run(t, g, cost, in, G.WithEngine(G.StandardEngine{}))[0], 1e-14)
}

func TestClonesAreBuiltOnAtOnce(t *testing.T) {
	g := newGraph(f64)
	cost, in := model(g)
	want := routes[0].run(t, g, cost, in, cpuTargets()[0].option())[1]
	var wg sync.WaitGroup
	for range 8 {
		clone := graph{g.Clone().(*G.ExprGraph).Clone().(*G.ExprGraph), f64}
		twin := func(n *G.Node) *G.Node { return clone.Node(n.ID()).(*G.Node) }
		wg.Go(func() {
			for k := range 5 {
				scaled := must(bs.Mul(twin(cost), must(bs.Constant(clone.ExprGraph, f64, float64(k+2)))))
				got := routes[0].run(t, clone, scaled, G.Nodes{twin(in[1])}, cpuTargets()[0].option())
				near(t, "a clone's gradient", got[0], want.Scaled(float64(k+2)), 1e-14)
			}
		})
	}
	wg.Wait()
}

// TestAfterAPlainRun starts from the released private values that TapeMachine leaves on nodes.
func TestAfterAPlainRun(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(caseP, caseB)
	l := must(bs.Cholesky(in[0]))
	cost := must(bs.Add(must(bs.Sum(must(bs.CholeskySolve(l, in[1])))), must(bs.CholeskyLogDet(l))))
	g.run(t)
	graph{g.Clone().(*G.ExprGraph), f64}.run(t, G.TraceExec())

	diagonal := must(bs.Diagonal(l)) // was private, inside CholeskyLogDet
	g.run(t, G.TraceExec())
	near(t, "the diagonal", read(t, diagonal.Value()), vector(2, 2), 0)

	g.run(t)
	near(t, "LispMachine's db", routes[2].run(t, g, cost, in, G.WithEngine(G.StandardEngine{}))[1], vector(.1875, .125), 1e-15)
}

func TestShapeDoesNotKeepItsResultAlive(t *testing.T) {
	shape, result := func() (tensor.Shape, weak.Pointer[float64]) {
		g := newGraph(f64)
		y := must(bs.Neg(g.inputs(newSource(f64, 1).Normal(5, 3))[0]))
		must(0, G.NewTapeMachine(g.ExprGraph).RunAll())
		return y.Value().Shape(), weak.Make(&y.Value().Data().([]float64)[0])
	}()
	for range 100 { // the VM has a finalizer, which another goroutine runs
		if runtime.GC(); result.Value() == nil {
			runtime.KeepAlive(shape)
			return
		}
	}
	t.Errorf("the shape %v keeps its elements alive", shape)
}
