package graphs_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/ops"
)

// Laplace's approximation is exact for normal data, so Mixed fits the same model with nothing profiled out.
func TestProfilingLeavesStandardErrorsAsTheyAre(t *testing.T) {
	data, _ := lme4()
	g, groups := G.NewGraph(), []graphs.Group{data.group("rater", data["x"])}
	errorsOf := func(result *fit.Result, beta, noise *G.Node, e graphs.Effects) []float64 {
		forecast := G.Must(backsolve.MatMul(variable(g, []float64{1, 2.5}, 1, 2), beta))
		all := G.Must(ops.Build("All", func(in exprs) *ops.Expr {
			for i, x := range in {
				in[i] = ops.Reshape(x, -1)
			}
			return ops.Concat(0, in...)
		}, beta, noise, forecast, e.Deviations, e.Correlations, e.Modes))
		cov := must(result.Covariance(all))
		return append(must(result.StandardErrors(all)), cov.At(0, 1), cov.At(2, 4))
	}

	params := zeros(g, 3)
	profile := must(must(graphs.NewLinearMixed(data["y"], [][]float64{ones(240), data["x"]}, groups...)).ML(params))
	got := errorsOf(must(fit.Minimize(t.Context(), profile.Loss, G.Nodes{params}, fit.Config{})), profile.Coefficients, profile.Noise, profile.Groups[0])

	all := G.Nodes{zeros(g, 3), zeros(g, 2), zeros(g, 1)}
	normal := graphs.NewDensity(func(eta *ops.Expr, in exprs) *ops.Expr {
		return ops.Sub(ops.Scale(ops.Abs2(ops.Div(ops.Sub(in[0], eta), ops.Exp(in[1]))), -0.5), in[1])
	}, variable(g, data["y"], 240), all[2])
	offset := G.Must(backsolve.MatMul(all[1], variable(g, slices.Concat(ones(240), data["x"]), 2, 240)))
	full := must(must(graphs.NewMixed(groups...)).Laplace(all[0], offset, normal))
	want := errorsOf(must(fit.Minimize(t.Context(), full.Loss, all, fit.Config{})), all[1], G.Must(backsolve.Exp(all[2])), full.Groups[0])
	expect(t, "standard errors", got, want, 1e-5)
}

// In a balanced design REML's variances are differences of mean squares, and one with d degrees of freedom has the variance 2·MS²/d.
// Each member of a batch has errors of its own.
func TestREMLHasTheErrorsOfMeanSquares(t *testing.T) {
	const within, between = 2.0, 2 * 52.0 / 3
	params := variable(G.NewGraph(), []float64{0, 1}, 2, 1)
	at := must(must(graphs.NewLinearMixed([]float64{2, 4, -6, -4, 0, 2}, [][]float64{ones(6)}, graphs.Group{Levels: []int{0, 0, 1, 1, 2, 2}})).REML(params))
	result := must(fit.Minimize(t.Context(), G.Must(backsolve.Sum(at.Loss)), G.Nodes{params}, fit.Config{}))
	for what, c := range map[string]struct {
		node *G.Node
		want float64
	}{
		"the mean":             {at.Coefficients, math.Sqrt(between / 6)},
		"the noise's variance": {G.Must(backsolve.Abs2(at.Noise)), math.Sqrt(2 * within * within / 3)},
		"the group's variance": {G.Must(backsolve.Abs2(at.Groups[0].Deviations)), math.Sqrt(2*between*between/2+2*within*within/3) / 2},
	} {
		cov := must(result.Covariance(c.node))
		expect(t, what, []float64{math.Sqrt(cov.At(0, 0)), math.Sqrt(cov.At(1, 1)), cov.At(0, 1)}, []float64{c.want, c.want, 0}, 1e-5)
	}
}

func TestStandardErrorsHaveTheUnitOfY(t *testing.T) {
	errorsIn := func(unit float64) []float64 {
		y := []float64{2, 4, -6, -4, 0, 2}
		floats.Scale(unit, y)
		params := zeros(G.NewGraph(), 1)
		at := must(must(graphs.NewLinearMixed(y, [][]float64{ones(6)}, graphs.Group{Levels: []int{0, 0, 1, 1, 2, 2}})).REML(params))
		errs := must(must(fit.Minimize(t.Context(), at.Loss, G.Nodes{params}, fit.Config{})).StandardErrors(at.Groups[0].Deviations))
		return []float64{errs[0] / unit}
	}
	for _, unit := range []float64{1e200, 1e-200} {
		expect(t, fmt.Sprint("in units of ", unit), errorsIn(unit), errorsIn(1), 1e-6)
	}
}
