package tests

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestOpsOnFakeDevice(t *testing.T) {
	tg := newFakeDevice().target(false)
	runTable(t, tg)
	runCases(t, tg)
}

// choleskyStep is a Cholesky factorization and a solve, whose factor is used twice.
func choleskyStep(g graph) (cost *G.Node, in G.Nodes) {
	r := newSource(f64, 1)
	in = g.inputs(r.positiveDefinite(nil, 6, nil), r.Normal(6))
	l := must(bs.Cholesky(in[0]))
	return must(bs.Add(must(bs.Sum(must(bs.CholeskySolve(l, in[1])))), must(bs.CholeskyLogDet(l)))), in
}

func TestNoIntermediateCrossesTheBus(t *testing.T) {
	const inputs, scalar = (36 + 6) * 8, 8
	d, g := newFakeDevice(), newGraph(f64)
	cost, in := choleskyStep(g)
	must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
	vm := G.NewTapeMachine(g.ExprGraph, d.target(false).option(), G.BindDualValues(in...))
	live := 0
	for step := 1; step <= 10000; step++ {
		must(0, vm.RunAll())
		vm.Reset()
		if step == 1 {
			live = d.live
		}
		if d.up != step*inputs || d.down != step*(inputs+scalar) || d.live != live {
			t.Fatalf("after step %d: %d bytes up, %d down; %d arrays live, and %d after the first", step, d.up, d.down, d.live, live)
		}
	}
}

func TestKeepResults(t *testing.T) {
	d, g := newFakeDevice(), newGraph(f64)
	engine := d.target(true).engine.(value.Engine)
	in := G.Nodes{g.declare(f64, 2, 2), g.declare(f64, 2)}
	x := must(bs.Solve(in[0], in[1]))
	vm := G.NewTapeMachine(g.ExprGraph, G.WithEngine(engine))
	must(0, errors.Join(G.Let(in[0], must(engine.Upload(denseOf(caseP, f64)))), G.Let(in[1], must(engine.Upload(denseOf(caseB, f64))))))
	var results []G.Value
	for range 3 {
		must(0, vm.RunAll())
		vm.Reset()
		results = append(results, x.Value())
	}
	if d.up != 48 || d.down != 0 || d.live != 3 {
		t.Errorf("%d bytes went up and %d down, and %d arrays are live", d.up, d.down, d.live)
	}
	near(t, "x", read(t, must(engine.Download(results[2]))), vector(.0625, .375), 0)
	if got := fmt.Sprint(results[2]); got != fmt.Sprint(denseOf(vector(.0625, .375), f64)) {
		t.Errorf("x prints as %s", got)
	}

	_, err := engine.Download(results[1])
	if asData, _ := results[1].Data().(error); !errors.Is(err, backend.ErrReleased) || !errors.Is(asData, backend.ErrReleased) {
		t.Errorf("reading a superseded result gave %v and %v", err, results[1].Data())
	}

	must(0, G.Let(in[1], results[2])) // x ← A⁻¹·x never leaves the device
	must(0, vm.RunAll())
	near(t, "A⁻²·b", read(t, x.Value()), vector(-.02734375, .0859375), 0)
}

func TestBuiltinsNeverSeeResidentValues(t *testing.T) {
	engine := newFakeDevice().target(true).engine.(value.Engine)
	g := newGraph(f64)
	b := g.input(caseB)
	x := must(bs.Solve(g.input(caseP), b))
	sum := must(G.Sum(x))
	g.run(t, G.WithEngine(engine))
	near(t, "the sum of a result that came back for it", read(t, sum.Value()), ref.Of(nil, .4375), 0)

	must(G.Exp(b))
	must(0, G.Let(b, must(engine.Upload(denseOf(caseB, f64)))))
	if err := G.NewTapeMachine(g.ExprGraph, G.WithEngine(engine)).RunAll(); err == nil {
		t.Error("a built-in accepted an uploaded value")
	}
}

func TestWatchSeesResidentNaN(t *testing.T) {
	g := newGraph(f64)
	must(bs.Sqrt(g.input(vector(-1, 1))))
	wantError(t, G.NewTapeMachine(g.ExprGraph, newFakeDevice().target(true).option(), G.WithNaNWatch()).RunAll(), "NaN found")
}

func TestClonesShareAnEngine(t *testing.T) {
	g, tg := newGraph(f64), newFakeDevice().target(false)
	cost, in := model(g)
	grad := must(bs.Grad(cost, in[0]))[0]
	g.run(t)
	want := read(t, grad.Value())
	var clones []*G.ExprGraph
	for range 4 {
		clones = append(clones, g.Clone().(*G.ExprGraph))
	}
	var wg sync.WaitGroup
	for _, clone := range append(clones, g.ExprGraph) {
		wg.Go(func() {
			vm := G.NewTapeMachine(clone, tg.option())
			for range 100 {
				if err := vm.RunAll(); err != nil {
					t.Error(err)
					return
				}
				vm.Reset()
			}
			if got := clone.Node(grad.ID()).(*G.Node).Value().(*tensor.Dense); !read(t, got).Identical(want) {
				t.Error("a clone's gradient differs")
			}
		})
	}
	wg.Wait()
}

func TestOnlyWantedWorkRuns(t *testing.T) {
	for _, r := range routes[:2] {
		for _, c := range []struct {
			wrt              int
			products, solves int
		}{{0, 1, 2}, {1, 0, 2}} {
			d, g := newFakeDevice(), newGraph(f64)
			in := g.inputs(newSource(f64, 1).General(nil, 500, 500), filled(1, 500))
			r.run(t, g, must(G.Sum(must(bs.Solve(in[0], in[1])))), in[c.wrt:][:1], d.target(false).option())
			if d.calls["Product"] != c.products || d.calls["Solve"] != c.solves || d.calls["LU"] != 1 {
				t.Errorf("%s for operand %d made the calls %v", r.name, c.wrt, d.calls)
			}
		}
	}
}

func TestOneFactorizationServesAll(t *testing.T) {
	for _, r := range routes {
		d, g := newFakeDevice(), newGraph(f64)
		in := g.inputs(caseP, caseB)
		_, logAbs, err := bs.SlogDet(in[0])
		results := G.Nodes{must(bs.Solve(in[0], in[1])), must(bs.Solve(in[0], in[1], bs.Transpose)), must(bs.Inv(in[0])), must(bs.Det(in[0])), must(logAbs, err)}
		r.run(t, g, g.linearCost(results), in, d.target(false).option())
		if d.calls["LU"] != 1 {
			t.Errorf("%s factored %d times", r.name, d.calls["LU"])
		}
	}
}
