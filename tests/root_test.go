package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// bent is A·x + x·|x|²/16 − b, which is not holomorphic, and whose Jacobian is not symmetric.
func bent(a, b expr) func(expr) expr {
	return func(x expr) expr {
		return ops.Sub(ops.Add(ops.MatMul(a, x), ops.Scale(ops.Mul(x, ops.Mul(x, ops.Conj(x))), 1./16)), b)
	}
}

func init() {
	table = append(table, op{
		name: "Root", forks: true, sparing: true,
		build: binary(func(a, b *G.Node) (*G.Node, error) {
			return ops.Build("Root", func(in []expr) expr {
				formula.CheckNumbers(in[0])
				formula.CheckNumbers(in[1])
				start := formula.Zeros(ops.MatMul(in[0], in[1]))
				return iterative.Root(bent(in[0], in[1]), start, iterative.RootConfig{BatchAxes: start.Rank() - 2})
			}, a, b)
		}),
		draw: func(r source, z size, _ options) []array {
			return []array{r.Dominant(shape.Join(z.a, z.n, z.n)...), r.Normal(shape.Join(z.b, z.n, min(z.k, 1))...).Scaled(0.5)}
		},
		miss: func(in, out []array, _ options) float64 {
			x := out[0]
			return options{bs.Matrix}.residual(in[0], in[1].Minus(ref.Zip(x, x.Apply(abs2), mul).Scaled(1./16)), x)
		},
	})
}

// rootOf returns the root of f(x) − c, and its slope in c.
func rootOf(t *testing.T, dt tensor.Dtype, f func(expr) expr, c, start array, config iterative.RootConfig) (x, slope array, err error) {
	t.Helper()
	out, err := ops.Compile("F", func(in []expr) []expr {
		x := iterative.Root(func(x expr) expr { return ops.Sub(f(x), in[0]) }, in[1], config)
		return append(vjp.Grad(ops.Sum(ops.Real(x)), in[0]), x)
	}).Call(valueOf(c, dt), valueOf(start, dt))
	if err != nil {
		return x, slope, err
	}
	return read(t, out[1]), read(t, out[0]), nil
}

func saturating(x expr) expr { return ops.Div(x, ops.Sqrt(ops.Shift(ops.Mul(x, x), 1))) }

func TestRootFromFarAway(t *testing.T) {
	for name, c := range map[string]struct {
		f              func(expr) expr
		c, root, slope float64
		starts         array
	}{
		"saturating":            {saturating, 0.6, 0.75, 1.953125, vector(5, -5, 0, 0.75, 300, -100)},
		"flat to rounding":      {ops.Tanh, -0.6, -math.Ln2, 1.5625, vector(5, -5, 30, -30)},
		"not finite below 0":    {ops.Log, 1, math.E, math.E, vector(1e-20, 100, 1e20)},
		"beside a pole":         {func(x expr) expr { return ops.Log(ops.Shift(x, -1)) }, 0, 2, 1, vector(1+1e-6, 1+1e-5)},
		"overflowing":           {ops.Exp, 2, math.Ln2, 0.5, vector(-40, 40)},
		"a root at 0":           {saturating, 0, 0, 1, vector(1, -7)},
		"a tiny root":           {func(x expr) expr { return saturating(ops.Scale(x, 0x1p60)) }, 0.6, 0x1p-60 * 0.75, 0x1p-60 * 1.953125, vector(0, 0x1p-58)},
		"a huge root":           {func(x expr) expr { return saturating(ops.Scale(x, 0x1p-60)) }, 0.6, 0x1p60 * 0.75, 0x1p60 * 1.953125, vector(0, 0x1p62)},
		"a step to a flat spot": {func(x expr) expr { return ops.Sub(ops.Scale(x, 3), ops.Mul(x, ops.Abs2(x))) }, 1.375, 0.5, 1 / 2.25, vector(0, 0.9)},
	} {
		for _, dt := range []tensor.Dtype{f32, f64} {
			each := func(x float64) array { return filled(complex(x, 0), c.starts.Shape...) }
			x, slope, err := rootOf(t, dt, c.f, each(c.c), c.starts, iterative.RootConfig{BatchAxes: 1})
			if err != nil {
				t.Errorf("%s, %v: %v", name, dt, err)
				continue
			}
			near(t, name+": the root", x, each(c.root), 8*epsilon(dt))
			near(t, name+": the slope", slope, each(c.slope), 30*epsilon(dt))
		}
	}
}

