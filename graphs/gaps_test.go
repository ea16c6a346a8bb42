package graphs_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/ops"
)

func gapOf(steps int) []float64 { return slices.Repeat([]float64{missing}, steps) }

// A trend that is wholly unknown stays so until it is observed, so a series that begins late has the results of one that does not.
func TestADiffuseSeriesMayBeginLate(t *testing.T) {
	const gap = 500
	for _, varies := range []bool{false, true} {
		all := func(y []float64) [][]float64 {
			s := started{series{2, 1, [7][]float64{y, {1, 1, 0, 1}, {1, 0, 0, 730}, {1, 0}, {0.9}}}, 2}
			if varies {
				s.parts[3] = slices.Repeat(s.parts[3], len(y)+ahead)
			}
			model, in := s.model(backend.Float64)
			return computed(t, results(model, in[0])...)
		}
		got := all(slices.Concat(gapOf(gap), readings))
		for i, want := range all(readings) {
			expectInfinite(t, fmt.Sprint(resultNames[i], ", varying: ", varies), got[i][len(got[i])-len(want):], want, 1e-9)
		}
	}
}

// lags has the states yₜ and yₜ₋₁ of a series whose second differences have the variance q. A gap makes them nearly equal.
func lags(y []float64, q float64) started {
	return started{series{2, 1, [7][]float64{y, {2, -1, 1, 0}, {q, 0, 0, 0}, {1, 0}, {0.4}}}, 2}
}

// unlessSwamped returns a node's value, or nil if the run was refused for rounding.
func unlessSwamped(t *testing.T, out *G.Node) []float64 {
	t.Helper()
	err := runError(t, out)
	if err == nil {
		return elements(out.Value())
	}
	if !strings.Contains(err.Error(), "rounding swamps") {
		t.Error(err)
	}
	return nil
}

// Without noise in the states, the smoothed series is the line of least squares.
func TestSmoothingThroughAGapIsAccurateOrRefused(t *testing.T) {
	for gap, mustAnswer := range map[int]bool{30: true, 300: false, 1000: false} {
		y := slices.Concat(readings, gapOf(gap), readings)
		model, in := lags(y, 0).model(backend.Float64)
		covs := unlessSwamped(t, results(model, in[0])[3])
		if covs == nil && mustAnswer {
			t.Errorf("a gap of %d is refused", gap)
		}
		var count, sum, squares float64
		for at, value := range y {
			if !math.IsNaN(value) {
				count, sum, squares = count+1, sum+float64(at), squares+float64(at*at)
			}
		}
		var got, want []float64
		for at := range len(covs) / 4 {
			offset := float64(at) - sum/count
			got, want = append(got, covs[4*at]), append(want, 0.4*(1/count+offset*offset/(squares-sum*sum/count)))
		}
		expect(t, fmt.Sprint("the variances with a gap of ", gap), got, want, 1e-5)
	}
}

// With a level and a slope for its states, the same model loses next to nothing in a gap.
func TestFilteringThroughAGapIsAccurateOrRefused(t *testing.T) {
	const q, start = 1e-8, 110
	for gap, mustAnswer := range map[int]bool{100: true, 1000: false} {
		y := slices.Concat(gapOf(gap), readings)
		byLags := lags(y, q)
		byLags.diffuse, byLags.parts[5], byLags.parts[6] = 0, []float64{0, 0}, []float64{start, 0, 0, start}
		bySlope := started{series{2, 1, [7][]float64{y, {1, 1, 0, 1}, {q, q, q, q}, {1, 0}, {0.4}, {0, 0}, {start, start, start, 2 * start}}}, 0}
		forecast := func(s started) []float64 {
			model, in := s.model(backend.Float64)
			return unlessSwamped(t, results(model, in[0])[5])
		}
		if got := forecast(byLags); got != nil || mustAnswer {
			expect(t, fmt.Sprint("the forecast's variances after a gap of ", gap), got, forecast(bySlope), 1e-6)
		}
	}
}

// No observation follows, so no error of the padding's can grow.
func TestPaddingMayBeOfAnyLength(t *testing.T) {
	all := func(y []float64) [][]float64 {
		s := started{series{3, 1, [7][]float64{y, {3, -3, 1, 1, 0, 0, 0, 1, 0}, {1, 0, 0, 0, 0, 0, 0, 0, 0}, {1, 0, 0}, {0.4}}}, 3}
		model, in := s.model(backend.Float64)
		return computed(t, results(model, in[0])[:4]...)
	}
	got := all(slices.Concat(readings, gapOf(400)))
	for i, want := range all(readings) {
		expectInfinite(t, resultNames[i], got[i][:len(want)], want, 1e-9)
	}
}

// The factors of this ARMA model nearly cancel, so its covariances are nearly singular, and the gap calls for the smoother that inverts them.
func TestSmoothingAnIntegratedSeriesThroughAGap(t *testing.T) {
	const phi, theta = 0.5, -0.4999
	s := started{series{5, 1, [7][]float64{
		slices.Concat(readings[:2], gapOf(14), readings[3:]),
		{2, -1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, phi, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0},
		make([]float64, 25), {2, -1, 1, 0, 0}, {0}, {0, 0, 0}, {1, 0, 0, 0, 1, 0, 0, 0, 1},
	}}, 2}
	noise := []float64{0, 0, 1, theta + 0.25, theta * 0.25}
	for i := range s.parts[2] {
		s.parts[2][i] = noise[i/5] * noise[i%5]
	}
	model, in := s.model(backend.Float64)
	got, want := computed(t, results(model, in[0])[2:4]...), s.limit()
	for i := range got {
		expect(t, resultNames[2+i], got[i], want[2+i], 1e-9)
	}
}

func TestAModelThatObservesNothingKeepsItsStart(t *testing.T) {
	g := G.NewGraph()
	identity := variable(g, []float64{1, 0, 0, 1}, 2, 2)
	covs := G.Must(ops.Build("Unobserved", func(in []*ops.Expr) *ops.Expr {
		none := ops.Slice(in[0], 0, 0, 0)
		model := formulas.StateSpace{
			Transition: ops.Scale(in[0], 0.5), TransitionCov: ops.Scale(in[0], 3),
			Observation: none, ObservationCov: ops.Slice(none, 1, 0, 0), Stationary: true,
		}
		_, cov := model.Smooth(ops.MatrixTranspose(none))
		return cov
	}, identity))
	expect(t, "the covariances", computed(t, covs)[0], []float64{4, 0, 0, 4, 4, 0, 0, 4}, 1e-14)
}
