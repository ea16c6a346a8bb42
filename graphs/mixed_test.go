package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/graphs/formulas"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// outputsOf returns the elements of some nodes, from one machine.
func outputsOf(nodes ...*G.Node) (values [][]float64) {
	vm := must(backsolve.NewMachine(nodes[0].Graph(), backsolve.MachineConfig{Outputs: nodes}))
	must(0, vm.RunAll())
	for _, n := range nodes {
		if slices.Contains(n.Shape(), 0) { // An empty tensor's Data panics.
			values = append(values, nil)
			continue
		}
		values = append(values, slices.Clone(elements(n.Value())))
	}
	return values
}

func zeros(g *G.ExprGraph, count int) *G.Node { return variable(g, make([]float64, count), count) }

func ones(count int) []float64 { return slices.Repeat([]float64{1}, count) }

// figures holds numbers by name.
type figures map[string][]float64

// lme4 returns the columns that testdata/lme4.R makes up, and its figures for each model.
func lme4() (data figures, fits map[string]figures) {
	lines := func(name string) []string {
		return strings.Split(strings.TrimSpace(string(must(os.ReadFile(name)))), "\n")
	}
	data, fits = figures{}, map[string]figures{}
	table := lines("testdata/lme4.csv")
	for _, line := range table[1:] {
		cells := strings.Split(strings.TrimSpace(line), ",")
		for j, name := range strings.Split(strings.TrimSpace(table[0]), ",") {
			data[name] = append(data[name], must(strconv.ParseFloat(cells[j], 64)))
		}
	}
	for _, line := range lines("testdata/lme4.txt") {
		words := strings.Fields(line)
		if fits[words[0]] == nil {
			fits[words[0]] = figures{}
		}
		for _, word := range words[2:] {
			fits[words[0]][words[1]] = append(fits[words[0]][words[1]], must(strconv.ParseFloat(word, 64)))
		}
	}
	return data, fits
}

func (f figures) group(name string, slopes ...[]float64) graphs.Group {
	group := graphs.Group{Slopes: slopes}
	for _, level := range f[name] {
		group.Levels = append(group.Levels, int(level))
	}
	return group
}

// everything is crossed and nested, with a correlated slope.
func (f figures) everything() []graphs.Group {
	return []graphs.Group{f.group("school"), {Levels: graphs.Levels(f["school"], f["class"])}, f.group("rater", f["x"])}
}

// figuresOf computes the given nodes, and those of some groups.
func figuresOf(named map[string]*G.Node, groups []graphs.Effects) figures {
	for i, e := range groups {
		for name, node := range map[string]*G.Node{"deviations": e.Deviations, "correlations": e.Correlations, "modes": e.Modes, "variances": e.Variances} {
			named[fmt.Sprint(name, i+1)] = node
		}
	}
	var names []string
	var nodes G.Nodes
	for name, node := range named {
		names, nodes = append(names, name), append(nodes, node)
	}
	f := figures{}
	for i, values := range outputsOf(nodes...) {
		f[names[i]] = values
	}
	return f
}

// agree allows each of want's figures an error relative to 1, or to its own size if that is larger.
func (f figures) agree(t *testing.T, name string, want figures, tolerance float64) {
	t.Helper()
	for what, values := range want {
		if !floats.EqualApprox(f[what], values, tolerance) {
			t.Errorf("%s, %s: got %v, want %v", name, what, f[what], values)
		}
	}
}

type criterion = func(*graphs.LinearMixed, *G.Node) (graphs.LinearMixedFit, error)

func fitLinear(t *testing.T, by criterion, y []float64, columns [][]float64, groups ...graphs.Group) (figures, error) {
	model := must(graphs.NewLinearMixed(y, columns, groups...))
	params := zeros(G.NewGraph(), model.Params())
	at := must(by(model, params))
	if _, err := fit.Minimize(t.Context(), at.Loss, G.Nodes{params}, fit.Config{}); err != nil {
		return nil, err
	}
	f := figuresOf(map[string]*G.Node{"likelihood": at.Criterion, "coefficients": at.Coefficients, "errors": at.Errors, "covariance": at.Covariance, "noise": at.Noise}, at.Groups)
	f["likelihood"][0] /= -2
	return f, nil
}

