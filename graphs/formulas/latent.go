package formulas

import (
	"math"
	"math/rand/v2"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

// A Latent is a latent Gaussian model, such as a spatial field or a smooth. Each of n observations
// depends on its own element of η = Offset + Z·u, and the q elements of u are normal, with mean 0.
// For grouping factors, [Mixed] writes one.
type Latent struct {
	Design    sparse.Matrix // Z, of shape (..., n, q)
	Precision sparse.Matrix // of u, (..., q, q); it is positive definite, and only its lower triangle is read
	Offset    *ops.Expr     // such as X·β, of shape (..., n), or a scalar
	Density   Density       // of the observations, given η
}

// A Laplace is the normal approximation to the distribution of u, given the observations, at its mode.
type Laplace struct {
	LogLikelihood *ops.Expr // the log density of the observations, with u integrated out, of shape (...)
	Loss          *ops.Expr // its negative, to minimise
	Mode          *ops.Expr // (..., q)
	Variances     *ops.Expr // (..., q)
}

// Laplace returns the approximation, which is exact for normal observations. With W = −∂²ℓ/∂η² for the log density ℓ, the variances are
// the diagonal of (Q + Zᵀ·W·Z)⁻¹, and the log likelihood is Σ ℓ − (uᵀ·Q·u + log det(Q + Zᵀ·W·Z) − log det Q)/2, both at the mode.
//
// The mode is found by Newton's method from u = 0, and differentiated implicitly. If ℓ is not concave in η,
// the mode may be one of several. A run that finds none fails, as one with a parameter out of its range does.
func (m Latent) Laplace() Laplace {
	p := m.posterior("Latent.Laplace")
	mode := p.mode()
	logLikelihood := p.logLikelihood(mode)
	return Laplace{logLikelihood, ops.Neg(logLikelihood), mode, p.atMode(mode, sparse.Factorization.InverseDiagonal)}
}

// A posterior is the distribution of u in a model that has been checked.
type posterior struct {
	Latent
	name  string        // of the call, for errors
	prior sparse.Matrix // the whole of Q
	zero  *ops.Expr     // is u = 0, with the model's batch axes
}

func (m Latent) posterior(name string) posterior {
	if m.Density == nil {
		ops.Failf("the density is not set")
	}
	checkReal(m.Offset, ops.Constant(m.Design.Type(), 0), ops.Constant(m.Precision.Type(), 0))
	z, q := m.Design.Shape(), m.Precision.Shape()
	n, size := z[len(z)-2], z[len(z)-1]
	if q[len(q)-1] != size || q[len(q)-2] != size {
		ops.Failf("the precision must have a row and a column for each column of the design, (..., %d, %d); got shape %v", size, size, m.Precision)
	}
	perRow("the offset", m.Offset, n)
	p := posterior{Latent: m, name: name, prior: sparse.Hermitian(m.Precision)}
	p.zero = ops.BroadcastTo(constant(m.Offset, 0), append(q[:len(q)-2], size)...)
	terms := m.Density(p.predictor(p.zero))
	checkReal(m.Offset, terms)
	vectors("the log density", terms, n)
	p.zero = ops.BroadcastTo(p.zero, append(terms.Shape()[:terms.Rank()-1], size)...)
	p.zero = ifNone(name, p.zero, p.couplings(), func([]int, int) string {
		return "the log density of each observation must depend on its own element of η alone"
	})
	return p
}

// couplings is 0 if the log density works element by element at u = 0. Its Hessian is then diagonal, so multiplying
// that by a vector of signs only changes the signs of its row sums.
func (p posterior) couplings() *ops.Expr {
	eta := p.predictor(p.zero)
	signs, random := make([]float64, eta.Size()), rand.NewPCG(1, 2)
	for i := range signs {
		signs[i] = float64(random.Uint64()&2) - 1
	}
	v, first := literal(eta, signs, eta.Shape()...), slopes(p.Density(eta), eta)
	sums := slopes(first, eta)
	miss := ops.Sub(vjp.Pullback(first, v, eta)[0], ops.Mul(v, sums))
	return ops.Less(ops.Scale(ops.Norm(sums), math.Sqrt(eta.Type().Epsilon())), ops.Norm(miss))
}

func (p posterior) predictor(u *ops.Expr) *ops.Expr {
	return ops.Add(p.Offset, sparse.MatMul(p.Design, u, ops.Vector))
}

// slopes returns the derivative of each element of y in its own element of η.
func slopes(y, eta *ops.Expr) *ops.Expr { return vjp.Grad(ops.Sum(y), eta)[0] }

// logDensity is that of u and the observations together, but for the prior's normalising constant.
func (p posterior) logDensity(u *ops.Expr) *ops.Expr {
	return ops.Sub(ops.Sum(p.Density(p.predictor(u)), -1), ops.Scale(dot(u, sparse.MatMul(p.prior, u, ops.Vector)), 0.5))
}

// score is the gradient of logDensity.
func (p posterior) score(u *ops.Expr) *ops.Expr {
	eta := p.predictor(u)
	return ops.Sub(sparse.MatMul(p.Design, slopes(p.Density(eta), eta), ops.Transpose, ops.Vector), sparse.MatMul(p.prior, u, ops.Vector))
}

// weights is the diagonal of W.
func (p posterior) weights(u *ops.Expr) *ops.Expr {
	eta := p.predictor(u)
	return ops.Neg(slopes(slopes(p.Density(eta), eta), eta))
}

// factor factors Q + Zᵀ·W·Z.
func (p posterior) factor(weights *ops.Expr, options ...ops.Option) sparse.Factorization {
	return sparse.Cholesky(sparse.Add(sparse.LowerGram(p.Design, weights), p.Precision), options...)
}

// atMode returns some use of the factorization at the mode. All such uses share it.
func (p posterior) atMode(mode *ops.Expr, use func(sparse.Factorization) *ops.Expr) *ops.Expr {
	return ops.Explain(p.name, func(batch []int, _ int) string {
		return indexed("the search for the mode of u", batch) + " ended at a point that is not a maximum"
	}, func() *ops.Expr { return use(p.factor(p.weights(mode))) })
}

// mode returns the root of the score, whose Jacobian is −(Q + Zᵀ·W·Z).
func (p posterior) mode() *ops.Expr {
	return iterative.Implicit(p.score, p.search(), func(j iterative.Jacobian, b *ops.Expr) *ops.Expr {
		return ops.Neg(p.atMode(j.At, func(f sparse.Factorization) *ops.Expr { return f.Solve(b, ops.Vector) }))
	})
}

func (p posterior) priorLogDet() *ops.Expr {
	return ops.Explain(p.name, mustBe("the precision", "finite and positive definite"), sparse.Cholesky(p.Precision).LogDet)
}

func (p posterior) logLikelihood(mode *ops.Expr) *ops.Expr {
	return ops.Add(p.logDensity(mode), ops.Scale(ops.Sub(p.priorLogDet(), p.atMode(mode, sparse.Factorization.LogDet)), 0.5))
}

func dot(x, y *ops.Expr) *ops.Expr { return ops.Sum(ops.Mul(x, y), -1) }
