package graphs_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
)

// ratings returns rows that fall at random in crossed groups of so many levels, with a feature, a normal target and its sign.
func ratings(rows int, levels []int) (x, y, yes []float64, groups []graphs.Group) {
	r := rand.New(rand.NewPCG(1, 2))
	for range rows {
		x = append(x, r.NormFloat64())
		y = append(y, 0.3*x[len(x)-1]+1.2*r.NormFloat64())
	}
	for i, count := range levels {
		effects, group := make([]float64, count), graphs.Group{Levels: make([]int, rows)}
		for level := range effects {
			effects[level] = []float64{0.3, 0.5, 0.1}[i] * r.NormFloat64()
		}
		for row := range y {
			group.Levels[row] = r.IntN(count)
			y[row] += effects[group.Levels[row]]
		}
		groups = append(groups, group)
	}
	for _, v := range y {
		yes = append(yes, map[bool]float64{true: 1}[v > 0])
	}
	return x, y, yes, groups
}

// BenchmarkMixed times all from the columns to the standard errors and each level's mode and variance.
func BenchmarkMixed(b *testing.B) {
	for _, c := range []struct {
		rows   int
		levels []int
	}{{73000, []int{3000, 1100, 14}}, {730000, []int{3000, 1100, 14}}, {73000, []int{3000, 110}}, {730000, []int{30000, 110}}} {
		x, y, yes, groups := ratings(c.rows, c.levels)
		b.Run(fmt.Sprint("REML/", c.rows, "/", c.levels), func(b *testing.B) {
			for b.Loop() {
				model := must(graphs.NewLinearMixed(y, [][]float64{ones(c.rows), x}, groups...))
				params := zeros(G.NewGraph(), model.Params())
				at := must(model.REML(params))
				result := must(fit.Minimize(b.Context(), at.Loss, G.Nodes{params}, fit.Config{}))
				figuresOf(map[string]*G.Node{"errors": at.Errors}, at.Groups)
				b.ReportMetric(float64(result.Evaluations), "evaluations")
			}
		})
		b.Run(fmt.Sprint("Bernoulli/", c.rows, "/", c.levels), func(b *testing.B) {
			for b.Loop() {
				g, model := G.NewGraph(), must(graphs.NewMixed(groups...))
				params, beta := zeros(g, model.Params()), zeros(g, 2)
				offset := G.Must(backsolve.MatMul(beta, variable(g, append(ones(c.rows), x...), 2, c.rows)))
				at := must(model.Laplace(params, offset, graphs.Bernoulli(variable(g, yes, c.rows))))
				result := must(fit.Minimize(b.Context(), at.Loss, G.Nodes{params, beta}, fit.Config{}))
				must(result.StandardErrors(beta))
				figuresOf(map[string]*G.Node{}, at.Groups)
				b.ReportMetric(float64(result.Evaluations), "evaluations")
			}
		})
	}
}
