package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Ridge returns the weights w that minimise ‖X·w − y‖² + Σⱼ λⱼ·wⱼ².
//
// Shapes (..., n, d) and (..., n) give (..., d); several targets for one x are a batch
// of y, and share a factorization. The penalty λ is per feature. For an intercept,
// give x a column of ones whose penalty is 0.
//
// It factors XᵀX + diag(λ), whose condition number is the square of X's as λ goes
// to 0. Without a penalty, use backsolve.Lstsq.
func Ridge(x, y, penalty *G.Node) (*G.Node, error) {
	return build("Ridge", func(in []*ops.Expr) *ops.Expr {
		_, weights := ridge(in[0], in[1], in[2])
		return flat(weights)
	}, x, y, penalty)
}

// RidgeLeaveOneOut returns the mean squared error, of shape (...), with which [Ridge]
// predicts each target from all the other rows. Minimise it to learn the penalty.
//
// It takes one fit and not n: leaving out row i divides its residual by 1 − hᵢ,
// where hᵢ = xᵢᵀ(XᵀX + diag(λ))⁻¹xᵢ.
func RidgeLeaveOneOut(x, y, penalty *G.Node) (*G.Node, error) {
	return build("RidgeLeaveOneOut", func(in []*ops.Expr) *ops.Expr {
		x, y := in[0], in[1]
		factor, weights := ridge(x, y, in[2])
		residuals := ops.Sub(y, flat(prim.Times(x, backend.Plain, weights, backend.Plain)))
		leverages := ops.Sum(square(trsm.Solve(factor, ops.MatrixTranspose(x), ops.Matrix)), -2)
		return meanSquare(ops.Div(residuals, ops.Shift(leverages, -1)))
	}, x, y, penalty)
}

// ridge returns the Cholesky factor of XᵀX + diag(λ), and the weights as columns.
func ridge(x, y, penalty *ops.Expr) (factor, weights *ops.Expr) {
	n, d := points("x", x)
	vectors("y", y, n)
	gram := prim.Times(x, backend.Transpose, x, backend.Plain)
	factor = cholesky.Factor(ops.AddDiagonal(gram, perFeature("the penalty", penalty, d)))
	return factor, cholesky.Solve(factor, prim.Times(x, backend.Transpose, column(y), backend.Plain), ops.Matrix)
}
