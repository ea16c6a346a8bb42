package graphs_test

import (
	"fmt"
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs"
)

// In a regression of sales on price, the intercept stays put and the slope drifts. Each time has its own row of regressors.
func ExampleStateSpace_movingCoefficients() {
	g := G.NewGraph()
	sales := variable(g, []float64{9, 7, 7.5, 4.1, 7.7, 1.1}, 6, 1)
	regressors := variable(g, []float64{1, 1, 1, 3, 1, 2, 1, 4, 1, 1.2, 1, 4.5, 1, 2}, 7, 1, 2) // The last row is for the forecast.
	model := graphs.StateSpace{
		Transition: variable(g, []float64{1, 0, 0, 1}, 2, 2), TransitionCov: variable(g, []float64{0, 0, 0, 0.05}, 2, 2),
		VaryingObservation: regressors, ObservationCov: variable(g, []float64{0.01}, 1, 1),
		Diffuse: 2,
	}
	mean, cov, err := model.Smooth(sales)
	coefficients, covs := valueOf(G.Must(mean, err)), valueOf(cov)
	for t := range 6 {
		fmt.Printf("%.1f %+.2f·price, ± %.2f\n", coefficients[2*t], coefficients[2*t+1], math.Sqrt(covs[4*t+3]))
	}
	mean, _, err = model.Forecast(sales, 1)
	fmt.Printf("next: %.1f\n", valueOf(G.Must(mean, err)))
	// Output:
	// 9.8 -0.87·price, ± 0.22
	// 9.8 -0.95·price, ± 0.08
	// 9.8 -1.18·price, ± 0.12
	// 9.8 -1.44·price, ± 0.06
	// 9.8 -1.77·price, ± 0.17
	// 9.8 -1.94·price, ± 0.06
	// next: [6.0]
}

// An AR(1) has one state, which is seen without noise. Its stationary variance is 1/(1 − 0.6²).
func ExampleStateSpace_stationary() {
	g := G.NewGraph()
	one := variable(g, []float64{1}, 1, 1)
	model := graphs.StateSpace{
		Transition: variable(g, []float64{0.6}, 1, 1), TransitionCov: one,
		Observation: one, ObservationCov: variable(g, []float64{0}, 1, 1),
		Stationary: true,
	}
	mean, cov, err := model.Filter(variable(g, []float64{math.NaN(), 2, math.NaN()}, 3, 1))
	fmt.Printf("%.2f %.4f\n", valueOf(G.Must(mean, err)), valueOf(cov))
	// Output: [0.00 2.00 1.20] [1.5625 0.0000 1.0000]
}
