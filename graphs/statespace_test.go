package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
)

var missing = math.NaN()

// A series is a state-space model with n states, and its data with p values at each time.
type series struct {
	n, p  int
	parts [7][]float64 // y, and then the fields of a StateSpace
}

func (s series) steps() int { return len(s.parts[0]) / s.p }

func (s series) shapes() [7][]int {
	return [7][]int{{s.steps(), s.p}, {s.n, s.n}, {s.n, s.n}, {s.p, s.n}, {s.p, s.p}, {s.n}, {s.n, s.n}}
}

func (s series) nodes(typ backend.Type) (in G.Nodes) {
	g := G.NewGraph()
	for i, shape := range s.shapes() {
		in = append(in, typed(g, typ, s.parts[i], shape...))
	}
	return in
}

func stateSpace(in G.Nodes) graphs.StateSpace {
	return graphs.StateSpace{Transition: in[1], TransitionCov: in[2], Observation: in[3], ObservationCov: in[4], InitialMean: in[5], InitialCov: in[6]}
}

// joint returns the mean and covariance of all the states and then all the observations, for some
// steps. They are a linear map of the first state and the noises, so this takes no filtering.
func (s series) joint(steps int) (*mat.VecDense, *mat.Dense) {
	part := func(i int) *mat.Dense { return mat.NewDense(s.shapes()[i][0], s.shapes()[i][1], s.parts[i]) }
	size := steps * (s.n + s.p)
	linear, noise := mat.NewDense(size, size, nil), mat.NewDense(size, size, nil)
	rows := func(at, count int) *mat.Dense { return linear.Slice(at, at+count, 0, size).(*mat.Dense) }
	add := func(at int, cov *mat.Dense) {
		for i := range cov.RawMatrix().Rows {
			linear.Set(at+i, at+i, 1)
			for j, v := range cov.RawRowView(i) {
				noise.Set(at+i, at+j, (v+cov.At(j, i))/2)
			}
		}
	}
	for t := range steps {
		if t == 0 {
			add(0, part(6))
		} else {
			rows(t*s.n, s.n).Mul(part(1), mat.DenseCopyOf(rows((t-1)*s.n, s.n)))
			add(t*s.n, part(2))
		}
		rows(steps*s.n+t*s.p, s.p).Mul(part(3), mat.DenseCopyOf(rows(t*s.n, s.n)))
		add(steps*s.n+t*s.p, part(4))
	}
	var mean mat.VecDense
	var cov mat.Dense
	mean.MulVec(linear.Slice(0, size, 0, s.n), mat.NewVecDense(s.n, s.parts[5]))
	cov.Product(linear, noise, linear.T())
	return &mean, &cov
}

// given conditions joint on the observations of the first times, one number after another,
// and returns their log density too.
func (s series) given(times, steps int) (mean *mat.VecDense, cov *mat.Dense, logDensity float64) {
	mean, cov = s.joint(steps)
	for k, y := range s.parts[0][:times*s.p] {
		if i := steps*s.n + k; !math.IsNaN(y) {
			column, variance, residual := mat.VecDenseCopyOf(cov.ColView(i)), cov.At(i, i), y-mean.AtVec(i)
			logDensity -= (residual*residual/variance + math.Log(2*math.Pi*variance)) / 2
			mean.AddScaledVec(mean, residual/variance, column)
			cov.RankOne(cov, -1/variance, column, column)
		}
	}
	return mean, cov, logDensity
}

func (s series) logLikelihood() float64 {
	_, _, logDensity := s.given(s.steps(), s.steps())
	return logDensity
}

const ahead = 3

// moments returns the means and covariances that Filter, Smooth and Forecast should.
func (s series) moments() (all [6][]float64) {
	steps := s.steps() + ahead
	add := func(which, times, at, size int) {
		mean, cov, _ := s.given(times, steps)
		all[2*which] = append(all[2*which], mean.RawVector().Data[at:at+size]...)
		all[2*which+1] = append(all[2*which+1], mat.DenseCopyOf(cov.Slice(at, at+size, at, at+size)).RawMatrix().Data...)
	}
	for t := range s.steps() {
		add(0, t+1, t*s.n, s.n)
		add(1, s.steps(), t*s.n, s.n)
	}
	for t := s.steps(); t < steps; t++ {
		add(2, s.steps(), steps*s.n+t*s.p, s.p)
	}
	return all
}

