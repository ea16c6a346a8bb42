package formulas

import (
	"fmt"
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// A SparseGP approximates a [GP] through the values u of f at m inducing points Z. Time
// grows as n·m² and memory as n·m. Train the points along with the other parameters.
//
// Below, L·Lᵀ = k(Z, Z), V = L⁻¹·k(Z, X), and σ is the noise.
type SparseGP struct {
	Kernel   Kernel
	Noise    *ops.Expr // the standard deviation of ε, which is positive, of shape (...)
	Inducing *ops.Expr // (..., m, d)

	// Jitter, times k(a, a), is added to the diagonal of k(Z, Z), so that points may come
	// close together. The bounds stay true bounds, and are looser by about n·Jitter·k(a, a)/2σ²
	// at most. Zero stands for 10⁻¹⁰ in float64 and 10⁻⁴ in float32.
	Jitter float64
}

// LowerBound returns the collapsed bound on the log marginal likelihood of y:
//
//	log N(y | 0, VᵀV + σ²·I) − tr(k(X, X) − VᵀV)/2σ²
//
// Maximise it to train. With the inducing points at x it is [GP.LogLikelihood]. Shapes
// (..., n, d) and (..., n) give (...). See Titsias, "Variational learning of inducing
// variables in sparse Gaussian processes" (2009).
func (gp SparseGP) LowerBound(x, y *ops.Expr) *ops.Expr {
	s := gp.prior()
	gram, projected := s.summarise(x, y)

	// Woodbury's identity and the determinant lemma move the work to B = I + V·Vᵀ/σ².
	factor := s.precisionFactor(gram)
	explained := ops.Div(ops.Sum(square(trsm.Solve(factor, projected, ops.Vector)), -1), s.noiseVariance)
	misfit := ops.Add(ops.Sub(ops.Sum(square(y), -1), explained), s.unexplained(gram, y.Dim(-1)))
	return ops.Sub(s.logNoise(misfit, y.Dim(-1)), ops.Scale(cholesky.LogDet(factor), 0.5))
}

// A Variational is a normal distribution q of the whitened inducing values L⁻¹·u, whose
// prior is standard normal. So a Mean of 0 and the identity for Factor make a good start.
type Variational struct {
	Mean   *ops.Expr // μ, of shape (..., m)
	Factor *ops.Expr // (..., m, m); the covariance is S·Sᵀ, where S is its lower triangle
}

// MinibatchBound estimates, without bias, a bound on the log marginal likelihood of a data
// set of the given number of rows, from b of them drawn at random:
//
//	rows/b · Σᵢ E[log N(yᵢ | f(xᵢ), σ²)] − KL(q ‖ N(0, I))
//
// Maximise it in q and the other parameters together. At the best q, the bound is that of
// [SparseGP.LowerBound]. Shapes (..., b, d) and (..., b) give (...). See Hensman, Fusi and
// Lawrence, "Gaussian processes for big data" (2013).
func (gp SparseGP) MinibatchBound(x, y *ops.Expr, q Variational, rows int) *ops.Expr {
	s := gp.prior()
	mean, root := q.Mean, s.variationalRoot(q)
	gram, projected := s.summarise(x, y)
	b := y.Dim(-1)
	if rows < b {
		ops.Failf("the data set must have at least the minibatch's %d rows; got %d", b, rows)
	}

	// The expected squared error is ‖y‖² − 2·μᵀV·y + tr((μ·μᵀ + S·Sᵀ)·V·Vᵀ) + tr(k(X, X) − VᵀV).
	moment := ops.Add(ops.Mul(column(mean), row(mean)), ops.MatMul(root, ops.MatrixTranspose(root)))
	misfit := ops.Sub(ops.Sum(square(y), -1), ops.Scale(ops.Sum(ops.Mul(mean, projected), -1), 2))
	misfit = ops.Add(ops.Add(misfit, ops.Sum(ops.Mul(moment, gram), -2, -1)), s.unexplained(gram, b))
	divergence := ops.Scale(ops.Sub(ops.Shift(ops.Trace(moment), -float64(mean.Dim(-1))), cholesky.LogDet(root)), 0.5)
	return ops.Sub(ops.Scale(s.logNoise(misfit, b), float64(rows)/float64(b)), divergence)
}

// JitterIn returns the jitter that applies to operands of type t: the field Jitter, or its default.
func (gp SparseGP) JitterIn(t ops.Type) float64 {
	switch {
	case !(gp.Jitter >= 0 && gp.Jitter < 1):
		ops.Failf("the jitter must be a small fraction; got %v", gp.Jitter)
	case gp.Jitter > 0:
		return gp.Jitter
	case t == ops.Float32:
		return 1e-4
	}
	return 1e-10
}

// A sparsePrior holds what the bounds need of a SparseGP before they see any data.
type sparsePrior struct {
	kernel        Kernel
	inducing      *ops.Expr
	noiseVariance *ops.Expr // σ²
	variance      *ops.Expr // k(a, a)
	factor        *ops.Expr // L
}

func (gp SparseGP) prior() sparsePrior {
	z := gp.Inducing
	checkReal(z, gp.Noise)
	points("the inducing points", z)
	variance := gp.Kernel.Variance(z)
	cov := ops.AddDiagonal(gp.Kernel.matrixBy(productDistances, z, z), column(ops.Scale(variance, gp.JitterIn(z.Type()))))
	factor := factorOf("SparseGP", cov, func(batch []int, pivot int) string {
		return fmt.Sprintf("%s is not positive definite at point %d; raise Jitter, or look for a point that is not finite",
			indexed("the covariance of the inducing points", batch), pivot)
	})
	return sparsePrior{gp.Kernel, z, square(positive("SparseGP", "Noise", gp.Noise)), variance, factor}
}

// summarise returns V·Vᵀ and V·y, through which alone the bounds depend on x.
func (s sparsePrior) summarise(x, y *ops.Expr) (gram, projected *ops.Expr) {
	checkReal(x, y)
	n, _ := points("x", x)
	vectors("y", y, n)
	cross := s.kernel.matrixBy(productDistances, s.inducing, x)
	return whitenedGram(s.factor, cross), flat(whitenedProduct(s.factor, cross, column(y)))
}

// whitenedGram returns C = V·Vᵀ for V = L⁻¹·K. Its rule is
//
//	W = L⁻ᵀ·(C̄ + C̄ᵀ),  K̄ = W·V,  L̄ = −tril(W·C)
//
// which is the chain rule regrouped, so that one product has the length of the data and not four.
// Forming K·Kᵀ first would do the same, and square L's condition number.
func whitenedGram(factor, cross *ops.Expr) *ops.Expr {
	v := trsm.Solve(factor, cross, ops.Matrix)
	lower := ops.Tril(ops.MatMul(v, ops.MatrixTranspose(v)), 0) // A triangle takes half the work.
	return vjp.WithRule("whitenedGram", ops.Add(lower, ops.MatrixTranspose(ops.Tril(lower, -1))), func(in []*ops.Expr, gram, g *ops.Expr) []*ops.Expr {
		factor, cross := in[0], in[1]
		w := trsm.Solve(factor, ops.Add(g, ops.MatrixTranspose(g)), ops.Transpose, ops.Matrix)
		v := trsm.Solve(factor, cross, ops.Matrix) // This merges with the V of the value.
		return []*ops.Expr{ops.SumTo(ops.Neg(ops.Tril(ops.MatMul(w, gram), 0)), factor.Shape()), ops.SumTo(ops.MatMul(w, v), cross.Shape())}
	}, factor, cross)
}

// whitenedProduct returns c = V·y for V = L⁻¹·K. Its rule is that of L⁻¹·(K·y):
//
//	w = L⁻ᵀ·c̄,  K̄ = w·yᵀ,  L̄ = −tril(w·cᵀ),  ȳ = Vᵀ·c̄
//
// The value must come from the V that gave C, or with little noise their roundings would not cancel.
func whitenedProduct(factor, cross, y *ops.Expr) *ops.Expr {
	return vjp.WithRule("whitenedProduct", ops.MatMul(trsm.Solve(factor, cross, ops.Matrix), y), func(in []*ops.Expr, c, g *ops.Expr) []*ops.Expr {
		factor, cross, y := in[0], in[1], in[2]
		w, v := trsm.Solve(factor, g, ops.Transpose, ops.Matrix), trsm.Solve(factor, cross, ops.Matrix)
		return []*ops.Expr{
			ops.SumTo(ops.Neg(ops.Tril(ops.Mul(w, ops.MatrixTranspose(c)), 0)), factor.Shape()),
			ops.SumTo(ops.Mul(w, ops.MatrixTranspose(y)), cross.Shape()),
			ops.SumTo(ops.MatMul(ops.MatrixTranspose(v), g), y.Shape()),
		}
	}, factor, cross, y)
}

// precisionFactor returns the Cholesky factor of B = I + V·Vᵀ/σ², the precision of the best q.
func (s sparsePrior) precisionFactor(gram *ops.Expr) *ops.Expr {
	precision := ops.AddDiagonal(ops.Div(gram, perMatrix(s.noiseVariance)), constant(gram, 1))
	return factorOf("SparseGP", precision, func(batch []int, _ int) string {
		return indexed("the precision of the inducing values", batch) + " is not positive definite; raise Noise, or look for an x that is not finite"
	})
}

// unexplained returns tr(k(X, X) − VᵀV), the variance of f at n rows that u leaves open.
func (s sparsePrior) unexplained(gram *ops.Expr, n int) *ops.Expr {
	return ops.Sub(ops.Scale(s.variance, float64(n)), ops.Trace(gram))
}

// logNoise returns the log density of n values of ε whose squares add up to misfit.
func (s sparsePrior) logNoise(misfit *ops.Expr, n int) *ops.Expr {
	normaliser := ops.Scale(ops.Log(ops.Scale(s.noiseVariance, 2*math.Pi)), float64(n))
	return ops.Scale(ops.Add(normaliser, ops.Div(misfit, s.noiseVariance)), -0.5)
}

// variationalRoot checks the shapes of a Variational, and returns S.
func (s sparsePrior) variationalRoot(q Variational) *ops.Expr {
	checkReal(s.inducing, q.Mean, q.Factor)
	m := s.inducing.Dim(-2)
	vectors("the variational mean", q.Mean, m)
	if q.Factor.Rank() < 2 || q.Factor.Dim(-2) != m || q.Factor.Dim(-1) != m {
		ops.Failf("the variational factor must have shape (..., %d, %d); got %v", m, m, q.Factor)
	}
	return ops.Tril(q.Factor, 0)
}
