// Package spectral holds what the ops on eigenvalues and on singular values share.
package spectral

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Row makes each vector of x a matrix that broadcasts against others, as a row.
func Row(x *ops.Expr) *ops.Expr { return x.As(shape.Join(x.Shape()[:x.Rank()-1], 1, x.Dim(-1))...) }

// Column is Row for columns.
func Column(x *ops.Expr) *ops.Expr { return x.As(shape.Join(x.Shape(), 1)...) }

// Number returns a scalar of x's type.
func Number(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

// Reciprocal returns 1/x.
func Reciprocal(x *ops.Expr) *ops.Expr { return ops.Div(Number(x, 1), x) }

// Weighted multiplies the elements of x by real weights. An element that is 0 stays so, whatever its weight.
func Weighted(x, weights *ops.Expr) *ops.Expr { return ops.Chain(x, matrix.Convert(weights, x.Type())) }

// Compose returns U·diag(values)·Vᴴ.
func Compose(u, values, v *ops.Expr) *ops.Expr {
	return matrix.Times(ops.Mul(u, matrix.Convert(Row(values), u.Type())), backend.Plain, v, backend.Adjoint)
}

// Hermitian returns (X + Xᴴ)/2, which is exactly so.
func Hermitian(x *ops.Expr) *ops.Expr {
	return ops.Add(ops.Scale(x, 0.5), ops.Scale(ops.ConjTranspose(x), 0.5))
}

// Roundoffs returns count·ε times the greatest magnitude in each vector of values, keeping that axis.
func Roundoffs(values *ops.Expr, count float64) *ops.Expr {
	each := shape.Join(values.Shape()[:values.Rank()-1], 1)
	return ops.Scale(matrix.MaxTo(ops.Abs(values), each), count*values.Type().Epsilon())
}

// tieWidth returns the greatest gap between values that count as equal, as a 1×1 matrix for each member.
func tieWidth(values *ops.Expr) *ops.Expr {
	return Column(Roundoffs(values, backend.TieRoundoffs(values.Dim(-1))))
}

// UnlessZero returns x, with NaN where it is within rounding of 0 for the given values.
func UnlessZero(x, values *ops.Expr) *ops.Expr {
	return ops.Where(ops.Less(tieWidth(values), x), x, Number(x, math.NaN()))
}

// OffDiagonal returns x with +Inf added to its diagonal, so that its reciprocal has 0 there.
func OffDiagonal(x *ops.Expr) *ops.Expr {
	return ops.Add(x, ops.Where(ops.Identity(x.Type(), x.Dim(-1)), Number(x, math.Inf(1)), Number(x, 0)))
}

// Untied returns w as a row, with NaN for each value that ties with another. Weights that come
// from it turn any use of a tied vector into NaN, and leave other uses alone.
func Untied(w *ops.Expr) *ops.Expr {
	apart := ops.Sum(ops.Less(tieWidth(w), ops.Abs(ops.Sub(Row(w), Column(w)))), -1)
	return Row(ops.Add(w, ops.Where(ops.Less(apart, Number(w, float64(w.Dim(-1)-1))), Number(w, math.NaN()), Number(w, 0))))
}

// Spin returns i·Im(vⱼᴴ·gⱼ) for each column, as a row: what the cotangent g makes of a change of vⱼ's phase.
func Spin(v, g *ops.Expr) *ops.Expr {
	dots := Row(ops.Sum(ops.Mul(ops.Conj(v), g), -2))
	return ops.Scale(ops.Sub(dots, ops.Conj(dots)), 0.5)
}

// KeepPhase returns the cotangent that accounts for the rule of backend.Spectral. As complex vectors
// move, their phases turn by −Im(dv)/v at each lead, so that the lead stays real.
func KeepPhase(v, spins *ops.Expr) *ops.Expr {
	lead, leads := findLeads(v)
	return ops.Mul(lead, ops.Neg(ops.Div(spins, leads)))
}

// FixPhase turns each column of v to follow the rule of backend.Spectral.
func FixPhase(v *ops.Expr) *ops.Expr {
	lead, leads := findLeads(v)
	moduli := matrix.Convert(ops.Abs(leads), v.Type())
	return ops.Where(lead, moduli, ops.Mul(v, ops.Div(moduli, leads)))
}

// findLeads returns a matrix that is 1 at the lead of each column and 0 elsewhere, and the leads as a row.
func findLeads(v *ops.Expr) (lead, leads *ops.Expr) {
	size := ops.Abs2(v)
	each := shape.Join(v.Shape()[:v.Rank()-2], 1, v.Dim(-1))
	rank := ops.Where(ops.Less(ops.Scale(size, 4), matrix.MaxTo(size, each)), Number(size, 0), Column(countdown(size.Type(), v.Dim(-2))))
	lead = ops.Where(ops.Less(rank, matrix.MaxTo(rank, each)), Number(v, 0), Number(v, 1))
	return lead, Row(ops.Sum(ops.Mul(lead, v), -2))
}

// countdown returns n, n − 1, …, 1 in a real type.
func countdown(t ops.Type, n int) *ops.Expr {
	if t == ops.Float32 {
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
