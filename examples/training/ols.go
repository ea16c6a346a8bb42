package main

import (
	"slices"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/saved"
)

// ols is ordinary least squares with an intercept. It has nothing to train.
var ols = model{
	name: "ordinary least squares",
	keep: func(g *graph, d data) (saved.Predictor, error) {
		weights, r, noise := leastSquares(g, d)
		values, err := g.evaluate(weights, noise, spreadOf(r, noise, g.matrix("identity", identity(1+len(d.inputs)))))
		if err != nil {
			return saved.Predictor{}, err
		}
		root := mat.DenseCopyOf(mat.NewDense(len(values[0]), len(values[0]), values[2]).T())
		return saved.Predictor{Linear: &saved.Linear{Scales: d.xSpread, Weights: values[0], Variance: values[1][0], Root: rowsOf(root), Freedom: freedom(d)}}, nil
	},
	coefficients: func(g *graph, d data) (values, variances *G.Node) {
		weights, r, noise := leastSquares(g, d)
		terms := g.matrix("terms", d.terms())
		return G.Must(backsolve.MatMul(terms, weights)), sumOfSquares(spreadOf(r, noise, terms), 1)
	},
	minRows:    func(features int) int { return features + 2 },
	inputBytes: 55,
}

// leastSquares returns the w that minimises ‖X·w − y‖, the R of X = Q·R, and s², the variance of the noise.
func leastSquares(g *graph, d data) (w, r, noise *G.Node) {
	x, y := g.matrix("x", d.design(d.x)), g.vector("y", d.y)
	w = G.Must(backsolve.Lstsq(x, y, backsolve.Vector))
	residuals := G.Must(backsolve.Sub(y, G.Must(backsolve.MatMul(x, w))))
	_, r, err := backsolve.QR(x) // shares Lstsq's factorization
	return w, G.Must(r, err), G.Must(backsolve.Div(sumOfSquares(residuals, 0), g.constant(float64(freedom(d)))))
}

func freedom(d data) int { return d.rows() - len(d.inputs) - 1 }

// spreadOf returns s·c·R⁻¹ for each row c of combinations. Its squared norm is the variance of c·w.
func spreadOf(r, noise, combinations *G.Node) *G.Node {
	scaled := G.Must(backsolve.TriangularSolve(r, combinations, backsolve.Upper, backsolve.Right, backsolve.Matrix))
	return G.Must(backsolve.Mul(G.Must(backsolve.Sqrt(noise)), scaled))
}

func identity(n int) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
}

func sumOfSquares(x *G.Node, axis int) *G.Node {
	return G.Must(backsolve.Sum(G.Must(backsolve.Abs2(x)), axis))
}
