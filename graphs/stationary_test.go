package graphs_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/ops"
)

// chirp returns sin(i²/7) + i/10, with values 1 and 9 to 11 missing.
func chirp(length int) []float64 {
	y := make([]float64, length)
	for i := range y {
		y[i] = math.Sin(float64(i*i)/7) + float64(i)/10
	}
	y[1], y[9], y[10], y[11] = missing, missing, missing, missing
	return y
}

// The figures are those of statsmodels 0.14.6, with exact diffuse starts and a tolerance of 0 for the steady state.
// They come from its SARIMAX, its UnobservedComponents, and for the last case an MLEModel with these matrices.
// No F varies here, because its smoother is then wrong during a diffuse start.
func TestStateSpaceAgreesWithStatsmodels(t *testing.T) {
	var h, r []float64
	for t := range 30 + ahead {
		h, r = append(h, 1, math.Cos(float64(t)), 0, 0.5, 0, 1), append(r, 1+float64(t)/10, 0.3, 0.3, 0.5)
	}
	for name, c := range map[string]struct {
		started
		likelihood float64
		// These are the smoothed means and variances at times 0 and 10, the filtered
		// means at time 10, and the mean and variance of the last value of a forecast.
		want [6][]float64
	}{
		"ARMA(2, 1)": {
			started{series{2, 1, [7][]float64{chirp(30), {0.5, 1, -0.3, 0}, {0.7, 0.28, 0.28, 0.112}, {1, 0}, {0}}}, 0}, -53.98156692364744,
			[6][]float64{
				{0, 0.00985166471134}, {0, 0.211566641623}, {0.0228832075424, 0.252684351072}, {1.20906780334, 0.163621559109},
				{-0.315221830265, -0.00494310886201}, {-0.654654950428, 1.28275},
			},
		},
		"ARIMA(1, 1, 1)": {
			started{series{3, 1, [7][]float64{chirp(30), {1, 1, 0, 0, 0.5, 1, 0, 0, 0}, {0, 0, 0, 0, 0.7, 0.28, 0, 0.28, 0.112}, {1, 1, 0}, {0}}}, 1}, -41.53759282154112,
			[6][]float64{
				{-0.149454333596, 0.149454333596, 0.0373635833989}, {0.941067700251, 0.941067700251, 0.0798167312657},
				{1.16343945915, 1.04648759111, 0.251731149359}, {0.38630182428, 0.287152834152, 0.073744831468},
				{0.227084694961, -0.425558227578, 0}, {6.20462689507, 7.09275},
			},
		},
		"a trend, seasons and an AR(1)": {
			started{series{5, 1, [7][]float64{
				chirp(30), {1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, -1, -1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0.6},
				{0: 0.3, 6: 0.01, 12: 0.1, 24: 0.2}, {1, 0, 1, 0, 1}, {0.5},
			}}, 4}, -41.301244047460024,
			[6][]float64{
				{0.315570542626, 0.0982468330573, -0.123154004289, -0.111147117767, -0.0416515266877},
				{0.782253430594, 0.0653081118418, 0.364144219369, 0.432981676694, 0.295067771239},
				{1.25755175883, 0.0927880271599, -0.0794729372519, 0.115130161975, 0.0376726550448},
				{0.591976559186, 0.0298667045184, 0.224158156505, 0.220544176225, 0.305515921786},
				{1.09426667071, 0.0661126654087, 0.541274484388, -0.442392849449, 0.0161717706159}, {3.56155437116, 3.4446164659},
			},
		},
		"two series, with matrices that vary": {
			started{series{3, 2, [7][]float64{chirp(60), {1, 0, 0.2, 0, 1, 0, 0, 0, 0.6}, {0.3, 0, 0.1, 0, 0.05, 0, 0.1, 0, 0.4}, h, r}}, 2}, -95.52124257864754,
			[6][]float64{
				{0.318676598851, 0.0917531100321, 0.326301267648}, {0.532436756842, 0.362034567942, 0.482116422226},
				{2.49538621557, 0.0283985880054, 0.9765616265}, {0.351126509559, 0.251964944367, 0.220579615604},
				{2.70842942481, 0.355208728717, 0.762617193556}, {4.79923681149, 1.80244199614},
			},
		},
	} {
		model, in := c.model(backend.Float64)
		all, n := computed(t, results(model, in[0])...), c.n
		variances := func(time int) (v []float64) {
			for i := range n {
				v = append(v, all[3][(time*n+i)*n+i])
			}
			return v
		}
		expect(t, name, all[6], []float64{c.likelihood}, 1e-12)
		for i, got := range [][]float64{
			all[2][:n], variances(0), all[2][10*n:][:n], variances(10), all[0][10*n:][:n], {all[4][len(all[4])-1], all[5][len(all[5])-1]},
		} {
			expect(t, name, got, c.want[i], 1e-10)
		}
	}
}

