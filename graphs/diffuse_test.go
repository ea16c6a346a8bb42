package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
)

// A started series has a start for the states after the diffuse ones alone, or none if they are stationary.
// A matrix varies if its part is longer than one matrix.
type started struct {
	series
	diffuse int
}

// model returns the model on a new graph, with y and then the node of each part, or nil for one that is empty.
func (s started) model(typ backend.Type) (graphs.StateSpace, G.Nodes) {
	g, shapes, others := G.NewGraph(), s.shapes(), s.n-s.diffuse
	shapes[5], shapes[6] = []int{others}, []int{others, others}
	in, varying := make(G.Nodes, len(shapes)), make(G.Nodes, len(shapes))
	for i, shape := range shapes {
		if size := shape[0] * shape[len(shape)-1]; i < 5 && len(s.parts[i]) > size {
			varying[i] = typed(g, typ, s.parts[i], len(s.parts[i])/size, shape[0], shape[1])
		} else if s.parts[i] != nil {
			in[i] = typed(g, typ, s.parts[i], shape...)
		}
	}
	model := stateSpace(in)
	model.VaryingTransition, model.VaryingTransitionCov, model.VaryingObservation, model.VaryingObservationCov = varying[1], varying[2], varying[3], varying[4]
	model.Diffuse, model.Stationary = s.diffuse, others > 0 && s.parts[5] == nil
	for i, n := range varying {
		if n != nil {
			in[i] = n
		}
	}
	return model, in
}

// results returns the moments, in the order of momentNames, and then the log likelihood.
func results(model graphs.StateSpace, y *G.Node) (all G.Nodes) {
	add := func(mean, cov *G.Node, err error) { all = append(all, G.Must(mean, err), cov) }
	add(model.Filter(y))
	add(model.Smooth(y))
	add(model.Forecast(y, ahead))
	return append(all, G.Must(model.LogLikelihood(y)))
}

var resultNames = append(slices.Clone(momentNames), "likelihood")

