package formulas

import (
	"fmt"
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// NormalLogProb returns the log density at x of a multivariate normal:
//
//	−½·(x − μ)ᵀΣ⁻¹(x − μ) − ½·log det Σ − ½·n·log 2π
//
// Shapes (..., n), (..., n) and (..., n, n) give (...). Only cov's lower triangle is read.
func NormalLogProb(x, mean, cov *ops.Expr) *ops.Expr {
	return fromCov("NormalLogProb", "cov", mean, cov).logProb(x)
}

// NormalLogProbCholesky is [NormalLogProb] for Σ = L·Lᵀ, where L is factor's lower triangle.
func NormalLogProbCholesky(x, mean, factor *ops.Expr) *ops.Expr {
	return fromFactor("NormalLogProbCholesky", "factor", mean, factor).logProb(x)
}

// NormalKL returns the Kullback–Leibler divergence KL(P ‖ Q) of two multivariate normals:
//
//	½·(tr(Σq⁻¹Σp) + (μp − μq)ᵀΣq⁻¹(μp − μq) − n + log det Σq − log det Σp)
//
// Means (..., n) and covariances (..., n, n) give (...). Only lower triangles are read.
func NormalKL(meanP, covP, meanQ, covQ *ops.Expr) *ops.Expr {
	return fromCov("NormalKL", "covP", meanP, covP).divergence(fromCov("NormalKL", "covQ", meanQ, covQ))
}

// NormalKLCholesky is [NormalKL] for covariances given by their lower Cholesky factors.
func NormalKLCholesky(meanP, factorP, meanQ, factorQ *ops.Expr) *ops.Expr {
	return fromFactor("NormalKLCholesky", "factorP", meanP, factorP).divergence(fromFactor("NormalKLCholesky", "factorQ", meanQ, factorQ))
}

// NormalSample returns μ + L·noise, where Σ = L·Lᵀ. If noise is standard normal, as
// the caller draws it, that is a sample through which gradients reach mean and cov.
//
// Shapes (..., n), (..., n) and (..., n, n) give (..., n). Only cov's lower triangle is read.
func NormalSample(noise, mean, cov *ops.Expr) *ops.Expr {
	return fromCov("NormalSample", "cov", mean, cov).sample(noise)
}

// NormalSampleCholesky is [NormalSample] with L given as factor's lower triangle.
func NormalSampleCholesky(noise, mean, factor *ops.Expr) *ops.Expr {
	return fromFactor("NormalSampleCholesky", "factor", mean, factor).sample(noise)
}

// A normal has n dimensions and covariance L·Lᵀ, where L is factor's lower triangle.
type normal struct {
	mean, factor *ops.Expr
	n            int
	model, name  string // are the call and its operand, for errors
}

func fromCov(model, name string, mean, cov *ops.Expr) normal {
	p := fromFactor(model, name, mean, cov)
	p.factor = factorOf(model, cov, func(batch []int, pivot int) string {
		return fmt.Sprintf("%s is not positive definite at pivot %d; add a small multiple of the identity", indexed(name, batch), pivot)
	})
	return p
}

func fromFactor(model, name string, mean, factor *ops.Expr) normal {
	checkReal(mean, factor)
	if factor.Rank() < 2 || factor.Dim(-2) != factor.Dim(-1) {
		ops.Failf("need a square matrix or a stack of them, (..., n, n); got shape %v", factor)
	}
	n := factor.Dim(-1)
	vectors("the mean", mean, n)
	return normal{mean, factor, n, model, name}
}

// whiten returns L⁻¹·B, where kind says whether b holds vectors or matrices.
func (p normal) whiten(b *ops.Expr, kind ops.Option) *ops.Expr {
	return ops.Explain(p.model, func(batch []int, pivot int) string {
		return fmt.Sprintf("element %d of the diagonal of %s is 0 or not finite", pivot, indexed(p.name, batch))
	}, func() *ops.Expr { return trsm.Solve(p.factor, b, kind) })
}

// distance returns (x − μ)ᵀΣ⁻¹(x − μ).
func (p normal) distance(x *ops.Expr) *ops.Expr {
	return ops.Sum(square(p.whiten(ops.Sub(x, p.mean), ops.Vector)), -1)
}

func (p normal) logProb(x *ops.Expr) *ops.Expr {
	checkReal(x, p.mean)
	vectors("x", x, p.n)
	deviance := ops.Shift(ops.Add(p.distance(x), cholesky.LogDet(p.factor)), float64(p.n)*math.Log(2*math.Pi))
	return ops.Scale(deviance, -0.5)
}

// divergence adds up terms of which none is negative, so that nothing cancels when P is near Q.
// With M = Lq⁻¹·Lp, they are Mᵢⱼ² below the diagonal and m² − 1 − log m² on it.
func (p normal) divergence(q normal) *ops.Expr {
	checkReal(p.mean, q.mean)
	if p.n != q.n {
		ops.Failf("the two normals must have one dimension; got %d and %d", p.n, q.n)
	}
	below := ops.Tril(q.whiten(ops.Tril(p.factor, 0), ops.Matrix), -1)
	dp, dq := ops.Abs(ops.Diagonal(p.factor)), ops.Abs(ops.Diagonal(q.factor))
	m := ops.Div(dp, dq)
	log := ops.Where(ops.Less(m, constant(m, m.Type().Epsilon())), ops.Sub(ops.Log(dp), ops.Log(dq)), ops.Log(m)) // m may have underflowed.
	on := ops.Sub(ops.Mul(ops.Shift(m, -1), ops.Shift(m, 1)), ops.Scale(log, 2))
	return ops.Scale(ops.Add(ops.Add(ops.Sum(square(below), -2, -1), ops.Sum(on, -1)), q.distance(p.mean)), 0.5)
}

func (p normal) sample(noise *ops.Expr) *ops.Expr {
	checkReal(noise, p.mean)
	vectors("the noise", noise, p.n)
	return ops.Add(p.mean, flat(ops.MatMul(ops.Tril(p.factor, 0), column(noise))))
}
