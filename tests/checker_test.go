package tests

import (
	"errors"
	"hash"
	"math"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// wrongRule is a user's op: it computes what its embedded op does, but scales the gradient.
type wrongRule struct {
	G.SDOp
	factor *G.Node
}

func (w wrongRule) Hashcode() uint32      { return w.SDOp.Hashcode() + 1 }
func (w wrongRule) WriteHash(h hash.Hash) { _, _ = h.Write([]byte("wrong")) }

func (w wrongRule) SymDiff(in G.Nodes, out, grad *G.Node) (G.Nodes, error) {
	right := must(w.SDOp.SymDiff(in, out, grad))
	return one(bs.Mul(right[0], G.NewConstant(w.factor.Value())))
}

func TestCheckerNamesTheWorstElement(t *testing.T) {
	for _, dt := range dtypes[:2] {
		g := newGraph(dt)
		x := g.input(ref.Of(dims(2, 3), 1, 1, 1, 1, 1, 1))
		sin := must(G.Sin(x))
		if err := bs.CheckGrad(sin, x); err != nil {
			t.Fatal(err)
		}
		wrong := must(G.ApplyOp(wrongRule{sin.Op().(G.SDOp), g.input(ref.Of(dims(2, 3), 1, 1.03, 1, 1, 1, 1.1))}, x))
		cost := must(bs.Sum(wrong))
		before := len(g.AllNodes())
		e, ok := errors.AsType[*bs.GradError](bs.CheckGrad(cost, x))
		if !ok || e.Input != x.Name() || !slices.Equal(e.Index, dims(1, 2)) {
			t.Fatalf("%v: got %v, want an error at [1 2]", dt, e)
		}
		near(t, "the two derivatives", vector(complex(e.Analytic, 0), complex(e.Numeric, 0)), vector(1.1, 1).Scaled(math.Cos(1)), 1e-3)
		if len(g.AllNodes()) != before || read(t, x.Value()).Data[5] != 1 {
			t.Error("the check changed the graph")
		}
	}
}

func TestCheckerFindsGorgoniasFaults(t *testing.T) {
	g := newGraph(f64)
	in, out := on2(G.OuterProd, dims(3), dims(3)).on(g)
	cost := g.curvedCost(out)
	if err := bs.CheckGrad(cost, in...); err != nil {
		t.Errorf("backsolve.Grad: %v", err)
	}
	wantError(t, bs.GradChecker{Grads: must(G.Grad(cost, in...))}.Check(cost, in...), "central differences give")

	g = newGraph(c128) // HadamardProd's rule does not conjugate
	in = g.inputs(vector(1, 1), vector(1i, 1))
	cost = must(bs.Real(must(bs.Sum(must(G.HadamardProd(in[0], in[1]))))))
	cost = must(bs.Sum(cost))
	wantError(t, bs.GradChecker{Grads: must(G.Grad(cost, in[0]))}.Check(cost, in[0]), "the imaginary part of "+in[0].Name()+"[0]")
}

func TestCheckerOnSymmetricInputs(t *testing.T) {
	for _, dt := range dtypes {
		g := newGraph(dt)
		a := g.input(matrix(4, 2-1i, 2+1i, 5))
		l := must(bs.Cholesky(a))
		wantError(t, bs.CheckGrad(l, a), "GradChecker.Symmetric")
		if err := (bs.GradChecker{Symmetric: G.Nodes{a}}).Check(l, a); err != nil {
			t.Error(err)
		}
	}
}

func TestCheckerRefusesWhatItCannotCheck(t *testing.T) {
	g := newGraph(f64)
	x, unbound := g.input(vector(-1, 2)), g.declare(f64, 2)
	y := must(bs.Exp(x))
	for words, err := range map[string]error{
		"nil":                 bs.CheckGrad(nil, x),
		"no inputs":           bs.CheckGrad(y),
		"not an input":        bs.CheckGrad(y, y),
		"no value is bound":   bs.CheckGrad(must(bs.Add(x, unbound)), x),
		"cannot be symmetric": bs.GradChecker{Symmetric: G.Nodes{x}}.Check(y, x),
		"scalar output":       bs.GradChecker{Grads: G.Nodes{y}}.Check(y, x),
		"negative":            bs.GradChecker{Tolerance: -1}.Check(y, x),
		"NaN":                 bs.CheckGrad(must(bs.Sqrt(x)), x),
		"singular":            bs.CheckGrad(must(bs.Solve(g.input(ones), x)), x),
	} {
		wantError(t, err, words)
	}
}

// TestCheckerAtEveryScale has inputs for which no one step serves.
func TestCheckerAtEveryScale(t *testing.T) {
	offsetSin := func(x *G.Node) (*G.Node, error) {
		return bs.Add(must(bs.Constant(x.Graph(), x.Dtype(), 1e4)), must(bs.Sin(x)))
	}
	for name, c := range map[string]struct {
		dt tensor.Dtype
		f  func(*G.Node) (*G.Node, error)
		x  array
	}{
		"tiny inputs":       {f64, bs.Exp, vector(1e-12, -2e-12)},
		"many small inputs": {f32, bs.Exp, newSource(f32, 1).Normal(300).Scaled(0.01)},
		"a large cost":      {f32, offsetSin, vector(1, 2, 3)},
		"fast variation":    {f32, bs.Sin, vector(400, 401, 402)},
		"a near boundary":   {f64, bs.Log, vector(4356, 0.01)},
	} {
		g := newGraph(c.dt)
		x := g.input(c.x)
		cost := must(bs.Sum(must(c.f(x))))
		right := must(bs.Grad(cost, x))[0]
		if err := bs.CheckGrad(cost, x); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, wrong := range []*G.Node{must(bs.Neg(right)), must(bs.Sub(right, right))} {
			wantError(t, bs.GradChecker{Grads: G.Nodes{wrong}}.Check(cost, x), "but central differences give")
		}
	}

	g := newGraph(f64)
	a, x := g.input(matrix(1e6, 0, 0, 1)), g.input(newSource(f64, 1).Normal(3, 3))
	centred := must(bs.Sum(must(bs.Sub(x, must(G.Mean(x))))))
	if err := errors.Join(bs.GradChecker{Symmetric: G.Nodes{a}}.Check(must(bs.Cholesky(a)), a), bs.CheckGrad(centred, x)); err != nil {
		t.Error(err)
	}
	drowned := must(bs.Add(must(bs.Constant(g.ExprGraph, f64, 1e20)), must(bs.Sum(x))))
	wantError(t, bs.CheckGrad(drowned, x), "cannot tell")
}