// Without observations, the forecast of an AR(1) has the variance 1/(1 − φ²), whether the matrices vary or not.
func TestStationaryBatchesOfEmptySeries(t *testing.T) {
	forecast := ops.Compile("Forecast", func(in exprs) exprs {
		one, y := ops.Identity(ops.Float64, 1), ops.Slice(in[0], 1, 0, 0)
		model := formulas.StateSpace{Transition: in[0], TransitionCov: one, Observation: one, ObservationCov: ops.Scale(one, 0), Stationary: true}
		_, fixed := model.Forecast(y, 2)
		model.Transition, model.VaryingTransition = nil, in[0].As(2, 1, 1, 1)
		_, varying := model.Forecast(y, 2)
		smoothed, _ := model.Smooth(y)
		return exprs{ops.Concat(0, fixed.As(4), varying.As(4), smoothed.As(0), model.LogLikelihood(y))}
	})
	got, err := forecast.Call(variable(G.NewGraph(), []float64{0.6, -0.8}, 2, 1, 1).Value())
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "variances and likelihoods", elements(got[0]), append(slices.Repeat([]float64{1 / 0.64, 1 / 0.64, 1 / 0.36, 1 / 0.36}, 2), 0, 0), 1e-14)
}

func TestStationaryDerivatives(t *testing.T) {
	// The eigenvalue 0.5 is defective.
	model, in := started{series{2, 1, [7][]float64{readings, {0.5, 1, 0, 0.5}, {1, 0.2, 0.2, 0.5}, {1, 0.3}, {0.5}}}, 0}.model(backend.Float64)
	likelihood := G.Must(model.LogLikelihood(in[0]))
	for _, out := range (G.Nodes{likelihood, gradient(t, likelihood, in[1])}) {
		if err := backsolve.CheckGrad(out, in[1], in[2]); err != nil {
			t.Error(err)
		}
	}
}

func TestStationaryStartsThatDoNotExist(t *testing.T) {
	two := func(diffuse int, f ...float64) started {
		return started{series{2, 1, [7][]float64{readings, f, {1, 0, 0, 0}, {1, 1}, {1}}}, diffuse}
	}
	for name, s := range map[string]started{
		"explosive":        two(0, 1.5, 0, 0, 0.5),
		"without noise":    two(0, 0.5, 0, 0, 1.5),
		"a unit root":      two(0, 1.3, 1, -0.3, 0),
		"two unit roots":   two(0, 2, 1, -1, 0),
		"a rotation":       two(0, 0.6, 0.8, -0.8, 0.6),
		"reciprocal roots": two(0, 2, 0, 0, 0.5),
		"not finite":       two(0, missing, 0, 0, 0.5),
		"after a level":    two(1, 1, 0, 0, -1),
	} {
		t.Run(name, func(t *testing.T) { expectFailure(t, s, "there is no stationary start, since Transition is", 6) })
	}
	expectFailure(t, two(0, 1, 0, 0, 0.5), "there is no stationary start", 0, 3, 4, 7)
	expectFailure(t, two(1, 1, 0, 0.1, 0.5), "state 1 has no stationary start, since Transition feeds it from a diffuse state", 6, 7)

	model, in := two(0, 1.3, 1, -0.3, 0).model(backend.Float32)
	if runError(t, G.Must(model.LogLikelihood(in[0]))) == nil {
		t.Error("a unit root that float32 rounds into the circle was accepted")
	}

	model, in = two(0, 0.5, 0, 0, 0.5).model(backend.Float64)
	model.Transition = variable(in[0].Graph(), []float64{0.5, 0, 0, 0.5, 0.5, 0, 0, 1.01}, 2, 2, 2)
	if err := runError(t, G.Must(model.LogLikelihood(in[0]))); err == nil || !strings.Contains(err.Error(), "Transition at index [1]") {
		t.Errorf("for a batch, got %v", err)
	}
}

// The estimate is so near 1 that steps overshoot it. With S(φ) = (1 − φ²)·y₀² + Σ(yₜ − φ·yₜ₋₁)², it solves S′(φ)/2 + φ/(1 − φ²) = 0.
func TestAnUnstableTrialIsAStepTooLong(t *testing.T) {
	y, g := slices.Clone(readings[3:]), G.NewGraph()
	for i := range y {
		y[i] += 30
	}
	phi, one := variable(g, []float64{0}, 1, 1), variable(g, []float64{1}, 1, 1)
	model := graphs.StateSpace{Transition: phi, TransitionCov: one, Observation: one, ObservationCov: variable(g, []float64{0}, 1, 1), Stationary: true}
	loss := G.Must(backsolve.Neg(G.Must(model.LogLikelihood(variable(g, y, len(y), 1)))))
	if _, err := fit.Minimize(t.Context(), loss, G.Nodes{phi}, fit.Config{}); err != nil {
		t.Fatal(err)
	}
	got := elements(phi.Value())[0]
	slope := got * y[0] * y[0]
	for i := range y[1:] {
		slope += (y[i+1] - got*y[i]) * y[i]
	}
	expect(t, "the score's two terms", []float64{got / (1 - got*got)}, []float64{slope}, 1e-5)
}