var reml, ml criterion = (*graphs.LinearMixed).REML, (*graphs.LinearMixed).ML

func TestLinearMixedAgreesWithLmer(t *testing.T) {
	data, fits := lme4()
	slope := data.group("rater", data["x"])
	slope.NoIntercept = true
	for name, c := range map[string]struct {
		by     criterion
		groups []graphs.Group
	}{
		"reml":         {reml, data.everything()},
		"ml":           {ml, data.everything()},
		"uncorrelated": {reml, []graphs.Group{data.group("rater"), slope}},
		"zero":         {reml, []graphs.Group{data.group("school"), data.group("batch")}},
	} {
		got := must(fitLinear(t, c.by, data["y"], [][]float64{ones(240), data["x"]}, c.groups...))
		got.agree(t, name, fits[name], 2e-6)
		expect(t, name, got["likelihood"], fits[name]["likelihood"], 1e-8)
		expect(t, name, []float64{math.Sqrt(got["covariance"][0]), math.Sqrt(got["covariance"][3])}, got["errors"], 1e-14)
	}
}

// The likelihood of glmer has noise near 10⁻⁸, so its estimates have about half its digits. See testdata/lme4.R for its standard errors.
func TestMixedAgreesWithGlmer(t *testing.T) {
	data, fits := lme4()
	for name, c := range map[string]struct {
		target  string
		density func(y *G.Node) graphs.Density
		groups  []graphs.Group
	}{
		"bernoulli": {"yes", graphs.Bernoulli, []graphs.Group{data.group("school"), data.group("rater")}},
		"poisson":   {"count", graphs.Poisson, data.everything()},
		"binomial": {"hits", func(y *G.Node) graphs.Density { return graphs.Binomial(y, variable(y.Graph(), []float64{3})) },
			[]graphs.Group{data.group("school"), data.group("batch")}},
	} {
		g, model := G.NewGraph(), must(graphs.NewMixed(c.groups...))
		params, beta := zeros(g, model.Params()), zeros(g, 2)
		offset := G.Must(backsolve.MatMul(beta, variable(g, append(ones(240), data["x"]...), 2, 240)))
		at := must(model.Laplace(params, offset, c.density(variable(g, data[c.target], 240))))
		result := must(fit.Minimize(t.Context(), at.Loss, G.Nodes{params, beta}, fit.Config{}))
		got := figuresOf(map[string]*G.Node{"likelihood": at.LogLikelihood, "coefficients": beta}, at.Groups)
		expect(t, name, got["likelihood"], fits[name]["likelihood"], 1e-8)
		got["smooth"] = must(result.StandardErrors(beta))
		expect(t, name, got["smooth"], fits[name]["smooth"], 1e-5)
		expect(t, name, got["smooth"], fits[name]["errors"], 1e-2)
		delete(fits[name], "errors")
		got.agree(t, name, fits[name], 1e-4)
	}
}

