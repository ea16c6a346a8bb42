package main

import (
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// ridge is linear regression with a penalty on the standardised slopes, learned by
// minimising the leave-one-out error. Its logarithm is the loss, to be free of units.
var ridge = model{
	name: "ridge regression",
	loss: func(g *graph, d data) *G.Node {
		return G.Must(backsolve.Log(G.Must(graphs.RidgeLeaveOneOut(ridgeInputs(g, d)))))
	},
	keep: func(g *graph, d data) (predictor, error) {
		x, y, penalty := ridgeInputs(g, d)
		values, err := g.evaluate(G.Must(graphs.Ridge(x, y, penalty)), G.Must(graphs.RidgeLeaveOneOut(x, y, penalty)))
		if err != nil {
			return nil, err
		}
		return &linearFit{Scales: d.xSpread, Weights: values[0], Variance: values[1][0]}, nil
	},
	coefficients: func(g *graph, d data) (values, variances *G.Node) {
		return G.Must(backsolve.MatMul(g.matrix("terms", d.terms()), G.Must(graphs.Ridge(ridgeInputs(g, d))))), nil
	},
	score:     func(loss float64) float64 { return math.Exp(loss / 2) },
	scoreName: "leave-one-out RMS error",
	minRows:   func(int) int { return 5 },
}

func ridgeInputs(g *graph, d data) (x, y, penalty *G.Node) {
	slopes := append([]float64{0}, slices.Repeat([]float64{1}, len(d.inputs))...) // the intercept goes free
	penalty = G.Must(backsolve.Mul(g.positive("penalty", 1), g.vector("slopes", slopes)))
	return g.matrix("x", d.design(d.x)), g.vector("y", d.y), penalty
}