func moments(in G.Nodes) (all G.Nodes) {
	add := func(mean, cov *G.Node, err error) { all = append(all, G.Must(mean, err), cov) }
	add(stateSpace(in).Filter(in[0]))
	add(stateSpace(in).Smooth(in[0]))
	add(stateSpace(in).Forecast(in[0], ahead))
	return all
}

var momentNames = strings.Fields("filtered-mean filtered-cov smoothed-mean smoothed-cov forecast-mean forecast-cov")

// gappy has 4 states and 2 observed values, of which the first, the last and some others are missing.
func gappy(seed uint64) series {
	r := rand.New(rand.NewPCG(seed, 2))
	draw := func(size int) []float64 { return uniform(-0.7, 0.7).draw(r, size) }
	y := draw(12)
	for _, i := range []int{int(seed) % 2, 4, 5, 6, 11} {
		y[i] = missing
	}
	return series{m, 2, [7][]float64{y, draw(m * m), cov.draw(r, m*m), draw(2 * m), {1 + r.Float64(), 0.3, 0.3, 0.5}, draw(m), cov.draw(r, m*m)}}
}

func TestStateSpaceAgreesWithTheJointNormal(t *testing.T) {
	y := []float64{0.3, -1, missing, 2, 1.5, 0.2, 0.9, -0.4}
	long := uniform(-1, 1).draw(rand.New(rand.NewPCG(1, 2)), 30) // The past of an ARMA model becomes known to rounding.
	long[2] = missing
	for name, c := range map[string]struct {
		series
		tolerance float64
	}{
		"with gaps":     {gappy(0), 1e-12},
		"one step":      {series{1, 1, [7][]float64{{2}, {0.5}, {1}, {3}, {2}, {1}, {4}}}, 1e-14},
		"nothing seen":  {series{1, 1, [7][]float64{{missing, missing}, {0.5}, {1}, {3}, {2}, {1}, {4}}}, 1e-14},
		"a known start": {series{2, 1, [7][]float64{y, {1, 1, 0, 1}, {0, 0, 0, 0.1}, {1, 0}, {0.5}, {0, 1}, {0, 0, 0, 0}}}, 1e-12},
		"a vague start": {series{2, 1, [7][]float64{y, {1, 1, 0, 1}, {1, 0, 0, 0.1}, {1, 0}, {0.5}, {0, 0}, {1e6, 0, 0, 1e6}}}, 1e-7}, // The reference cancels.
		"no noise":      {series{2, 1, [7][]float64{y, {0.5, 0.3, 1, 0}, {1, 0, 0, 0}, {1, 0}, {0}, {0, 0}, {2, 1, 1, 2}}}, 1e-12},
		"ARMA(1, 1)":    {series{2, 1, [7][]float64{long, {0.5, 1, 0, 0}, {1, 0.4, 0.4, 0.16}, {1, 0}, {0}, {0, 0}, {2.08, 0.4, 0.4, 0.16}}}, 1e-12},
	} {
		in := c.nodes(backend.Float64)
		got := moments(in)
		expect(t, name, valueOf(G.Must(stateSpace(in).LogLikelihood(in[0]))), []float64{c.logLikelihood()}, c.tolerance)
		for i, want := range c.moments() {
			expect(t, name+", "+momentNames[i], elements(got[i].Value()), want, c.tolerance)
		}
	}
}

func TestStateSpaceGradientAgreesWithTheJointNormal(t *testing.T) {
	s := gappy(0)
	in := s.nodes(backend.Float64)
	likelihood := G.Must(stateSpace(in).LogLikelihood(in[0]))
	for i, part := range s.parts {
		want := fd.Gradient(nil, func(moved []float64) float64 {
			s := s
			s.parts[i] = moved
			return s.logLikelihood()
		}, part, &fd.Settings{Formula: fd.Central})
		expect(t, fmt.Sprint("operand ", i), valueOf(gradient(t, likelihood, in[i])), want, 1e-7)
	}
}

