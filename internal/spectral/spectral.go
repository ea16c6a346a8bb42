// Package spectral holds what the ops on eigenvalues, singular values and matrix functions share.
package spectral

import (
	"errors"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// decompose returns k's results on a: real values, and vectors. It gives k a Run that finds the vectors only if something reads them.
func decompose(k *formula.TuplePrimitive, run func(b backend.Spectral, a backend.Array, vectors bool) ([]backend.Array, error),
	a *ops.Expr, check system.Check, values []int, vectors ...[]int,
) []*ops.Expr {
	aShape, specs := a.Shape(), []formula.Spec{{Type: a.Type().Real(), Shape: values}}
	for _, s := range vectors {
		specs = append(specs, formula.Spec{Type: a.Type(), Shape: s})
	}
	k.Only = func(needed []bool) func(backend.Backend, []backend.Array) ([]backend.Array, error) {
		onSome := formula.On(func(b backend.Spectral, in []backend.Array) ([]backend.Array, error) {
			return run(b, in[0], slices.Contains(needed[1:], true))
		})
		return func(b backend.Backend, in []backend.Array) ([]backend.Array, error) {
			results, err := onSome(b, in)
			return append(results, make([]backend.Array, len(specs)-len(results))...), public(err, check.Call, aShape)
		}
	}
	k.Run = k.Only([]bool{true, true})
	return formula.NewTuple(k, specs, a)
}

// public gives a back end's failed member, of a matrix of shape s, its public form.
// It passes any other error through.
func public(err error, call string, s []int) error {
	e, ok := errors.AsType[*backend.MemberError](err)
	if !ok {
		return err
	}
	return &backend.SpectralError{Op: call, Batch: shape.Unravel(e.Member, s[:len(s)-2]), NotFinite: e.Fault == backend.NotFinite}
}

// Row makes each vector of x a matrix that broadcasts against others, as a row.
func Row(x *ops.Expr) *ops.Expr { return x.As(shape.Join(x.Shape()[:x.Rank()-1], 1, x.Dim(-1))...) }

// Column is Row for columns.
func Column(x *ops.Expr) *ops.Expr { return x.As(shape.Join(x.Shape(), 1)...) }

// Number returns a scalar of x's type.
func Number(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

// Reciprocal returns 1/x.
func Reciprocal(x *ops.Expr) *ops.Expr { return ops.Div(Number(x, 1), x) }

// Weighted multiplies the elements of x by real weights. An element that is 0 stays so, whatever its weight.
func Weighted(x, weights *ops.Expr) *ops.Expr { return prim.Chain(x, prim.Convert(weights, x.Type())) }

// Compose returns U·diag(values)·Vᴴ.
func Compose(u, values, v *ops.Expr) *ops.Expr {
	return prim.Times(ops.Mul(u, prim.Convert(Row(values), u.Type())), backend.Plain, v, backend.Adjoint)
}

// Hermitian returns (X + Xᴴ)/2, which is exactly so.
func Hermitian(x *ops.Expr) *ops.Expr {
	return ops.Add(ops.Scale(x, 0.5), ops.Scale(ops.ConjTranspose(x), 0.5))
}

// Roundoffs returns count·ε times the greatest magnitude in each vector of values, keeping that axis.
func Roundoffs(values *ops.Expr, count float64) *ops.Expr {
	each := shape.Join(values.Shape()[:values.Rank()-1], 1)
	return ops.Scale(prim.MaxTo(ops.Abs(values), each), count*values.Type().Epsilon())
}

// tieWidth returns the greatest gap between values that count as equal, as a 1×1 matrix for each member.
func tieWidth(values *ops.Expr) *ops.Expr {
	return Column(Roundoffs(values, backend.TieRoundoffs(values.Dim(-1))))
}

// unlessZero returns x, with NaN where it is within rounding of 0 for the given values.
func unlessZero(x, values *ops.Expr) *ops.Expr {
	return ops.Where(ops.Less(tieWidth(values), x), x, Number(x, math.NaN()))
}

// offDiagonal returns x with +Inf added to its diagonal, so that its reciprocal has 0 there.
func offDiagonal(x *ops.Expr) *ops.Expr {
	return ops.Add(x, ops.Where(ops.Identity(x.Type(), x.Dim(-1)), Number(x, math.Inf(1)), Number(x, 0)))
}

// untied returns w as a row, with NaN for each value that ties with another. Weights that come
// from it turn any use of a tied vector into NaN, and leave other uses alone.
func untied(w *ops.Expr) *ops.Expr {
	apart := ops.Sum(ops.Less(tieWidth(w), ops.Abs(ops.Sub(Row(w), Column(w)))), -1)
	return Row(ops.Add(w, ops.Where(ops.Less(apart, Number(w, float64(w.Dim(-1)-1))), Number(w, math.NaN()), Number(w, 0))))
}

// spin returns i·Im(vⱼᴴ·gⱼ) for each column, as a row: what the cotangent g makes of a change of vⱼ's phase.
func spin(v, g *ops.Expr) *ops.Expr {
	dots := Row(ops.Sum(ops.Mul(ops.Conj(v), g), -2))
	return ops.Scale(ops.Sub(dots, ops.Conj(dots)), 0.5)
}

// keepPhase returns the cotangent that accounts for the rule of backend.Spectral. As complex vectors
// move, their phases turn by −Im(dv)/v at each lead, so that the lead stays real.
func keepPhase(v, spins *ops.Expr) *ops.Expr {
	size := ops.Abs2(v)
	each := shape.Join(v.Shape()[:v.Rank()-2], 1, v.Dim(-1))
	rank := ops.Where(ops.Less(ops.Scale(size, 4), prim.MaxTo(size, each)), Number(size, 0), Column(countdown(size.Type(), v.Dim(-2))))
	lead := ops.Where(ops.Less(rank, prim.MaxTo(rank, each)), Number(v, 0), Number(v, 1))
	leads := Row(ops.Sum(ops.Mul(lead, v), -2))
	return ops.Mul(lead, ops.Neg(ops.Div(spins, leads)))
}

// countdown returns n, n − 1, …, 1 in a real type.
func countdown(t backend.Type, n int) *ops.Expr {
	if t == backend.Float32 {
		return literalCountdown[float32](n)
	}
	return literalCountdown[float64](n)
}

func literalCountdown[R float32 | float64](n int) *ops.Expr {
	numbers := make([]R, n)
	for i := range numbers {
		numbers[i] = R(n - i)
	}
	return ops.Literal(numbers, n)
}
