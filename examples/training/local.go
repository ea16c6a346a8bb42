package main

import (
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/saved"
)

// local fits a plane around each point, to the rows near it. How near, in each
// feature, is learned by minimising the logarithm of the leave-one-out error.
var local = model{
	name: "local linear regression",
	loss: func(g *graph, d data) *G.Node {
		return G.Must(backsolve.Log(G.Must(graphs.LocalLinearLeaveOneOut(localInputs(g, d)))))
	},
	keep: func(g *graph, d data) (saved.Predictor, error) {
		x, y, bandwidth := localInputs(g, d)
		values, err := g.evaluate(bandwidth, G.Must(graphs.LocalLinearLeaveOneOut(x, y, bandwidth)))
		if err != nil {
			return saved.Predictor{}, err
		}
		return saved.Predictor{Local: &saved.Local{Inputs: rowsOf(d.x), Targets: d.y, Bandwidths: values[0], Variance: values[1][0]}}, nil
	},
	score:     func(loss float64) float64 { return math.Exp(loss / 2) },
	scoreName: "leave-one-out RMS error",
	minRows:   func(features int) int { return 2*features + 4 },
	pairBytes: func(features int) int { return 100 * (features + 1) },
}

func localInputs(g *graph, d data) (x, y, bandwidth *G.Node) {
	return g.matrix("x", d.x), g.vector("y", d.y), g.positives("bandwidth of ", d.inputs, d.reach())
}