func TestStateSpaceDerivatives(t *testing.T) {
	s := series{2, 2, [7][]float64{
		{0.3, missing, -1, 2, 1.5, 0.2}, {0.5, 0.3, -0.2, 0.9}, {1, 0.2, 0.2, 0.5}, {1, 0.5, -1, 2}, {0.5, 0.1, 0.1, 1}, {1, -1}, {2, 1, 1, 2},
	}}
	for i, name := range append(momentNames, "second order") {
		in := s.nodes(backend.Float64)
		out := gradient(t, G.Must(stateSpace(in).LogLikelihood(in[0])), in[1])
		if i < len(momentNames) {
			out = moments(in)[i]
		}
		if err := backsolve.CheckGrad(out, in[1:]...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStateSpaceBatches(t *testing.T) {
	first, second := gappy(0), gappy(1)
	for only := range first.parts {
		other, in := first, first.nodes(backend.Float64)
		other.parts[only] = second.parts[only]
		in[only] = variable(in[0].Graph(), slices.Concat(first.parts[only], second.parts[only]), append([]int{2, 1}, first.shapes()[only]...)...)
		got, likelihood := moments(in), G.Must(stateSpace(in).LogLikelihood(in[0]))
		slope := gradient(t, likelihood, in[only])
		expect(t, fmt.Sprint("a batch of operand ", only), valueOf(likelihood), []float64{first.logLikelihood(), other.logLikelihood()}, 1e-12)
		a, b := first.moments(), other.moments()
		for i, n := range got {
			expect(t, fmt.Sprint(momentNames[i], " of a batch of operand ", only), elements(n.Value()), slices.Concat(a[i], b[i]), 1e-12)
		}
		alone := other.nodes(backend.Float64)
		want := valueOf(gradient(t, G.Must(stateSpace(alone).LogLikelihood(alone[0])), alone[only]))
		expect(t, fmt.Sprint("the gradient of a batch of operand ", only), elements(slope.Value())[len(want):], want, 1e-12)
	}
}

func TestStateSpaceCovariancesInFloat32(t *testing.T) {
	got := moments(series{1, 1, [7][]float64{{missing, 5}, {1}, {0}, {1}, {1}, {0}, {1e8}}}.nodes(backend.Float32))
	expect(t, "filtered variances", valueOf(got[1])[1:], []float64{1}, 1e-6)
	expect(t, "smoothed variances", valueOf(got[3]), []float64{1, 1}, 1e-4)

	// A trend is observed far more precisely than it was known, many times over.
	y := uniform(-1, 1).draw(rand.New(rand.NewPCG(1, 2)), 2000)
	got = moments(series{2, 1, [7][]float64{y, {1, 1, 0, 1}, {1e-6, 0, 0, 1e-6}, {1, 0}, {1e-4}, {0, 0}, {1e4, 0, 0, 1e4}}}.nodes(backend.Float32))
	valueOf(got[0])
	for _, i := range []int{1, 3} {
		for p := range slices.Chunk(elements(got[i].Value()), 4) {
			if !(p[1] == p[2] && p[0] > 0 && p[0]*p[3] > p[1]*p[2]) {
				t.Fatalf("a %s is %v", momentNames[i], p)
			}
		}
	}
}

func TestStateSpaceErrors(t *testing.T) {
	in := series{1, 1, [7][]float64{{1, missing, 2}, {1}, {0}, {1}, {0}, {0}, {1}}}.nodes(backend.Float64)
	G.Must(stateSpace(in).LogLikelihood(in[0]))
	err := backsolve.Cause(G.NewTapeMachine(in[0].Graph()).RunAll())
	if _, ok := errors.AsType[*backsolve.NotPositiveDefiniteError](err); !ok || !strings.Contains(err.Error(), "step 2") {
		t.Errorf("for an observation that is known beforehand, got %v", err)
	}

	in = gappy(0).nodes(backend.Float64)
	for i, want := range []string{
		"y must have a row for each time, (..., T, 2); got shape (3)", "Transition must have shape (..., 4, 4), since Observation has (2, 4); got (3)",
		"TransitionCov must", "Observation must have shape (..., p, n)", "ObservationCov must have shape (..., 2, 2)", "InitialMean must", "InitialCov must",
	} {
		wrong := slices.Replace(slices.Clone(in), i, i+1, variable(in[0].Graph(), make([]float64, 3), 3))
		if _, err := stateSpace(wrong).LogLikelihood(wrong[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, _, err := stateSpace(in).Forecast(in[0], -1); err == nil || !strings.Contains(err.Error(), "got -1") {
		t.Errorf("for a forecast of −1 steps, got %v", err)
	}
}
