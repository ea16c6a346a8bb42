package main

import "github.com/backsolve/backsolve/graphs"

// co2 is the model of Rasmussen and Williams, Gaussian Processes for Machine Learning,
// §5.4.3, from round numbers. Amplitudes are in parts per million and lengths in years.
var co2 = gaussianProcess(1, func(g *graph, _ data) graphs.GP {
	// A smooth rise.
	trend := graphs.RBF(g.positive("trend length", 50)).Scaled(g.positive("trend amplitude", 50))

	// A yearly cycle whose shape drifts.
	season := graphs.Periodic(g.positive("season smoothness", 1), g.constant(1)).
		Times(graphs.RBF(g.positive("season decay", 100))).
		Scaled(g.positive("season amplitude", 2))

	// Irregularities on many scales.
	medium := graphs.RationalQuadratic(g.positive("medium-term length", 1), g.positive("medium-term shape", 1)).
		Scaled(g.positive("medium-term amplitude", 1))

	// Weather, which lasts a few weeks.
	short := graphs.RBF(g.positive("short-term length", 0.1)).Scaled(g.positive("short-term amplitude", 0.1))

	return graphs.GP{Kernel: trend.Plus(season).Plus(medium).Plus(short), Noise: g.positive("noise", 0.1)}
})
