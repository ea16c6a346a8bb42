package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// ascents is the number of steps from one unit vector to a better one. Hager's method seldom takes more than two.
const ascents = 3

// exactOrder is the greatest order at which the whole inverse costs less than the search.
const exactOrder = 32

// Rcond estimates the reciprocal condition number 1/(‖A‖₁·‖A⁻¹‖₁) of each matrix. The result is real, never under the true
// value but for rounding, and seldom over 3 times it. It is 0 for a singular matrix, and its gradient is 0.
func Rcond(a *ops.Expr) *ops.Expr {
	defer formula.In("solve.Rcond")
	f, t := factor(a), a.Type()
	batch, n := formula.Square(a)
	zero, one := ops.Constant(t.Real(), 0), ops.Constant(t.Real(), 1)
	if n == 0 {
		return ops.BroadcastTo(one, batch...)
	}
	norm := oneNorm(a)
	// Right-hand sides of this size keep the solves in range, whatever A's scale.
	size := ops.Sqrt(norm).As(shape.Join(batch, 1, 1)...)
	solve := func(x *ops.Expr, op backend.Op) *ops.Expr {
		return f.solve(ops.Mul(matrix.Convert(x, t), matrix.Convert(size, t)), op, system.Unchecked)
	}
	rcond := ops.Div(ops.Div(one, size.As(batch...)), inverseNorm(t, n, solve))
	// A singular matrix has made that NaN, and gets 0. One that is not finite keeps NaN.
	return ops.StopGradient(ops.Where(ops.Less(zero, rcond), ops.Minimum(rcond, one), ops.Sub(norm, norm)))
}

// inverseNorm returns ‖A⁻¹‖₁, or past exactOrder an estimate of it, given a function that solves with op(A).
//
// ‖A⁻¹‖₁ is the greatest ‖A⁻¹·x‖₁ over unit vectors x, a convex function that peaks at a column of the identity. Its
// gradient, A⁻ᴴ·sign(A⁻¹·x), points to the column to try next (Hager, "Condition estimates", 1984). Two searches run
// side by side, from the two vectors that LAPACK tries (Higham, "FORTRAN codes for estimating the one-norm", 1988).
func inverseNorm(t ops.Type, n int, solve func(*ops.Expr, backend.Op) *ops.Expr) *ops.Expr {
	if n <= exactOrder {
		return oneNorm(solve(ops.Identity(t.Real(), n), backend.Plain))
	}
	starts, places := make([]float64, 2*n), make([]float64, n)
	for i := range n {
		ramp := float64(n+i) / (float64(n) * float64(3*n-1) / 2)
		starts[2*i], starts[2*i+1], places[i] = 1/float64(n), ramp*float64(1-i%2*2), float64(i+1)
	}
	place := literal(t.Real(), places, n, 1)
	y := solve(literal(t.Real(), starts, n, 2), backend.Plain)
	greatest := oneNorm(y)
	for range ascents {
		magnitude := ops.Abs(y)
		sign := ops.Where(magnitude, ops.Div(y, matrix.Convert(magnitude, t)), ops.Constant(t, 1))
		steepest := isGreatest(ops.Abs(solve(sign, backend.Adjoint)))
		y = solve(isGreatest(ops.Mul(steepest, place)), backend.Plain) // the last of any that tie
		greatest = ops.Maximum(greatest, oneNorm(y))
	}
	return greatest
}

// oneNorm returns the greatest sum of magnitudes down a column.
func oneNorm(x *ops.Expr) *ops.Expr { return ops.Max(ops.Sum(ops.Abs(x), -2), -1) }

// isGreatest returns 1 at the greatest elements of each column, and 0 elsewhere.
func isGreatest(x *ops.Expr) *ops.Expr {
	batch, _, cols := formula.Matrices(x)
	return ops.Shift(ops.Neg(ops.Less(x, ops.Max(x, -2).As(shape.Join(batch, 1, cols)...))), 1)
}

// literal rounds some numbers to a real type.
func literal(t ops.Type, data []float64, s ...int) *ops.Expr {
	if t == ops.Float64 {
		return ops.Literal(data, s...)
	}
	single := make([]float32, len(data))
	for i, x := range data {
		single[i] = float32(x)
	}
	return ops.Literal(single, s...)
}
