package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/saved"
)

// ridge is linear regression with a penalty on the standardised slopes, learned by
// minimising the leave-one-out error. Its logarithm is the loss, to be free of units.
var ridge = model{
	name: "ridge regression",
	loss: func(g *graph, d data) *G.Node {
		return G.Must(backsolve.Log(G.Must(graphs.RidgeLeaveOneOut(ridgeInputs(g, d)))))
	},
	keep: func(g *graph, d data) (saved.Predictor, error) {
		x, y, penalty := ridgeInputs(g, d)
		_, s, vh, err := backsolve.SVD(x)
		if err != nil {
			return saved.Predictor{}, err
		}
		values, err := g.evaluate(G.Must(graphs.Ridge(x, y, penalty)), G.Must(graphs.RidgeLeaveOneOut(x, y, penalty)), penalty, s, vh)
		if err != nil {
			return saved.Predictor{}, err
		}
		f := &saved.Linear{Scales: d.xSpread, Weights: values[0]}
		widen(f, d.rows(), values[1][0], values[2][1], values[3], values[4])
		return saved.Predictor{Linear: f}, nil
	},
	coefficients: func(g *graph, d data) (values, variances *G.Node) {
		return G.Must(backsolve.MatMul(g.matrix("terms", d.terms()), G.Must(graphs.Ridge(ridgeInputs(g, d))))), nil
	},
	score:      func(loss float64) float64 { return math.Exp(loss / 2) },
	scoreName:  "leave-one-out RMS error",
	minRows:    func(int) int { return 5 },
	inputBytes: 125,
}

// widen gives a new observation the variance σ²·(1 + cᵀ(XᵀX + λ·I)⁻¹c), from X = U·diag(s)·Vᵀ. A penalty
// above 1 counts as 1, since shrinking a slope does not make it known. Then σ² is set so that the
// variance of a row left out, σ²/(1 − h) at the mean leverage h, is the leave-one-out error.
func widen(f *saved.Linear, rows int, leftOut, penalty float64, s, vt []float64) {
	penalty = min(penalty, 1)
	freedom := float64(rows - len(s)) // rows·(1 − h), without cancellation
	for _, value := range s {
		freedom += penalty / (value*value + penalty)
	}
	f.Variance, f.Freedom = leftOut*freedom/float64(rows), rows-1
	f.Root = slices.Collect(slices.Chunk(vt, len(f.Weights)))
	for i, row := range f.Root {
		floats.Scale(math.Sqrt(f.Variance/(s[i]*s[i]+penalty)), row)
	}
	if len(s) < len(f.Weights) {
		f.Beyond = f.Variance / penalty
	}
}

func ridgeInputs(g *graph, d data) (x, y, penalty *G.Node) {
	slopes := append([]float64{0}, slices.Repeat([]float64{1}, len(d.inputs))...) // the intercept goes free
	penalty = G.Must(backsolve.Mul(g.positive("penalty", 1), g.vector("slopes", slopes)))
	return g.matrix("x", d.design(d.x)), g.vector("y", d.y), penalty
}