// In a balanced design with one factor, REML is the analysis of variance, cut off at 0. The loss is level
// at a variance of 0, so this shows that no fit stops there in error, or is lost at a large variance.
func TestOneFactorIsAnAnalysisOfVariance(t *testing.T) {
	const levels, each = 7, 5
	r := rand.New(rand.NewPCG(1, 2))
	noise, effects, group := make([]float64, levels*each), make([]float64, levels), graphs.Group{}
	for level := range effects {
		own := noise[level*each:][:each]
		for i := range own {
			own[i], group.Levels = r.NormFloat64(), append(group.Levels, level)
		}
		floats.AddConst(-stat.Mean(own, nil), own)
		effects[level] = r.NormFloat64()
	}
	within := floats.Dot(noise, noise) / (levels * (each - 1))
	for _, ratio := range []float64{0, 0.5, 0.99, 1.01, 1.1, 3, 100, 1e4, 1e8, 1e14} { // of the mean squares
		y := slices.Clone(noise)
		for i := range y {
			y[i] += 100 + effects[i/each]*math.Sqrt(ratio*within/each/stat.Variance(effects, nil))
		}
		got, err := fitLinear(t, reml, y, [][]float64{ones(len(y))}, group)
		if ratio > 1e12 {
			if err == nil || !strings.Contains(err.Error(), "the noise is lost in rounding") {
				t.Errorf("ratio %g: got %v and error %v", ratio, got, err)
			}
			continue
		}
		want := figures{"deviations1": {math.Sqrt(max(ratio-1, 0) * within / each)}, "noise": {math.Sqrt(within)}}
		if ratio < 1 {
			want["noise"][0] = stat.StdDev(y, nil)
		}
		must(got, err).agree(t, fmt.Sprint("ratio ", ratio), want, max(1e-5, 1e-11*ratio))
	}
}

// A group that explains nothing has a deviation of 0, and leaves the standard errors of a plain regression.
func TestAVarianceOfZeroHasStandardErrors(t *testing.T) {
	g, model := G.NewGraph(), must(graphs.NewMixed(graphs.Group{Levels: []int{0, 0, 1, 1, 2, 2}}))
	params, mean := zeros(g, 1), variable(g, []float64{0})
	at := must(model.Laplace(params, mean, graphs.Poisson(variable(g, []float64{3, 5, 4, 4, 6, 2}, 6))))
	result := must(fit.Minimize(t.Context(), at.Loss, G.Nodes{params, mean}, fit.Config{}))
	got := figuresOf(map[string]*G.Node{"mean": mean}, at.Groups)
	got["error"] = must(result.StandardErrors(mean))
	got.agree(t, "Poisson", figures{"mean": {math.Log(4)}, "error": {1 / math.Sqrt(24)}, "deviations1": {0}, "modes1": {0, 0, 0}, "variances1": {0, 0, 0}}, 1e-6)
}

func TestUnitsAndOriginsDoNotMatter(t *testing.T) {
	data, fits := lme4()
	x, y := slices.Clone(data["x"]), slices.Clone(data["y"])
	for i := range x {
		x[i], y[i] = 1e-30*(x[i]+1e6), 1e40*(y[i]+1e7)
	}
	data["x"] = x
	got, want := must(fitLinear(t, ml, y, [][]float64{ones(240), x}, data.everything()...)), fits["ml"]
	expect(t, "likelihood", []float64{got["likelihood"][0] + 240*math.Log(1e40)}, want["likelihood"], 1e-8)
	for _, what := range []string{"coefficients", "errors", "deviations3"} {
		expect(t, what, []float64{got[what][1] / 1e70}, want[what][1:], 1e-5)
	}
}

// A level without rows has the distribution of the population, and changes nothing else.
func TestALevelMayHaveNoRows(t *testing.T) {
	data, fits := lme4()
	groups := data.everything()
	for i := range groups[2].Levels {
		groups[2].Levels[i]++
	}
	got, want := must(fitLinear(t, reml, data["y"], [][]float64{ones(240), data["x"]}, groups...)), fits["reml"]
	deviations := want["deviations3"]
	want["modes3"] = slices.Insert(want["modes3"], 0, 0, 0)
	want["variances3"] = slices.Insert(want["variances3"], 0, deviations[0]*deviations[0], deviations[1]*deviations[1])
	got.agree(t, "reml", want, 2e-6)
}

