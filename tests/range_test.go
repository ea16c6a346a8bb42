package tests

import (
	"math"
	"math/cmplx"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// valueAndGradient returns f(x), and the gradient of the sum of its real parts.
func valueAndGradient(t *testing.T, dt tensor.Dtype, f func(expr) expr, x array) (value, gradient array) {
	t.Helper()
	out := must(ops.Compile("F", func(in []expr) []expr {
		y := f(in[0])
		return append(vjp.Grad(ops.Sum(ops.Real(y)), in[0]), y.As(y.Size()))
	}).Call(valueOf(x, dt)))
	return read(t, out[1]), read(t, out[0])
}

// TestNormsAtEveryScale takes a 3-4-5 triangle through all the exponents of each type, beside a coordinate that cancels.
func TestNormsAtEveryScale(t *testing.T) {
	for _, dt := range dtypes {
		least, greatest := exact.Range(typeOf(dt))
		four := when(isComplex(dt), 4i, 4)
		for scale := least; scale < greatest/8; scale *= 0x1p13 {
			s := complex(scale, 0)
			value, gradient := valueAndGradient(t, dt, func(x expr) expr { return ops.Norm(x, -1) }, matrix(3*s, four*s, 0, 0))
			within(t, "the norm", dt, value, vector(5*s, 0), 0)
			within(t, "its gradient", dt, gradient, matrix(0.6, four/5, 0, 0), 2)

			value, gradient = valueAndGradient(t, dt, func(x expr) expr { return ops.Distances(x, x) }, ref.Of(dims(2, 3), 1, 3*s, four*s, 1, 0, 0))
			within(t, "the distances", dt, value, vector(0, 5*s, 5*s, 0), 0)
			within(t, "their gradient", dt, gradient, ref.Of(dims(2, 3), 0, 1.2, four/2.5, 0, -1.2, -four/2.5), 2)
		}
		value, _ := valueAndGradient(t, dt, func(x expr) expr { return ops.Norm(x, -1) }, matrix(1, infinity, ref.NaN, 1))
		if value.Data[0] != infinity || !cmplx.IsNaN(value.Data[1]) {
			t.Errorf("%v: the norms of Inf and NaN are %v", dt, value)
		}
	}
}

func TestMeanNeedsNoSumInRange(t *testing.T) {
	for _, dt := range dtypes {
		least, greatest := exact.Range(typeOf(dt))
		rows := vector(complex(greatest, 0), complex(-greatest/2, 0), complex(3*least, 0), 1)
		for _, n := range []int{2, 64, 4096} {
			x := rows.As(4, 1).Plus(ref.Zeros(4, n))
			value, gradient := valueAndGradient(t, dt, func(x expr) expr { return ops.Mean(ops.Neg(x), -1) }, x)
			within(t, "the mean", dt, value, rows.Scaled(-1), 8)
			within(t, "its gradient", dt, gradient, filled(complex(-1/float64(n), 0), 4, n), 0)
		}
	}
}

func TestCorrelationCholeskyOfAnyReals(t *testing.T) {
	for _, dt := range []tensor.Dtype{f32, f64} {
		least, greatest := exact.Range(typeOf(dt))
		for _, x := range []float64{0, least, 1e-20, 1e20, -greatest} {
			l, gradient := valueAndGradient(t, dt, ops.CorrelationCholesky, filled(complex(x, 0), 6))
			l = l.As(4, 4)
			within(t, "the variances", dt, l.Times(l.Adjoint()).Diagonal(), filled(1, 4), 4)
			for _, d := range l.Diagonal().Data {
				if !(real(d) > 0 && gradient.Largest() < math.Inf(1)) {
					t.Errorf("%v, at %v: the factor is %v, with gradient %v", dt, x, l, gradient)
				}
			}
		}
	}
}

func TestAlgebraRefusesBadShapes(t *testing.T) {
	x := newGraph(f64).declare(f64, 2, 4)
	for words, f := range map[string]func(expr) expr{
		"n(n+1)/2":                 ops.FillTril,
		"n(n−1)/2":                 ops.CorrelationCholesky,
		"got a scalar":             func(x expr) expr { return ops.FillTril(ops.Sum(x)) },
		"for an n up to":           func(x expr) expr { return ops.FillTril(ops.BroadcastTo(ops.Sum(x), 1<<14*(1<<15+1))) },
		"(..., 3)":                 func(x expr) expr { return ops.Cross(x, x) },
		"need vectors or matrices": func(x expr) expr { return ops.Kron(x, ops.Sum(x)) },
	} {
		_, err := ops.Build("Mine", func(in []expr) expr { return f(in[0]) }, x)
		wantError(t, err, words)
	}
}
