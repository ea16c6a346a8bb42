package main

import (
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// gp suits most tables: a Matérn kernel with a length scale for each feature. A
// feature that does not matter ends with a length far beyond its spread.
//
// The likelihood often has two peaks, one that calls fine structure noise and one
// that follows it, so training starts once near each.
var gp = gaussianProcess(2, func(g *graph, d data) graphs.GP {
	lengths, noise := d.xSpread, d.ySpread/4
	if g.attempt > 0 {
		lengths, noise = d.reach(), d.ySpread/50
	}
	return graphs.GP{
		Kernel: graphs.Matern(2.5, g.positives("length of ", d.features, lengths)).Scaled(g.positive("amplitude", d.ySpread)),
		Noise:  g.positive("noise", noise),
	}
})

// gaussianProcess trains a prior's parameters by maximising the marginal likelihood.
func gaussianProcess(attempts int, prior func(*graph, data) graphs.GP) model {
	return model{
		name: "an exact Gaussian process",
		loss: func(g *graph, d data) *G.Node {
			likelihood := G.Must(prior(g, d).LogLikelihood(g.matrix("x", d.x), g.vector("y", d.y)))
			return G.Must(backsolve.Neg(likelihood))
		},
		predict: func(g *graph, d data, at *mat.Dense) (mean, variance *G.Node) {
			process := prior(g, d)
			mean, variance, err := process.Predict(g.matrix("x", d.x), g.vector("y", d.y), g.matrix("at", at))
			return G.Must(mean, err), G.Must(backsolve.Add(variance, G.Must(backsolve.Abs2(process.Noise))))
		},
		attempts:  attempts,
		forecasts: true,
		score:     func(loss float64) float64 { return -loss },
		scoreName: "log marginal likelihood",
		minRows:   func(int) int { return 5 },
		pairBytes: func(int) int { return 120 },
	}
}
