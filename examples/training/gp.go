package main

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/saved"
)

// gp suits most tables: a Matérn kernel with a length scale for each feature. A
// feature that does not matter ends with a length far beyond its spread.
var gp = gaussianProcess(2, func(g *graph, d data) graphs.GP {
	return tablePrior(g, d, func(lengths *G.Node) graphs.Kernel { return graphs.Matern(2.5, lengths) })
})

const lengthsName = "length of "

// tablePrior has two starts. The likelihood often has two peaks, one that calls fine
// structure noise and one that follows it, so training starts once near each.
func tablePrior(g *graph, d data, kernel func(lengths *G.Node) graphs.Kernel) graphs.GP {
	lengths, noise := d.xSpread, d.ySpread/4
	if g.attempt > 0 {
		lengths, noise = d.reach(), d.ySpread/50
	}
	return graphs.GP{
		Kernel: kernel(g.positives(lengthsName, d.inputs, lengths)).Scaled(g.positive("amplitude", d.ySpread)),
		Noise:  g.positive("noise", noise),
	}
}

// gaussianProcess trains a prior's parameters by maximising the marginal likelihood.
func gaussianProcess(attempts int, prior func(*graph, data) graphs.GP) model {
	return model{
		name: "an exact Gaussian process",
		loss: func(g *graph, d data) *G.Node {
			likelihood := G.Must(prior(g, d).LogLikelihood(g.matrix("x", d.x), g.vector("y", d.y)))
			return G.Must(backsolve.Neg(likelihood))
		},
		keep: func(g *graph, d data) (saved.Predictor, error) {
			posterior, err := prior(g, d).Posterior(g.matrix("x", d.x), g.vector("y", d.y))
			return saved.Predictor{Posterior: posterior}, err
		},
		attempts:   attempts,
		forecasts:  true,
		score:      func(loss float64) float64 { return -loss },
		scoreName:  "log marginal likelihood",
		minRows:    func(int) int { return 5 },
		inputBytes: 36,
		pairBytes:  func(int) int { return 120 },
	}
}
