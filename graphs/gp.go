package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A GP is exact Gaussian-process regression: y = f(x) + ε, where f has mean zero and
// covariance Kernel, and ε is independent and normal. Time grows as n³ and memory as n².
// Calls on the same x in one graph share a factorization.
type GP struct {
	Kernel Kernel
	Noise  *G.Node // the standard deviation of ε, of shape (...); it may be 0
}

// LogLikelihood returns the log marginal likelihood of y. Maximise it to train.
// Shapes (..., n, d) and (..., n) give (...).
func (gp GP) LogLikelihood(x, y *G.Node) (*G.Node, error) {
	return ops.Build("GP.LogLikelihood", func(in []*ops.Expr) *ops.Expr {
		return gp.twin(in[2:]).LogLikelihood(in[0], in[1])
	}, gp.Kernel.after(x, y, gp.Noise)...)
}

// Predict returns the mean and variance of f at each row of at, given x and y. Add Noise² for the
// variance of a new observation. Shapes (..., n, d), (..., n) and (..., m, d) give two of (..., m).
func (gp GP) Predict(x, y, at *G.Node) (mean, variance *G.Node, err error) {
	return buildPair("GP.Predict", func(in []*ops.Expr) (mean, variance *ops.Expr) {
		return gp.twin(in[3:]).Predict(in[0], in[1], in[2])
	}, gp.Kernel.after(x, y, at, gp.Noise)...)
}

// twin takes the noise and then the kernel's parameters.
func (gp GP) twin(in []*ops.Expr) formulas.GP {
	return formulas.GP{Noise: in[0], Kernel: gp.Kernel.twin(in[1:])}
}

// A SparseGP approximates a [GP] through the values of f at m inducing points Z. Time
// grows as n·m² and memory as n·m. Train the points along with the other parameters.
type SparseGP struct {
	Kernel   Kernel
	Noise    *G.Node // the standard deviation of ε, which is positive, of shape (...)
	Inducing *G.Node // (..., m, d)

	// Jitter, times k(a, a), is added to the diagonal of k(Z, Z), so that points may come
	// close together. Zero stands for 10⁻¹⁰ in float64 and 10⁻⁴ in float32.
	Jitter float64
}

// LowerBound returns Titsias's collapsed bound on the log marginal likelihood of y. Maximise it to train.
// With the inducing points at x it is [GP.LogLikelihood]. Shapes (..., n, d) and (..., n) give (...).
func (gp SparseGP) LowerBound(x, y *G.Node) (*G.Node, error) {
	return ops.Build("SparseGP.LowerBound", func(in []*ops.Expr) *ops.Expr {
		return gp.twin(in[2:]).LowerBound(in[0], in[1])
	}, gp.Kernel.after(x, y, gp.Noise, gp.Inducing)...)
}

// A Variational is a normal distribution q of the whitened inducing values, whose prior
// is standard normal. So a Mean of 0 and the identity for Factor make a good start.
type Variational struct {
	Mean   *G.Node // (..., m)
	Factor *G.Node // (..., m, m); the covariance is S·Sᵀ, where S is its lower triangle
}

// MinibatchBound estimates, without bias, a bound on the log marginal likelihood of a data set of the
// given number of rows, from b of them drawn at random. Maximise it in q and the other parameters together.
// At the best q, the bound is that of [SparseGP.LowerBound]. Shapes (..., b, d) and (..., b) give (...).
func (gp SparseGP) MinibatchBound(x, y *G.Node, q Variational, rows int) (*G.Node, error) {
	return ops.Build("SparseGP.MinibatchBound", func(in []*ops.Expr) *ops.Expr {
		return gp.twin(in[4:]).MinibatchBound(in[0], in[1], formulas.Variational{Mean: in[2], Factor: in[3]}, rows)
	}, gp.Kernel.after(x, y, q.Mean, q.Factor, gp.Noise, gp.Inducing)...)
}

// twin takes the noise, the inducing points and then the kernel's parameters.
func (gp SparseGP) twin(in []*ops.Expr) formulas.SparseGP {
	return formulas.SparseGP{Noise: in[0], Inducing: in[1], Kernel: gp.Kernel.twin(in[2:]), Jitter: gp.Jitter}
}
