package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// An Equation is f(P, X) = C for a Hermitian P, where f is linear and self-adjoint in X, and only
// scales each element of X in the basis of P's eigenvectors.
type Equation func(p, x *ops.Expr) *ops.Expr

// Lyapunov is P·X + X·P = C.
var Lyapunov Equation = func(p, x *ops.Expr) *ops.Expr { return ops.Add(ops.MatMul(p, x), ops.MatMul(x, p)) }

// Solve returns X = V·(weights∘(Vᴴ·C·V))·Vᴴ, given P's eigenvectors and the reciprocals of f's scales.
// Those two are constants that serve as a factorization does, so no derivative of any order
// divides by a gap between eigenvalues. The rule is that of any linear system:
//
//	dC solves f(P, dC) = dX    dP = −(∂f(P, X)/∂P)ᴴ·dC
func (f Equation) Solve(p, c, v, weights *ops.Expr) *ops.Expr {
	inner := Weighted(matrix.Times(v, backend.Adjoint, ops.MatMul(c, v), backend.Plain), weights)
	x := matrix.Times(ops.MatMul(v, inner), backend.Plain, v, backend.Adjoint)
	return vjp.WithRule("SpectralSolve", x, func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
		dc, p := f.Solve(in[0], g, in[2], in[3]), formula.Alias(in[0])
		return []*ops.Expr{vjp.Pullback(f(p, x), ops.Neg(dc), p)[0], ops.SumTo(dc, in[1].Shape()), nil, nil}
	}, p, c, v, weights)
}

// LyapunovWeights returns 1/(pᵢ + pⱼ) for P's eigenvalues, or NaN where that sum is 0 but for rounding.
// If C is real and skew, its diagonal is 0 in any basis, and one eigenvalue of 0 does no harm.
func LyapunovWeights(values *ops.Expr, skew bool) *ops.Expr {
	sums := ops.Add(Row(values), Column(values))
	if skew {
		sums = OffDiagonal(sums)
	}
	return Reciprocal(UnlessZero(sums, values))
}
