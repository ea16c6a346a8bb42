package graphs

import (
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// NormalLogProb returns the log density at x of a multivariate normal:
//
//	−½·(x − μ)ᵀΣ⁻¹(x − μ) − ½·log det Σ − ½·n·log 2π
//
// Shapes (..., n), (..., n) and (..., n, n) give (...). Only cov's lower triangle is read.
func NormalLogProb(x, mean, cov *G.Node) (*G.Node, error) {
	return build("NormalLogProb", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[1], cholesky.Factor(in[2])).logProb(in[0])
	}, x, mean, cov)
}

// NormalLogProbCholesky is [NormalLogProb] for Σ = L·Lᵀ, where L is factor's lower triangle.
func NormalLogProbCholesky(x, mean, factor *G.Node) (*G.Node, error) {
	return build("NormalLogProbCholesky", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[1], in[2]).logProb(in[0])
	}, x, mean, factor)
}

// NormalKL returns the Kullback–Leibler divergence KL(P ‖ Q) of two multivariate normals:
//
//	½·(tr(Σq⁻¹Σp) + (μp − μq)ᵀΣq⁻¹(μp − μq) − n + log det Σq − log det Σp)
//
// Means (..., n) and covariances (..., n, n) give (...). Only lower triangles are read.
func NormalKL(meanP, covP, meanQ, covQ *G.Node) (*G.Node, error) {
	return build("NormalKL", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[0], cholesky.Factor(in[1])).divergence(newNormal(in[2], cholesky.Factor(in[3])))
	}, meanP, covP, meanQ, covQ)
}

// NormalKLCholesky is [NormalKL] for covariances given by their lower Cholesky factors.
func NormalKLCholesky(meanP, factorP, meanQ, factorQ *G.Node) (*G.Node, error) {
	return build("NormalKLCholesky", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[0], in[1]).divergence(newNormal(in[2], in[3]))
	}, meanP, factorP, meanQ, factorQ)
}

// NormalSample returns μ + L·noise, where Σ = L·Lᵀ. If noise is standard normal, as
// the caller draws it, that is a sample through which gradients reach mean and cov.
//
// Shapes (..., n), (..., n) and (..., n, n) give (..., n). Only cov's lower triangle is read.
func NormalSample(noise, mean, cov *G.Node) (*G.Node, error) {
	return build("NormalSample", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[1], cholesky.Factor(in[2])).sample(in[0])
	}, noise, mean, cov)
}

// NormalSampleCholesky is [NormalSample] with L given as factor's lower triangle.
func NormalSampleCholesky(noise, mean, factor *G.Node) (*G.Node, error) {
	return build("NormalSampleCholesky", func(in []*ops.Expr) *ops.Expr {
		return newNormal(in[1], in[2]).sample(in[0])
	}, noise, mean, factor)
}

// A normal has n dimensions and covariance L·Lᵀ, where L is factor's lower triangle.
type normal struct {
	mean, factor *ops.Expr
	n            int
}

func newNormal(mean, factor *ops.Expr) normal {
	if factor.Rank() < 2 || factor.Dim(-2) != factor.Dim(-1) {
		ops.Failf("need a square matrix or a stack of them, (..., n, n); got shape %v", factor)
	}
	n := factor.Dim(-1)
	vectors("the mean", mean, n)
	return normal{mean, factor, n}
}

// distance returns (x − μ)ᵀΣ⁻¹(x − μ).
func (p normal) distance(x *ops.Expr) *ops.Expr {
	return ops.Sum(square(trsm.Solve(p.factor, ops.Sub(x, p.mean), ops.Vector)), -1)
}

func (p normal) logProb(x *ops.Expr) *ops.Expr {
	vectors("x", x, p.n)
	deviance := ops.Shift(ops.Add(p.distance(x), cholesky.LogDet(p.factor)), float64(p.n)*math.Log(2*math.Pi))
	return ops.Scale(deviance, -0.5)
}

// divergence adds up terms that are none of them negative, so that nothing cancels when P is near Q.
// With M = Lq⁻¹·Lp, they are Mᵢⱼ² below the diagonal and m² − 1 − log m² on it.
func (p normal) divergence(q normal) *ops.Expr {
	if p.n != q.n {
		ops.Failf("the two normals must have one dimension; got %d and %d", p.n, q.n)
	}
	below := ops.Tril(trsm.Solve(q.factor, ops.Tril(p.factor, 0), ops.Matrix), -1)
	dp, dq := ops.Abs(ops.Diagonal(p.factor)), ops.Abs(ops.Diagonal(q.factor))
	m := ops.Div(dp, dq)
	log := ops.Where(ops.Less(m, constant(m, m.Type().Epsilon())), ops.Sub(ops.Log(dp), ops.Log(dq)), ops.Log(m)) // m may have underflowed.
	on := ops.Sub(ops.Mul(ops.Shift(m, -1), ops.Shift(m, 1)), ops.Scale(log, 2))
	return ops.Scale(ops.Add(ops.Add(ops.Sum(square(below), -2, -1), ops.Sum(on, -1)), q.distance(p.mean)), 0.5)
}

func (p normal) sample(noise *ops.Expr) *ops.Expr {
	vectors("the noise", noise, p.n)
	return ops.Add(p.mean, flat(ops.MatMul(ops.Tril(p.factor, 0), column(noise))))
}
