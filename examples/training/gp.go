package main

import (
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// gp suits most tables: a Matérn kernel with a length scale for each feature. A
// feature that does not matter ends with a length far beyond its spread.
var gp = gaussianProcess(func(g *graph, d data) graphs.GP {
	return graphs.GP{
		Kernel: graphs.Matern(2.5, g.positives("length of ", d.features, d.xSpread)).Scaled(g.positive("amplitude", d.ySpread)),
		Noise:  g.positive("noise", d.ySpread/4),
	}
})

// gaussianProcess trains a prior's parameters by maximising the marginal likelihood.
func gaussianProcess(prior func(*graph, data) graphs.GP) model {
	return model{
		name: "an exact Gaussian process",
		loss: func(g *graph, d data) *G.Node {
			likelihood := G.Must(prior(g, d).LogLikelihood(g.matrix("x", d.x), g.vector("y", d.y)))
			return G.Must(backsolve.Neg(likelihood))
		},
		predict: func(g *graph, d data, at *mat.Dense) (mean, variance *G.Node) {
			process := prior(g, d)
			mean, variance, err := process.Predict(g.matrix("x", d.x), g.vector("y", d.y), g.matrix("at", at))
			noise := G.Must(backsolve.Mul(process.Noise, process.Noise))
			return G.Must(mean, err), G.Must(backsolve.Add(variance, noise))
		},
		score:     func(loss float64) float64 { return -loss },
		scoreName: "log marginal likelihood",
		minRows:   func(int) int { return 5 },
		pairBytes: func(int) int { return 80 },
	}
}
