package main

import (
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

// ols is ordinary least squares with an intercept. It has nothing to train.
var ols = model{
	name: "ordinary least squares",
	predict: func(g *graph, d data, at *mat.Dense) (mean, variance *G.Node) {
		mean, variance, noise := leastSquares(g, d, d.design(at))
		return mean, G.Must(backsolve.Add(variance, noise))
	},
	coefficients: func(g *graph, d data) (values, variances *G.Node) {
		values, variances, _ = leastSquares(g, d, d.terms())
		return values, variances
	},
	minRows: func(features int) int { return features + 2 },
}

// leastSquares estimates c·w for each row c of combinations, where w minimises ‖X·w − y‖.
// With X = Q·R and s² the variance of the noise, the estimate's variance is s²·‖c·R⁻¹‖².
func leastSquares(g *graph, d data, combinations *mat.Dense) (values, variances, noise *G.Node) {
	x, y, c := g.matrix("x", d.design(d.x)), g.vector("y", d.y), g.matrix("combinations", combinations)
	w := G.Must(backsolve.Lstsq(x, y, backsolve.Vector))

	residuals := G.Must(backsolve.Sub(y, G.Must(backsolve.MatMul(x, w))))
	freedom := g.constant(float64(d.rows() - len(d.features) - 1))
	noise = G.Must(backsolve.Div(sumOfSquares(residuals, 0), freedom))

	_, r, err := backsolve.QR(x) // shares Lstsq's factorization
	scaled := G.Must(backsolve.TriangularSolve(G.Must(r, err), c, backsolve.Upper, backsolve.Right, backsolve.Matrix))
	return G.Must(backsolve.MatMul(c, w)), G.Must(backsolve.Mul(noise, sumOfSquares(scaled, 1))), noise
}

func sumOfSquares(x *G.Node, axis int) *G.Node {
	return G.Must(backsolve.Sum(G.Must(backsolve.Abs2(x)), axis))
}