// TestRootIgnoresTheUnitsOfEquations follows Rosenbrock's valley, along which a search on ‖f‖ crawls.
func TestRootIgnoresTheUnitsOfEquations(t *testing.T) {
	for _, unit := range []float64{1e-12, 10, 1e12} {
		x, _, err := rootOf(t, f64, func(v expr) expr {
			x, y := ops.Index(v, 0, 0), ops.Index(v, 0, 1)
			return ops.Stack(0, ops.Scale(ops.Sub(y, ops.Mul(x, x)), unit), x)
		}, vector(0, 1), vector(-1.2, 1), iterative.RootConfig{MaxIterations: 10})
		near(t, "the root", must(x, err), vector(1, 1), 1e-15)
	}
}

func TestRootFailsLoudly(t *testing.T) {
	square := func(x expr) expr { return ops.Mul(x, x) }
	for name, c := range map[string]struct {
		f        func(expr) expr
		c, start complex128
		limit    int
		want     iterative.NotConvergedError
	}{
		"slow":         {square, 1, 3, 1, iterative.NotConvergedError{Iterations: 1}},
		"singular":     {square, 1, 0, 0, iterative.NotConvergedError{BrokeDown: true}},
		"NaN":          {square, ref.NaN, 2, 0, iterative.NotConvergedError{BrokeDown: true}},
		"no root":      {square, -1, 1, 0, iterative.NotConvergedError{Iterations: -1}},
		"an asymptote": {saturating, 2, 1, 0, iterative.NotConvergedError{Iterations: -1}},
		"an edge":      {ops.Sqrt, -1, 1, 0, iterative.NotConvergedError{Iterations: -1}},
	} {
		good := read(t, must(ops.Compile("F", func(in []expr) []expr { return []expr{c.f(in[0])} }).Call(valueOf(vector(1, 1), f64)))[0]).Data[0]
		cs, starts, config := vector(good, c.c), vector(1, c.start), iterative.RootConfig{BatchAxes: 1, MaxIterations: c.limit}
		_, _, err := rootOf(t, f64, c.f, cs, starts, config)
		got, ok := errors.AsType[*iterative.NotConvergedError](err)
		if !ok || got.Op != "Root" || !slices.Equal(got.Batch, dims(1)) || got.Residual < 0.99 ||
			c.want.Iterations >= 0 && (got.Iterations != c.want.Iterations || got.BrokeDown != c.want.BrokeDown || got.Stalled) {
			t.Errorf("%s: got %#v", name, err)
		}
		config.NoCheck = true
		if x, slope, err := rootOf(t, f64, c.f, cs, starts, config); err != nil || x.Data[0] != 1 || !cmplx.IsNaN(x.Data[1]) || cmplx.IsNaN(slope.Data[0]) {
			t.Errorf("%s: NoCheck gives %v, %v and %v", name, x, slope, err)
		}
	}
	_, _, err := rootOf(t, f64, func(x expr) expr { return ops.Abs(ops.Shift(ops.Mul(x, x), -2)) }, vector(-1, -1), vector(3, 1), iterative.RootConfig{BatchAxes: 1})
	if e, ok := errors.AsType[*iterative.NotConvergedError](err); !ok || !e.Stalled || math.Abs(e.Residual-1) > 1e-12 {
		t.Errorf("|x² − 2| + 1 gives %#v", err)
	}
	_, _, err = rootOf(t, f64, square, vector(0, 0), vector(0, 0), iterative.RootConfig{})
	if _, ok := errors.AsType[*ops.SingularError](err); !ok {
		t.Errorf("the slope of a double root gives %v", err)
	}
}

