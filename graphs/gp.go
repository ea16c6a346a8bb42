package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// A GP is exact Gaussian-process regression: y = f(x) + ε, where f has mean zero and
// covariance Kernel, and ε is independent and normal. Time grows as n³ and memory as n².
// Calls on the same x in one graph share a factorization of K = k(X, X) + Noise²·I.
type GP struct {
	Kernel Kernel
	Noise  *G.Node // the standard deviation of ε, of shape (...)
}

// LogLikelihood returns the log marginal likelihood of y, which is normal with
// covariance K. Maximise it to train. Shapes (..., n, d) and (..., n) give (...).
func (gp GP) LogLikelihood(x, y *G.Node) (*G.Node, error) {
	return build("GP.LogLikelihood", func(in []*ops.Expr) *ops.Expr {
		return gp.prior(in[0], in[1], in[2], in[3:]).logProb(in[1])
	}, append([]*G.Node{x, y, gp.Noise}, gp.Kernel.params...)...)
}

// Predict returns the mean and variance of f at each row a of at, given x and y:
//
//	k(a, X)·K⁻¹·y  and  k(a, a) − k(a, X)·K⁻¹·k(X, a)
//
// Add Noise² for the variance of a new observation. Shapes (..., n, d), (..., n) and
// (..., m, d) give two of (..., m).
func (gp GP) Predict(x, y, at *G.Node) (mean, variance *G.Node, err error) {
	return buildPair("GP.Predict", func(in []*ops.Expr) (mean, variance *ops.Expr) {
		x, y, at, params := in[0], in[1], in[2], in[4:]
		factor := gp.prior(x, y, in[3], params).factor
		cross := gp.Kernel.matrix(params, x, at)
		mean = flat(ops.MatMul(ops.MatrixTranspose(cross), cholesky.Solve(factor, column(y), ops.Matrix)))

		explained := ops.Sum(square(trsm.Solve(factor, cross, ops.Matrix)), -2)
		variance = ops.Sub(column(gp.Kernel.variance(params, x)), explained)
		variance = ops.Maximum(variance, constant(x, 0)) // Rounding can leave it just below 0.
		return mean, ops.BroadcastTo(variance, mean.Shape()...)
	}, append([]*G.Node{x, y, at, gp.Noise}, gp.Kernel.params...)...)
}

// prior returns the distribution of y.
func (gp GP) prior(x, y, noise *ops.Expr, params []*ops.Expr) normal {
	n, _ := points("x", x)
	vectors("y", y, n)
	cov := ops.AddDiagonal(gp.Kernel.matrix(params, x, x), column(square(noise)))
	return normal{ops.Constant(x.Type(), 0), cholesky.Factor(cov), n}
}