// Without columns, the levels' means have the variance of the effects, plus that of the noise over the rows to a level.
func TestLinearMixedNeedsNoColumns(t *testing.T) {
	got := must(fitLinear(t, reml, []float64{2, 4, -6, -4, 0, 2}, nil, graphs.Group{Levels: []int{0, 0, 1, 1, 2, 2}}))
	got.agree(t, "no columns", figures{"noise": {math.Sqrt2}, "deviations1": {math.Sqrt(35.0/3 - 1)}, "coefficients": {}}, 1e-6)
}

func TestMixedModelsRefuseTheirData(t *testing.T) {
	y, x, pairs := []float64{1, 3, 2, 7, 4, 4}, []float64{1, 2, 4, 3, 6, 5}, []int{0, 0, 1, 1, 2, 2}
	by := func(levels []int, slopes ...[]float64) []graphs.Group {
		return []graphs.Group{{Levels: levels, Slopes: slopes}}
	}
	for _, c := range []struct {
		want    string
		columns [][]float64
		groups  []graphs.Group
	}{
		{"need at least one group", nil, nil},
		{"group 0: it has no rows, or its columns of labels differ in length", nil, by(graphs.Levels(pairs, pairs[1:]))},
		{"group 1: it has 5 rows, and the first group has 6", nil, append(by(pairs), by(pairs[1:])...)},
		{"go from -1 to 2; number them with Levels", nil, by([]int{-1, 0, 1, 1, 2, 2})},
		{"go from 0 to 1000000000000; number them", nil, by([]int{0, 0, 1, 1, 1e12, 1e12})},
		{`group "shop": all rows have one level`, nil, []graphs.Group{{Name: "shop", Levels: make([]int, 6)}}},
		{"it has neither an intercept nor a slope", nil, []graphs.Group{{Levels: pairs, NoIntercept: true}}},
		{"group 1: it splits the rows just as group 0 does", nil, append(by(pairs), by([]int{2, 2, 0, 0, 5, 5})...)},
		{"group 1: it splits the rows just as group 0 does", nil, slices.Repeat([]graphs.Group{{Levels: pairs, Slopes: [][]float64{x}, NoIntercept: true}}, 2)},
		{"group 0: slope 0 must have a value for each of the 6 rows; got 5", nil, by(pairs, x[1:])},
		{"group 0: slope 1 is a combination of the columns before it", nil, by(pairs, x, ones(6))},
		{"its 6 effects cannot be told from the noise in 6 rows", nil, by(pairs, x)},
		{"the columns fit each of its levels already", [][]float64{ones(6), {1, 1, 0, 0, 0, 0}, {0, 0, 1, 1, 0, 0}}, by(pairs)},
		{"y must have a value for each of the 5 rows; got 6", nil, by(pairs[1:])},
		{"column 1 is NaN in row 2", [][]float64{x, {1, 1, math.NaN(), 1, 1, 1}}, by(pairs)},
		{"column 0 is a combination", [][]float64{make([]float64, 6)}, by(pairs)},
		{"y is a combination", [][]float64{x, y}, by(pairs)},
	} {
		if _, err := graphs.NewLinearMixed(y, c.columns, c.groups...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want one that says %q", err, c.want)
		}
	}
	_, err := graphs.NewLinearMixed(y, [][]float64{ones(6), x, x}, by(pairs)...)
	if e, ok := errors.AsType[*formulas.CollinearError](err); !ok || e.Column != 2 {
		t.Errorf("got error %v", err)
	}
	params := zeros(G.NewGraph(), 2)
	for want, err := range map[string]error{
		"NewMixed: need at least one group":       errorOf(graphs.NewMixed()),
		"the parameters must have shape (..., 1)": errorOf(must(graphs.NewLinearMixed(y, nil, by(pairs)...)).REML(params)),
		"make one with NewLinearMixed":            errorOf(new(graphs.LinearMixed).ML(params)),
		"make one with NewMixed":                  errorOf((*graphs.Mixed)(nil).Laplace(params, params, graphs.Poisson(params))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
