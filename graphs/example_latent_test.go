package graphs_test

import (
	"context"
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

// Each of five plants has its own height and rate of growth. In R this is lmer(height ~ week + (week | plant)).
func ExampleLinearMixed() {
	height := []float64{9.8, 12.4, 13.7, 16.2, 12.1, 15.3, 17.8, 21.4, 8.3, 9.1, 10.9, 11.6, 11.9, 13.2, 15.5, 16.8, 9.0, 11.9, 14.1, 17.2}
	var ones, week []float64
	var plant []rune
	for row := range height {
		ones, week, plant = append(ones, 1), append(week, float64(row%4)), append(plant, 'A'+rune(row/4))
	}
	g := G.NewGraph()

	model, err := graphs.NewLinearMixed(height, [][]float64{ones, week}, graphs.Group{Levels: graphs.Levels(plant), Slopes: [][]float64{week}})
	if err != nil {
		log.Fatal(err)
	}
	params := G.NewVector(g, G.Float64, G.WithShape(model.Params()), G.WithName("params"), G.WithInit(G.Zeroes()))
	reml, err := model.REML(params)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := fit.Minimize(context.Background(), reml.Loss, G.Nodes{params}, fit.Config{}); err != nil {
		log.Fatal(err)
	}

	fmt.Printf("criterion %.3f, noise %.3f\n", valueOf(reml.Criterion), valueOf(reml.Noise))
	fmt.Printf("coefficients %.3f ± %.3f\n", valueOf(reml.Coefficients), valueOf(reml.Errors))
	plants := reml.Groups[0]
	fmt.Printf("deviations %.3f, correlation %.3f\n", valueOf(plants.Deviations), valueOf(plants.Correlations)[1])
	// Output:
	// criterion [47.982], noise [0.328]
	// coefficients [10.218 2.128] ± [0.758 0.335]
	// deviations [1.672 0.734], correlation 0.497
}

// Seeds sprout with odds that depend on the treatment, and vary from tray to tray.
// In R this is glmer(cbind(sprouted, sown - sprouted) ~ treated + (1 | tray), family = binomial).
func ExampleMixed() {
	g := G.NewGraph()
	sprouted, sown := variable(g, []float64{4, 9, 11, 17, 2, 3, 8, 15, 13, 14, 5, 12}, 12), variable(g, []float64{20})
	x := variable(g, []float64{1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1}, 12, 2)
	tray := []int{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}

	model, err := graphs.NewMixed(graphs.Group{Levels: tray})
	if err != nil {
		log.Fatal(err)
	}
	params, beta := variable(g, make([]float64, model.Params()), model.Params()), variable(g, []float64{0, 0}, 2)
	laplace, err := model.Laplace(params, G.Must(backsolve.MatMul(x, beta)), graphs.Binomial(sprouted, sown))
	if err != nil {
		log.Fatal(err)
	}
	result, err := fit.Minimize(context.Background(), laplace.Loss, G.Nodes{params, beta}, fit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	errs, err := result.StandardErrors(beta)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Printf("log likelihood %.3f, coefficients %.3f ± %.3f\n", -result.Loss, valueOf(beta), errs)
	trays := laplace.Groups[0]
	fmt.Printf("deviation %.3f\nmodes %.2f\nvariances %.2f\n", valueOf(trays.Deviations), valueOf(trays.Modes), valueOf(trays.Variances))
	// Output:
	// log likelihood -29.831, coefficients [-0.717 1.093] ± [0.438 0.295]
	// deviation [0.938]
	// modes [-0.54 0.95 -1.52 0.44 0.84 -0.14]
	// variances [0.10 0.11 0.15 0.10 0.10 0.10]
}

// A smooth on four points in a row, of which the third has no observation, under three kinds of data.
func ExampleLatent() {
	g := G.NewGraph()
	seen, _ := sparse.NewPattern(3, 4, []int{0, 1, 2}, []int{0, 1, 3})
	chain, _ := sparse.NewPattern(4, 4, []int{0, 1, 2, 3, 1, 2, 3}, []int{0, 1, 2, 3, 0, 1, 2})
	model := graphs.Latent{
		Design:    graphs.Sparse{Pattern: seen, Values: variable(g, []float64{1, 1, 1}, 3)},
		Precision: graphs.Sparse{Pattern: chain, Values: variable(g, []float64{2, 3, 3, 2, -1.2, -1.2, -1.2}, 7)},
		Offset:    variable(g, []float64{0.5}),
	}
	y := variable(g, []float64{1, 1, 0}, 3)
	probit := func(eta *ops.Expr, in []*ops.Expr) *ops.Expr {
		return ops.LogNormalCDF(ops.Where(in[0], eta, ops.Neg(eta)))
	}
	for _, model.Density = range []graphs.Density{graphs.Poisson(y), graphs.Bernoulli(y), graphs.NewDensity(probit, y)} {
		laplace, err := model.Laplace()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3f, mode %.2f, variances %.2f\n", valueOf(laplace.LogLikelihood), valueOf(laplace.Mode), valueOf(laplace.Variances))
	}
	// Output:
	// [-4.004], mode [-0.31 -0.34 -0.40 -0.67], variances [0.36 0.32 0.47 0.44]
	// [-1.951], mode [0.28 0.21 -0.04 -0.30], variances [0.60 0.51 0.56 0.60]
	// [-1.947], mode [0.31 0.22 -0.10 -0.47], variances [0.52 0.44 0.51 0.48]
}