func computed(t *testing.T, nodes ...*G.Node) (values [][]float64) {
	t.Helper()
	vm, err := backsolve.NewMachine(nodes[0].Graph(), backsolve.MachineConfig{Outputs: nodes})
	if err == nil {
		err = errors.Join(vm.RunAll(), vm.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range nodes {
		values = append(values, slices.Clone(elements(n.Value())))
	}
	return values
}

// limit returns what results should, from exact arithmetic after a start whose variance is huge.
func (s started) limit() (all [7][]float64) {
	const huge = 1e45
	n, k, steps, long := s.n, s.diffuse, s.steps(), s.series
	long.parts[0] = slices.Concat(s.parts[0], slices.Repeat([]float64{missing}, ahead*s.p))
	long.parts[5], long.parts[6] = append(make([]float64, k), s.parts[5]...), make([]float64, n*n)
	for i := range n {
		if i < k {
			long.parts[6][i*n+i] = huge
		} else {
			copy(long.parts[6][i*n+k:], s.parts[6][(i-k)*(n-k):][:n-k])
		}
	}
	logDensity, exact := long.exactly()
	all[6] = []float64{logDensity + float64(k)/2*math.Log(huge)}
	for i, values := range exact {
		all[i] = values[:len(values)/long.steps()*steps]
	}
	for at := range all[0] {
		if cov, i := all[1][at/n*n*n:], at%n; cov[i*n+i] > 1e-20*huge {
			for j := range n {
				cov[i*n+j], cov[j*n+i] = 0, 0
			}
			all[0][at], cov[i*n+i] = 0, math.Inf(1)
		}
	}
	for t := steps; t < steps+ahead; t++ {
		h, mean, cov := s.at(3, t), make([]float64, s.p), slices.Clone(s.at(4, t))
		for a, x := range h {
			mean[a/n] += x * exact[2][t*n+a%n]
			for b, y := range h {
				cov[a/n*s.p+b/n] += x * y * exact[3][(t*n+a%n)*n+b%n]
			}
		}
		all[4], all[5] = append(all[4], mean...), append(all[5], cov...)
	}
	return all
}

// expectInfinite is expect for values of which the same must be infinite.
func expectInfinite(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	got, want = slices.Clone(got), slices.Clone(want)
	for i := range min(len(got), len(want)) {
		if math.IsInf(want[i], 1) && got[i] == want[i] {
			got[i], want[i] = 0, 0
		} else if math.IsInf(want[i], 1) {
			t.Errorf("%s: element %d is %v, want +Inf", what, i, got[i])
		}
	}
	expect(t, what, got, want, tolerance)
}

// moving has 3 states and 2 observed values at 5 times, with gaps. The parts that are listed vary.
func moving(seed uint64, diffuse int, parts ...int) started {
	r := rand.New(rand.NewPCG(seed, 3))
	draw := func(size int) []float64 { return uniform(-1, 1).draw(r, size) }
	covariance := func(n int) []float64 {
		v, all := draw(n), make([]float64, n*n)
		for i := range all {
			all[i] = v[i/n] * v[i%n]
		}
		for i := range n {
			all[i*n+i] += 0.5
		}
		return all
	}
	s := started{series{n: 3, p: 2}, diffuse}
	for i, one := range []func() []float64{
		func() []float64 { return draw(9) }, func() []float64 { return covariance(3) },
		func() []float64 { return draw(6) }, func() []float64 { return []float64{0.2 + r.Float64(), 0, 0, 0.2 + r.Float64()} },
	} {
		s.parts[i+1] = one()
		for t := 1; t < 5+ahead && slices.Contains(parts, i+1); t++ {
			s.parts[i+1] = append(s.parts[i+1], one()...)
		}
	}
	s.parts[0] = draw(10)
	s.parts[0][seed%2], s.parts[0][2], s.parts[0][3], s.parts[0][9] = missing, missing, missing, missing
	if diffuse < 3 {
		s.parts[5], s.parts[6] = draw(3-diffuse), covariance(3-diffuse)
	}
	return s
}

var readings = []float64{0.3, -1, missing, 2, 1.5, 0.2, 0.9, -0.4}

// regression has an intercept that wanders, and a regressor for each of readings and of the forecasts.
func regression(x ...float64) started {
	var h []float64
	for _, v := range x {
		h = append(h, 1, v)
	}
	return started{series{2, 1, [7][]float64{readings, {1, 0, 0, 1}, {0.1, 0, 0, 0}, h, {0.5}}}, 2}
}

func dummy() started { return regression(0, 0, 0, 0, 1, 1, 0, 1, 1, 0, 1) }

func TestStartsAndVaryingMatricesAgreeWithExactArithmetic(t *testing.T) {
	y := readings
	late := slices.Concat(slices.Repeat([]float64{missing}, 5), y[3:])
	far := slices.Clone(y)
	for i := range far {
		far[i] += 1e6
	}
	trend := func(y []float64, r float64, q ...float64) started {
		return started{series{2, 1, [7][]float64{y, {1, 1, 0, 1}, q, {1, 0}, {r}}}, 2}
	}
	for name, c := range map[string]struct {
		started
		tolerance float64
	}{
		"a walk without noise": {started{series{1, 1, [7][]float64{y, {1}, {0.3}, {1}, {0}}}, 1}, 1e-12},
		"a late trend":         {trend(late, 1, 0.3, 0, 0, 0.01), 1e-10},
		"a line":               {trend(y, 1, 0, 0, 0, 0), 1e-10},
		"a spline":             {trend(y, 0, 0, 0, 0, 1), 1e-10},
		"far from 0":           {trend(far, 1, 0.3, 0, 0, 0.01), 1e-9},
		"a huge noise":         {trend(y, 1e20, 3e19, 0, 0, 1e18), 1e-10},
		"a tiny noise":         {trend(y, 1e-20, 3e-21, 0, 0, 1e-22), 1e-10},
		"explosive":            {started{series{1, 1, [7][]float64{y, {30}, {0}, {1}, {1}}}, 1}, 1e-10},
		"two sensors":          {started{series{1, 2, [7][]float64{y, {1}, {0.3}, {1, 0.7}, {1, 0, 0, 0}}}, 1}, 1e-12},
		"ARIMA(1, 1, 1)": {started{series{3, 1, [7][]float64{
			y, {1, 1, 0, 0, 0.5, 1, 0, 0, 0}, {0, 0, 0, 0, 1, 0.5, 0, 0.5, 0.25}, {1, 1, 0}, {0}, {0, 0}, {2.3, 0.5, 0.5, 0.25},
		}}, 1}, 1e-11},
		"seasons": {started{series{4, 1, [7][]float64{
			y, {1, 1, 0, 0, 0, 1, 0, 0, 0, 0, -1, -1, 0, 0, 1, 0}, {0.3, 0, 0, 0, 0, 0.01, 0, 0, 0, 0, 0.1, 0, 0, 0, 0, 0}, {1, 0, 1, 0}, {1},
		}}, 4}, 1e-10},
		"a dummy":            {dummy(), 1e-10},
		"a repeated value":   {regression(0.7, 0.7, 1, 0.7, 2, -1, 0, 1, 1, 0, 1), 1e-10},
		"years":              {regression(1990, 1991, 1992, 1993, 1994, 1995, 1996, 1997, 1998, 1999, 2000), 1e-10},
		"fast growth":        {regression(1, 2, 3, 1e2, 1e4, 1e6, 1e8, 1e10, 1e10, 1e10, 1e10), 1e-10},
		"uneven times":       {started{series{1, 1, [7][]float64{y, {1}, {1, 1e-9, 1e9, 1, 1e-9, 1, 1, 1, 1, 1}, {1}, {0}}}, 1}, 1e-10},
		"a small unit":       {regression(1e9, 3e9, 0, -2e9, 1e9, 5e9, 0, 1e9, 2e9, 0, 1e9), 1e-10},
		"F varies":           {moving(0, 0, 1), 1e-12},
		"Q varies":           {moving(1, 1, 2), 1e-11},
		"R varies":           {moving(2, 2, 4), 1e-10},
		"all vary":           {moving(3, 0, 1, 2, 3, 4), 1e-12},
		"all vary, diffuse":  {moving(4, 3, 1, 2, 3, 4), 1e-10},
		"an outlier's noise": {started{series{1, 1, [7][]float64{y, {1}, {1}, {1}, {1, 1e15, 1, 1, 1e15, 0, 1, 1, 1, 1, 1}}}, 1}, 1e-12},
	} {
		t.Run(name, func(t *testing.T) {
			model, in := c.model(backend.Float64)
			got := computed(t, results(model, in[0])...)
			for i, want := range c.limit() {
				if i == 1 || i == 3 { // A state that is seen without noise has a variance of 0.
					got[i], want = append(got[i], c.parts[2][0]), append(slices.Clip(want), c.parts[2][0])
				}
				expectInfinite(t, resultNames[i], got[i], want, c.tolerance)
			}
		})
	}
}

func TestDiffuseStartInFloat32(t *testing.T) {
	s := moving(4, 2, 1, 4)
	model, in := s.model(backend.Float32)
	got := computed(t, results(model, in[0])...)
	for i, want := range s.limit() {
		expectInfinite(t, resultNames[i], got[i], want, 1e-4)
	}
}

func TestDiffuseAndVaryingDerivatives(t *testing.T) {
	check := func(name string, out *G.Node, wrt ...*G.Node) {
		if err := backsolve.CheckGrad(out, wrt...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	s := moving(0, 2, 1, 2, 3, 4)
	for i, name := range resultNames {
		model, in := s.model(backend.Float64)
		out := results(model, in[0])[i]
		if i == 1 {
			out = G.Must(backsolve.Slice(out, 0, 2, 5)) // The first variances are infinite.
		}
		check(name, out, in[1:]...)
	}
	model, in := s.model(backend.Float64)
	check("second order", gradient(t, G.Must(model.LogLikelihood(in[0])), in[1]), in[1:]...)

	// The likelihood has a slope in a regressor that is still 0.
	model, in = dummy().model(backend.Float64)
	check("a dummy", G.Must(model.LogLikelihood(in[0])), in[3])

	// The intercept is determined while the dummy's coefficient is not.
	for _, s := range []started{dummy(), regression(0.7, 0.7, 1, 0.7, 2, -1, 0, 1, 1, 0, 1)} {
		model, in = s.model(backend.Float64)
		mean, _, err := model.Filter(in[0])
		slope := gradient(t, G.Must(mean, err), in[4])
		check("a filter that is partly diffuse", mean, in[4])
		check("the same to second order", slope, in[4])
	}
}

func TestDiffuseAndVaryingBatches(t *testing.T) {
	first, second := moving(0, 2, 1, 3, 4), moving(1, 2, 1, 3, 4)
	for only := range first.parts {
		other := first
		other.parts[only] = second.parts[only]
		model, in := first.model(backend.Float64)
		both := variable(in[0].Graph(), slices.Concat(first.parts[only], second.parts[only]), append([]int{2, 1}, in[only].Shape()...)...)
		*[]**G.Node{
			&in[0], &model.VaryingTransition, &model.TransitionCov, &model.VaryingObservation, &model.VaryingObservationCov, &model.InitialMean, &model.InitialCov,
		}[only] = both
		a, b := first.limit(), other.limit()
		for i, got := range computed(t, results(model, in[0])...) {
			expectInfinite(t, fmt.Sprint(resultNames[i], " of a batch of part ", only), got, slices.Concat(a[i], b[i]), 1e-10)
		}
	}
}

func TestVaryingMatricesThatAreNotRead(t *testing.T) {
	s := moving(0, 1, 1, 2, 3, 4)
	want := s.limit()
	s.parts[1] = s.parts[1][:7*9]
	s.at(2, 7)[0] = missing
	s.at(3, 0)[1], s.at(3, 1)[4] = missing, missing
	s.at(4, 0)[0], s.at(4, 0)[1], s.at(4, 1)[3] = missing, missing, -1
	model, in := s.model(backend.Float64)
	outputs := results(model, in[0])
	got := computed(t, append(outputs, gradient(t, outputs[6], in[3]))...)
	for i := range want {
		expectInfinite(t, resultNames[i], got[i], want[i], 1e-11)
	}
	if slices.ContainsFunc(got[7], math.IsNaN) {
		t.Errorf("the gradient in H is %v", got[7])
	}
}

// expectFailure wants some of results to fail with an error that an optimizer takes for a step too long. Result 7 is a gradient.
func expectFailure(t *testing.T, s started, want string, which ...int) {
	t.Helper()
	model, in := s.model(backend.Float64)
	outputs := results(model, in[0])
	if slices.Contains(which, 7) {
		outputs = append(outputs, gradient(t, outputs[6], in[2]))
	}
	for _, i := range which {
		err := runError(t, outputs[i])
		if _, typed := errors.AsType[*backsolve.NotPositiveDefiniteError](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("result %d: got %v, want an error with %q", i, err, want)
		}
	}
}

func TestDiffuseAndVaryingFailures(t *testing.T) {
	once := []float64{missing, 1, missing}
	gap, negative := dummy(), moving(0, 0, 2)
	gap.at(3, 4)[1], negative.at(2, 3)[0] = missing, -1
	for name, c := range map[string]struct {
		started
		want string
	}{
		"nothing seen":  {started{series{1, 1, [7][]float64{{missing, missing}, {1}, {1}, {1}, {1}}}, 1}, "does not determine diffuse state 0"},
		"too little":    {started{series{2, 1, [7][]float64{once, {1, 1, 0, 1}, {1, 0, 0, 1}, {1, 0}, {1}}}, 2}, "does not determine diffuse state 1"},
		"two levels":    {started{series{2, 1, [7][]float64{readings, {1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0.7}, {1}}}, 2}, "does not determine diffuse state 1"},
		"a late dummy":  {regression(0, 0, 1, 0, 0, 0, 0, 0, 1, 1, 1), "does not determine diffuse state 1"},
		"no regressor":  {gap, "VaryingObservation at index [4] must be finite"},
		"a bad Q":       {negative, "VaryingTransitionCov at index [3] must be finite and positive semidefinite"},
		"a huge start":  {started{series{2, 1, [7][]float64{readings, {1, 0, 0, 1}, {0, 0, 0, 0}, slices.Repeat([]float64{1, 0.7}, 11), {1}, {0, 0}, {1e14, 0, 0, 1e14}}}, 0}, "lower InitialCov"},
		"seen too soon": {started{series{1, 1, [7][]float64{{1, 2, 3}, {1}, {1, 0, 1, 1, 1}, {0.7}, {0}, {0}, {1.7}}}, 0}, "raise ObservationCov"},
	} {
		t.Run(name, func(t *testing.T) { expectFailure(t, c.started, c.want, 6) })
	}
	expectFailure(t, regression(2, 2, 1, 2, 2, 2, 2, 2, 1, 1, 1), "does not determine diffuse state 1", 0, 1, 2, 3, 4, 5, 7)
}

func TestStateSpaceFieldsThatDoNotFit(t *testing.T) {
	for want, change := range map[string]func(m *graphs.StateSpace){
		"set Transition or VaryingTransition, but not both":       func(m *graphs.StateSpace) { m.Transition = m.TransitionCov },
		"ObservationCov is nil; set it, or VaryingObservationCov": func(m *graphs.StateSpace) { m.ObservationCov = nil },
		"VaryingTransition must have shape (..., T, 3, 3)":        func(m *graphs.StateSpace) { m.VaryingTransition = m.TransitionCov },
		"VaryingTransition must have matrices for 7 times": func(m *graphs.StateSpace) {
			m.VaryingTransition = G.Must(backsolve.Slice(m.VaryingTransition, 0, 0, 6))
		},
		"Diffuse must be from 0 to the number of states, 3; got 4": func(m *graphs.StateSpace) { m.Diffuse = 4 },
		"InitialMean must have shape (..., 1), for the states":     func(m *graphs.StateSpace) { m.Diffuse = 2 },
		"every state is diffuse":                                   func(m *graphs.StateSpace) { m.Diffuse = 3 },
		"Stationary takes the place of":                            func(m *graphs.StateSpace) { m.Stationary = true },
		"InitialCov is nil; set both, or Stationary":               func(m *graphs.StateSpace) { m.InitialCov = nil },
	} {
		model, in := moving(0, 1, 1).model(backend.Float64)
		change(&model)
		if _, _, err := model.Forecast(in[0], ahead); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
