package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
)

// NormalLogProb returns the log density at x of a multivariate normal.
// Shapes (..., n), (..., n) and (..., n, n) give (...). Only cov's lower triangle is read.
func NormalLogProb(x, mean, cov *G.Node) (*G.Node, error) {
	return build3("NormalLogProb", formulas.NormalLogProb, x, mean, cov)
}

// NormalLogProbCholesky is [NormalLogProb] for the covariance L·Lᵀ, where L is factor's lower triangle.
func NormalLogProbCholesky(x, mean, factor *G.Node) (*G.Node, error) {
	return build3("NormalLogProbCholesky", formulas.NormalLogProbCholesky, x, mean, factor)
}

// NormalKL returns the Kullback–Leibler divergence KL(P ‖ Q) of two multivariate normals.
// Means (..., n) and covariances (..., n, n) give (...). Only lower triangles are read.
func NormalKL(meanP, covP, meanQ, covQ *G.Node) (*G.Node, error) {
	return build4("NormalKL", formulas.NormalKL, meanP, covP, meanQ, covQ)
}

// NormalKLCholesky is [NormalKL] for covariances given by their lower Cholesky factors.
func NormalKLCholesky(meanP, factorP, meanQ, factorQ *G.Node) (*G.Node, error) {
	return build4("NormalKLCholesky", formulas.NormalKLCholesky, meanP, factorP, meanQ, factorQ)
}

// NormalSample returns mean + L·noise, where cov = L·Lᵀ, which is a sample if noise is standard normal.
// Shapes (..., n), (..., n) and (..., n, n) give (..., n). Only cov's lower triangle is read.
func NormalSample(noise, mean, cov *G.Node) (*G.Node, error) {
	return build3("NormalSample", formulas.NormalSample, noise, mean, cov)
}

// NormalSampleCholesky is [NormalSample] with L given as factor's lower triangle.
func NormalSampleCholesky(noise, mean, factor *G.Node) (*G.Node, error) {
	return build3("NormalSampleCholesky", formulas.NormalSampleCholesky, noise, mean, factor)
}