func TestRootAndImplicitRefuseBadCalls(t *testing.T) {
	x, same, direct := newGraph(f64).declare(f64, 3, 2), func(x expr) expr { return x }, iterative.Direct(0)
	for words, f := range map[string]func(expr) expr{
		"iterative.Root: the function or the start is nil": func(x expr) expr { return iterative.Root(nil, x, iterative.RootConfig{}) },
		"must have the start's type and shape":             func(x expr) expr { return iterative.Root(ops.MatrixTranspose, x, iterative.RootConfig{}) },
		"BatchAxes":                                        func(x expr) expr { return iterative.Root(same, x, iterative.RootConfig{BatchAxes: 3}) },
		"Tolerance":                                        func(x expr) expr { return iterative.Root(same, x, iterative.RootConfig{Tolerance: -1}) },
		"or the solver is nil":                             func(x expr) expr { return iterative.Implicit(same, x, nil) },
		"must have the solution's type and shape":          func(x expr) expr { return iterative.Implicit(ops.Complex, x, direct) },
		"the only option":                                  func(x expr) expr { return iterative.Implicit(same, x, iterative.Direct(0, ops.Right)) },
		"the solver's result must have": func(x expr) expr {
			return iterative.Implicit(same, x, func(_ iterative.Jacobian, b expr) expr { return ops.Sum(b) })
		},
	} {
		_, err := ops.Build("Mine", func(in []expr) expr { return f(in[0]) }, x)
		wantError(t, err, words)
	}
}

// TestImplicitWithASolverOfOnesOwn finds x = tanh(A·x) + b, and solves with its Jacobian, by loops that have no derivative.
func TestImplicitWithASolverOfOnesOwn(t *testing.T) {
	fixedPoint := func(f func(expr) expr, start expr) expr {
		moving := func(c []expr) expr {
			return ops.Less(ops.Scale(ops.Norm(c[0]), 1e-15), ops.Norm(ops.Sub(f(c[0]), c[0])))
		}
		return loop.While(moving, func(c []expr) []expr { return []expr{f(c[0])} }, []expr{start}, 200)[0]
	}
	for _, dt := range []tensor.Dtype{f64, c128} {
		r, g := newSource(dt, 1), newGraph(dt)
		in := g.inputs(r.Normal(3, 3).Scaled(0.1), r.Normal(3))
		results := G.Nodes{must(ops.Build("Equilibrium", func(in []expr) expr {
			layer := func(x expr) expr { return ops.Add(ops.Tanh(ops.MatMul(in[0], x)), in[1]) }
			return iterative.Implicit(func(x expr) expr { return ops.Sub(x, layer(x)) }, fixedPoint(layer, in[1]), func(j iterative.Jacobian, b expr) expr {
				return fixedPoint(func(v expr) expr { return ops.Add(v, ops.Sub(b, j.Times(v))) }, b)
			})
		}, in...))}
		for order := 1; order <= 3; order++ {
			cost := g.curvedCost(results)
			if err := bs.CheckGrad(cost, in...); err != nil {
				t.Fatalf("%v, order %d: %v", dt, order, err)
			}
			results = must(bs.Grad(cost, in...))
		}
	}
}

// TestRootInALoop takes implicit Euler steps, with conjugate gradients inside Newton's method.
func TestRootInALoop(t *testing.T) {
	r, g := newSource(f64, 1), newGraph(f64)
	in := g.inputs(r.Normal(2, 2), r.Normal(2))
	cost := must(ops.Build("Euler", func(in []expr) expr {
		a := ops.AddDiagonal(ops.MatMul(in[0], ops.MatrixTranspose(in[0])), constant(in[0], 1))
		final, _ := loop.Repeat(2, func(c []expr) (next, _ []expr) {
			return []expr{iterative.Root(bent(a, c[0]), c[0], iterative.RootConfig{Solver: func(j iterative.Jacobian, b expr) expr {
				return iterative.ConjugateGradients(j.Times, b, iterative.Config{})
			}})}, nil
		}, in[1:])
		return ops.Sum(final[0])
	}, in...))
	if err := errors.Join(bs.CheckGrad(cost, in...), bs.CheckGrad(g.curvedCost(must(bs.Grad(cost, in...))), in...)); err != nil {
		t.Error(err)
	}
}

