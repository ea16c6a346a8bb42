package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
)

// solveWith runs conjugate gradients on v ↦ f(a, v).
func solveWith(t *testing.T, dt tensor.Dtype, f func(a, v expr) expr, a, b array, config iterative.Config) (array, *iterative.NotConvergedError) {
	t.Helper()
	out, err := ops.Compile("Solve", func(in []expr) []expr {
		return []expr{iterative.ConjugateGradients(func(v expr) expr { return f(in[0], v) }, in[1], config)}
	}).Call(valueOf(a, dt), valueOf(b, dt))
	if e, ok := errors.AsType[*iterative.NotConvergedError](err); ok {
		return array{}, e
	}
	return read(t, must(out, err)[0]), nil
}

func toeplitz(n int, element func(offset int) complex128) array {
	return ref.Matrix(n, n, func(i, j int) complex128 { return element(j - i) })
}

func TestConjugateGradientsRefuseOtherFunctions(t *testing.T) {
	const n = 200
	threeDiagonals := func(below, on, above complex128) array {
		return toeplitz(n, func(k int) complex128 { return map[int]complex128{-1: below, 0: on, 1: above}[k] })
	}
	good := threeDiagonals(-1, 3, -1)
	cubic := func(_, v expr) expr { return ops.Add(v, ops.Scale(ops.Mul(v, ops.Mul(v, v)), 0.1)) }
	for name, c := range map[string]struct {
		f     func(a, v expr) expr
		a     array
		types []tensor.Dtype
	}{
		"lopsided":          {ops.MatMul, threeDiagonals(-1.03, 3, -0.97), dtypes},
		"complex symmetric": {ops.MatMul, threeDiagonals(-1+0.03i, 3, -1+0.03i), []tensor.Dtype{c64, c128}},
		"cubic":             {cubic, good, dtypes},
		"affine":            {func(a, v expr) expr { return ops.Shift(ops.MatMul(a, v), 0.1) }, good, dtypes},
	} {
		for _, dt := range c.types {
			for _, scale := range []float64{1e-6, 1, 5} {
				b := newSource(dt, 1).Normal(n, 1).Scaled(scale)
				if _, err := solveWith(t, dt, c.f, c.a, b, iterative.Config{}); err == nil {
					t.Errorf("%s, %v, at %v: no error", name, dt, scale)
				} else {
					wantError(t, err, "not linear and Hermitian")
				}
			}
		}
	}

	// This one is linear at the scale of the probes, and not at that of x.
	clipped := func(_, v expr) expr { return ops.Minimum(v, constant(v, 1000)) }
	if x, err := solveWith(t, f64, clipped, good, vector(5000, 1), iterative.Config{}); err == nil {
		t.Errorf("a clipped function gives %v", x.Data)
	}

	a, b, config := stacked(good, threeDiagonals(-1.03, 3, -0.97)), filled(1, 2, n, 1), iterative.Config{BatchAxes: 1}
	if _, err := solveWith(t, f64, ops.MatMul, a, b, config); err == nil || !slices.Equal(err.Batch, dims(1)) {
		t.Errorf("got %v, want system 1 to fail", err)
	}
	config.NoCheck = true
	if x, _ := solveWith(t, f64, ops.MatMul, a, b, config); cmplx.IsNaN(x.Data[0]) || !cmplx.IsNaN(x.Data[n]) {
		t.Errorf("NoCheck gives %v and %v", x.Data[0], x.Data[n])
	}
}

// TestConjugateGradientsEndOnTheTrueResidual solves with K + σ²·I in float32. Where a backward stable x
// leaves a small residual it wants that x, and otherwise an error.
func TestConjugateGradientsEndOnTheTrueResidual(t *testing.T) {
	const n, norm = 500, 120
	b := newSource(f32, 1).Normal(n, 1)
	for noise, solvable := range map[float64]bool{1: true, 1e-2: true, 1e-5: false} {
		a := toeplitz(n, func(k int) complex128 {
			return complex(math.Exp(-float64(k*k)/5000), 0) + when(k == 0, complex(noise, 0), 0)
		}).Rounded(typeOf(f32))
		x, err := solveWith(t, f32, ops.MatMul, a, b, iterative.Config{})
		if err != nil {
			if solvable || !err.Stalled {
				t.Errorf("noise %v: %v", noise, err)
			}
			continue
		}
		r := b.Minus(a.Times(x))
		if got := math.Sqrt(r.Dot(r) / b.Dot(b)); got > min(0.01, 2.5e-5+4*epsilon(f32)*norm*math.Sqrt(x.Dot(x)/b.Dot(b))) {
			t.Errorf("noise %v: the true residual is %v", noise, got)
		}
	}
}

// TestConjugateGradientsTakeHardHermitianMatrices wants no false refusal, whatever the scale of A or of its rows.
func TestConjugateGradientsTakeHardHermitianMatrices(t *testing.T) {
	for _, dt := range dtypes {
		for _, n := range []int{1, 2, 5, 60} {
			for _, scale := range []float64{1e-25, 1, 1e25} {
				r := newSource(dt, 2)
				a := options{}.hermitian(r.Normal(30, n, n).Scaled(0.2 / float64(n)).Plus(ref.Identity(n))).Edit(func(member, i, j int, x complex128) complex128 {
					return when(i == j, realPart(x), x) * complex(math.Ldexp(scale, member%3*(i%3+j%3)), 0)
				})
				if _, err := solveWith(t, dt, ops.MatMul, a, r.Normal(30, n, 1), iterative.Config{BatchAxes: 1}); err != nil {
					t.Errorf("%v, order %d, at %v: %v", dt, n, scale, err)
				}
			}
		}
	}
}

// TestConjugateGradientsCurveAsSolveDoes takes a second derivative in every element of A, so also along changes that are not Hermitian.
func TestConjugateGradientsCurveAsSolveDoes(t *testing.T) {
	for _, dt := range []tensor.Dtype{f64, c128} {
		r, g := newSource(dt, 3), newGraph(dt)
		in := g.inputs(r.Definite(3), r.Normal(3, 1), r.Normal(3, 3))
		iterated := must(ops.Build("Iterated", func(in []expr) expr {
			return iterative.ConjugateGradients(func(v expr) expr { return ops.MatMul(in[0], v) }, in[1], iterative.Config{})
		}, in...))
		var curvatures G.Nodes
		for _, x := range (G.Nodes{iterated, must(bs.Solve(in[0], in[1]))}) {
			grad := gradOfSum(must(bs.Abs2(x)), in[0])
			curvatures = append(curvatures, gradOfSum(must(bs.Real(must(bs.Mul(grad, in[2])))), in[0]))
		}
		g.run(t)
		got := values(t, curvatures)
		near(t, "the curvature", got[0], got[1], 1e-9)
	}
}
