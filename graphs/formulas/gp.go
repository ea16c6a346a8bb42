package formulas

import (
	"fmt"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// A GP is exact Gaussian-process regression: y = f(x) + ε, where f has mean zero and
// covariance Kernel, and ε is independent and normal. Time grows as n³ and memory as n².
// Calls on the same x in one graph share a factorization of K = k(X, X) + Noise²·I.
type GP struct {
	Kernel Kernel
	Noise  *ops.Expr // the standard deviation of ε, of shape (...); it may be 0
}

// LogLikelihood returns the log marginal likelihood of y, which is normal with
// covariance K. Maximise it to train. Shapes (..., n, d) and (..., n) give (...).
func (gp GP) LogLikelihood(x, y *ops.Expr) *ops.Expr {
	return gp.prior(x, y).logProb(y)
}

// Predict returns the mean and variance of f at each row a of at, given x and y:
//
//	k(a, X)·K⁻¹·y  and  k(a, a) − k(a, X)·K⁻¹·k(X, a)
//
// Add Noise² for the variance of a new observation. Shapes (..., n, d), (..., n) and
// (..., m, d) give two of (..., m).
func (gp GP) Predict(x, y, at *ops.Expr) (mean, variance *ops.Expr) {
	factor := gp.prior(x, y).factor
	cross := gp.Kernel.Matrix(x, at)
	mean = flat(ops.MatMul(ops.MatrixTranspose(cross), cholesky.Solve(factor, column(y), ops.Matrix)))

	explained := ops.Sum(square(trsm.Solve(factor, cross, ops.Matrix)), -2)
	variance = ops.Sub(column(gp.Kernel.Variance(x)), explained)
	variance = ops.Maximum(variance, constant(x, 0)) // Rounding can leave it just below 0.
	return mean, ops.BroadcastTo(variance, mean.Shape()...)
}

// prior returns the distribution of y.
func (gp GP) prior(x, y *ops.Expr) normal {
	checkReal(x, y, gp.Noise)
	n, _ := points("x", x)
	vectors("y", y, n)
	cov := ops.AddDiagonal(gp.Kernel.Matrix(x, x), column(square(nonNegative("GP", "Noise", gp.Noise))))
	factor := factorOf("GP", cov, func(batch []int, pivot int) string {
		return fmt.Sprintf("%s is not positive definite at row %d; raise Noise, or look for an x that is not finite", indexed("the covariance of y", batch), pivot)
	})
	return normal{constant(x, 0), factor, n, "GP", "the factor of y's covariance"}
}