// TestRootKeepsNothingForAnIteration measures the heap from inside f, as a second derivative is taken after few iterations and after many.
func TestRootKeepsNothingForAnIteration(t *testing.T) {
	const n = 50_000
	measure := func(start complex128) (calls int, vectors float64) {
		gauge := &ops.Custom[float64]{
			Name:   "Gauge",
			Shapes: func(in []expr) [][]int { return [][]int{in[0].Shape()} },
			Forward: func(in, out []ops.Array[float64]) error {
				if copy(out[0].Data, in[0].Data); calls%5 == 0 {
					var m runtime.MemStats
					runtime.GC()
					runtime.GC() // which empties the pools
					runtime.ReadMemStats(&m)
					vectors = max(vectors, float64(m.HeapAlloc)/(8*n))
				}
				calls++
				return nil
			},
			VJP: func(_, _, g []expr) []expr { return g },
		}
		out := must(ops.Compile("Log", func(in []expr) []expr {
			x := iterative.Root(func(x expr) expr { return ops.Sub(ops.Exp(gauge.Apply(x)[0]), in[0]) }, in[1], iterative.RootConfig{BatchAxes: 1})
			return []expr{ops.Mean(vjp.Grad(ops.Sum(vjp.Grad(ops.Sum(x), in[0])[0]), in[0])[0])}
		}).Call(valueOf(filled(2, n), f64), valueOf(filled(start, n), f64)))
		near(t, "the curvature", read(t, out[0]), ref.Of(nil, -0.25), 1e-14)
		return calls, vectors
	}
	fewCalls, few := measure(3)
	if manyCalls, many := measure(40); manyCalls < fewCalls+60 || many > few+4 {
		t.Errorf("the heap held %.1f vectors over %d calls, and %.1f over %d", few, fewCalls, many, manyCalls)
	}
}

// A step that is small beside the first unknown may be a long one for the second.
func TestRootOfUnknownsInDifferentUnits(t *testing.T) {
	beside := func(f func(expr) expr) func(expr) expr {
		return func(v expr) expr { return ops.Stack(0, ops.Abs2(ops.Index(v, 0, 0)), f(ops.Index(v, 0, 1))) }
	}
	for dt, large := range map[tensor.Dtype]complex128{f32: 1e7, f64: 1e16} {
		root := large * cmplx.Sqrt(3)
		for _, start := range []complex128{5, -2, 0.7} {
			x, _, err := rootOf(t, dt, beside(saturating), vector(3*large*large, 0.6), vector(root, start), iterative.RootConfig{})
			withinUlps(t, "the root", dt, must(x, err), vector(root, 0.75), 16)
		}
		x, _, err := rootOf(t, dt, beside(ops.Exp), vector(3*large*large, 2), vector(large, 40), iterative.RootConfig{MaxIterations: 20})
		if _, ok := errors.AsType[*iterative.NotConvergedError](err); !ok {
			t.Errorf("too few steps in %v give %v and %v", dt, x.Data, err)
		}

		// The unknowns that are 0 take up the rounding errors of the large ones.
		a, want := newSource(dt, 1).Dominant(6, 6), vector(1, 0, -3, 0, 2, 0.7).Scaled(real(large))
		got := must(ops.Compile("F", func(in []expr) []expr {
			return []expr{iterative.Root(func(x expr) expr { return ops.Sub(ops.MatMul(in[0], x), in[1]) }, formula.Zeros(in[1]), iterative.RootConfig{})}
		}).Call(valueOf(a, dt), valueOf(a.Times(want.As(6, 1)).As(6), dt)))
		near(t, "the solution with zeros", read(t, got[0]), want, 16*epsilon(dt))
	}
}
