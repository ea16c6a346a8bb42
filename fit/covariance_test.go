package fit_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
)

// visits returns 200 made-up rows of 1, a year, an income and a dose, in raw units, with an outcome of each kind.
// The draws are Park and Miller's, which any language can repeat.
func visits() (x expr, yes, count []float64) {
	state := 1
	u := func() float64 {
		state = state * 48271 % 2147483647
		return float64(state) / 2147483647
	}
	var rows []float64
	for range 200 {
		year, income, dose := 1990+math.Floor(30*u()), 2e4+8e4*u(), u()/1000
		mean := math.Exp(0.05*(year-2005) - (income-6e4)/4e4 + 800*dose)
		rows, yes = append(rows, 1, year, income, dose), append(yes, math.Ceil(mean/(1+mean)-u()))
		count = append(count, math.Floor(2*u()*mean))
	}
	return ops.Literal(rows, 200, 4), yes, count
}

// glm returns the loss of a model with a canonical link.
func glm(x expr, y []float64, cumulant func(expr) expr) func(beta expr) expr {
	return func(beta expr) expr {
		eta := ops.MatMul(ops.Cast(x, beta.Type()), beta)
		return ops.Sum(ops.Sub(cumulant(eta), ops.Mul(ops.Cast(ops.Literal(y), beta.Type()), eta)))
	}
}

// The figures are from R 4.5.3's glm with epsilon = 1e-14, vcov, and predict(type = "response", se.fit = TRUE).
func TestAgainstR(t *testing.T) {
	x, yes, count := visits()
	for name, c := range map[string]struct {
		loss, mean                  func(expr) expr
		beta, errs, means, meanErrs []float64
		covariance                  float64
	}{
		"logistic": {
			glm(x, yes, ops.Softplus), ops.Sigmoid,
			[]float64{-78.55108623, 0.04004811126, -2.996730974e-05, 582.7148732}, []float64{34.6953147, 0.01733870334, 6.938652545e-06, 533.2492856},
			[]float64{0.6663829196, 0.4360717443, 0.4064184835}, []float64{0.08117606917, 0.05638966501, 0.06674767955}, -0.6015087441,
		},
		"Poisson": {
			glm(x, count, ops.Exp), ops.Exp,
			[]float64{-113.0026442, 0.05713465902, -3.654693442e-05, 1116.786464}, []float64{13.86627555, 0.006900219192, 2.916674877e-06, 190.2612206},
			[]float64{1.473082291, 0.4443642109, 0.4027019466}, []float64{0.2287990761, 0.05754752822, 0.05895639595}, -0.09567304528,
		},
	} {
		beta := make([]float64, 4)
		loss, params := lossOf(beta, c.loss)
		result := must(fit.Minimize(t.Context(), loss, params, fit.Config{}))
		near(t, name+" coefficients", beta, c.beta, 5e-6)
		clear(beta) // The result keeps its own.
		means := build(func(in []expr) expr { return c.mean(ops.MatMul(x, in[0])) }, params...)
		near(t, name+" errors", must(result.StandardErrors(params[0])), c.errs, 1e-6)
		near(t, name+" means", must(result.Estimates(means))[:3], c.means, 1e-6)
		near(t, name+" errors of means", must(result.StandardErrors(means))[:3], c.meanErrs, 1e-6)
		cov := must(result.Covariance(params[0]))
		near(t, name+" covariance", []float64{cov.At(1, 0), cov.At(3, 3)}, []float64{c.covariance, c.errs[3] * c.errs[3]}, 2e-6)
	}
}

// A normal sample's mean has the error σ/√n, and its deviation σ/√(2n). The two are independent.
func TestDeltaMethod(t *testing.T) {
	t.Run("float64", func(t *testing.T) { deltaMethod[float64](t, 1e-5) })
	t.Run("float32", func(t *testing.T) { deltaMethod[float32](t, 1e-3) })
}

func deltaMethod[T float32 | float64](t *testing.T, tolerance float64) {
	t.Helper()
	const n, long = 8, 100_000
	g, sample := G.NewGraph(), []float64{2, 4, 4, 4, 5, 5, 7, 9}
	mu, logSigma := must(bs.Scalar(g, "mu", T(0))), must(bs.Scalar(g, "log sigma", T(0)))
	loss := build(func(in []expr) expr {
		z := ops.Div(ops.Sub(ops.Cast(ops.Literal(sample), in[0].Type()), in[0]), ops.Exp(in[1]))
		return ops.Add(ops.Scale(squares(z), 0.5), ops.Scale(in[1], n))
	}, mu, logSigma)
	result := must(fit.Minimize(t.Context(), loss, G.Nodes{mu, logSigma}, fit.Config{}))
	mean, deviation := stat.PopMeanStdDev(sample, nil)
	sigma := must(G.Exp(logSigma))
	near(t, "the estimates", slices.Concat(must(result.Estimates(mu)), must(result.Estimates(sigma))), []float64{mean, deviation}, tolerance)
	near(t, "their errors", slices.Concat(must(result.StandardErrors(mu)), must(result.StandardErrors(sigma))), []float64{deviation / math.Sqrt(n), deviation / math.Sqrt(2*n)}, tolerance)

	scores, want := make([]T, long), make([]float64, long)
	for i := range scores {
		scores[i] = T(i % 7)
		want[i] = deviation * math.Sqrt((1+float64(scores[i]*scores[i])/2)/n)
	}
	z := must(bs.Input(g, "scores", scores, 1000, long/1000))
	quantiles := must(result.StandardErrors(must(bs.Add(mu, must(bs.Mul(z, sigma))))))
	near(t, "the errors of quantiles", quantiles[long-10:], want[long-10:], tolerance)
	near(t, "the errors of data", must(result.StandardErrors(z))[:3], []float64{0, 0, 0}, 0)

	empty := must(bs.Input(g, "empty", []T{}))
	if errs, cov := must(result.StandardErrors(empty)), must(result.Covariance(empty)); len(errs) != 0 || !cov.IsEmpty() {
		t.Errorf("an empty node has %v and %v", errs, cov)
	}
}

// Two mean squares have the variances σ₀² and σ₀² + σ₁². The second is the smaller, so σ₁ goes to 0.
func TestAVarianceOfZeroOnALogScale(t *testing.T) {
	loss, params := lossOf([]float64{0, 0}, func(x expr) expr {
		variances := ops.CumSum(ops.Exp(ops.Scale(x, 2)), 0)
		return ops.Scale(ops.Sum(ops.Add(ops.Log(variances), ops.Div(ops.Literal([]float64{5, 3}), variances))), 25)
	})
	result, sigmas := must(fit.Minimize(t.Context(), loss, params, fit.Config{})), must(bs.Exp(params[0]))
	got, errs := must(result.Estimates(sigmas)), must(result.StandardErrors(sigmas))
	near(t, "the pooled deviation and its error", []float64{got[0], errs[0]}, []float64{2, 2 / math.Sqrt(200)}, 1e-5)
	if got[1] > 1e-4 || !(errs[1] < 1) {
		t.Errorf("the other is %g ± %g", got[1], errs[1])
	}
}

func TestAHessianThatIsNotDefiniteNamesTheParameter(t *testing.T) {
	x, yes, _ := visits()
	with := func(weights ...float64) expr {
		return ops.Concat(1, x, ops.MatMul(x, ops.Literal(weights, 4, 1)))
	}
	// ofThree is a loss that reads its last two elements only through f.
	ofThree := func(f func(a, b expr) expr) func(expr) expr {
		return func(p expr) expr {
			return glm(ops.Shift(ops.Scale(ops.Slice(x, 1, 2, 4), 1e-5), 1), yes, ops.Softplus)(ops.Stack(0, at(p, 0), f(at(p, 1), at(p, 2))))
		}
	}
	for name, c := range map[string]struct {
		loss    func(expr) expr
		n       int
		element int
	}{
		"a repeated column":  {glm(with(0, 0, 1, 0), yes, ops.Softplus), 5, 4},
		"a year of birth":    {glm(with(-40.1, 1, 0, 0), yes, ops.Softplus), 5, 4},
		"a mix of columns":   {glm(with(0.1, 0.003, -1e-5, 70), yes, ops.Softplus), 5, 4},
		"a column of zeros":  {glm(with(0, 0, 0, 0), yes, ops.Softplus), 5, 4},
		"an unused element":  {ofThree(func(_, b expr) expr { return b }), 3, 1},
		"a product":          {ofThree(ops.Mul), 3, 2},
		"a sum of variances": {ofThree(func(a, b expr) expr { return ops.Add(ops.Exp(a), ops.Exp(b)) }), 3, 2},
	} {
		for start := range 6 {
			values := make([]float64, c.n)
			values[0] = float64(start)
			if c.n == 3 {
				values[1], values[2] = 0.3*float64(start+1), 1
			}
			loss, params := lossOf(values, c.loss)
			result, err := fit.Minimize(t.Context(), loss, params, fit.Config{})
			if err == nil {
				_, err = result.StandardErrors(params[0])
			}
			e, ok := errors.AsType[*fit.HessianError](err)
			if !ok || !e.Singular || !strings.Contains(err.Error(), fmt.Sprintf("StandardErrors: the Hessian is not positive definite at x[%d]", c.element)) {
				t.Errorf("%s, start %d: %v", name, start, err)
			}
		}
	}
}

func TestAPointThatIsNoMinimum(t *testing.T) {
	g := G.NewGraph()
	params := G.Nodes{must(bs.Scalar(g, "a", 1.0)), must(bs.Input(g, "b", []float64{1, 1, 1, 1}, 2, 2))}
	loss := build(func(in []expr) expr {
		return ops.Add(squares(in[0]), ops.Sum(ops.Mul(ops.Literal([]float64{1, 1, -1, 1}, 2, 2), ops.Abs2(in[1]))))
	}, params...)
	result, _ := fit.Minimize(t.Context(), loss, params, fit.Config{MaxSteps: 1})
	_, err := result.Covariance(params[0])
	if e, ok := errors.AsType[*fit.HessianError](err); !ok || e.Singular || e.Param != "b" || !slices.Equal(e.Index, []int{1, 0}) {
		t.Error(err)
	}
}

func TestNodesThatHaveNoErrors(t *testing.T) {
	loss, params := lossOf([]float64{0, 0}, rosenbrock)
	result := must(fit.Minimize(t.Context(), loss, params, fit.Config{}))
	other, whirl := lossOf([]complex128{1}, squares)
	constant, none := lossOf([]float64{}, squares)
	for want, c := range map[string]struct {
		result *fit.Result
		node   *G.Node
	}{
		"need a Result":           {nil, loss},
		"the node is nil":         {result, nil},
		"not in the graph":        {result, other},
		"the node must be real":   {result, must(bs.Input(loss.Graph(), "z", []complex64{1}))},
		"have no elements":        {must(fit.Minimize(t.Context(), constant, none, fit.Config{})), constant},
		"has type int":            {result, must(bs.ArgMax(params[0], 0))},
		"parameters must be real": {must(fit.Minimize(t.Context(), other, whirl, fit.Config{})), other},
	} {
		if _, err := c.result.StandardErrors(c.node); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// No finite slope is best if the classes can be separated, wholly or but for one value of x.
func TestSeparation(t *testing.T) {
	for _, x := range [][]float64{{1, -2, 1, -1, 1, 1, 1, 2}, {1, -2, 1, 0, 1, 0, 1, 2}} {
		beta := make([]float64, 2)
		loss, params := lossOf(beta, glm(ops.Literal(x, 4, 2), []float64{0, 0, 1, 1}, ops.Softplus))
		errs := must(must(fit.Minimize(t.Context(), loss, params, fit.Config{})).StandardErrors(params[0]))
		if beta[1] < 10 || errs[1] < 100*beta[1] {
			t.Errorf("the slope is %g ± %g", beta[1], errs[1])
		}
	}
}

// The inputs that held the data are given new rows to forecast from, before any standard error is asked for.
func TestTheHessianIsThatOfTheDataThatWereFitted(t *testing.T) {
	g, x := G.NewGraph(), []float64{3, 4}
	slope := must(bs.Scalar(g, "slope", 0.0))
	forecast := must(bs.Mul(slope, must(bs.Input(g, "x", x))))
	loss := build(func(in []expr) expr { return ops.Scale(squares(ops.Shift(in[0], -1)), 0.5) }, forecast)
	result := must(fit.Minimize(t.Context(), loss, G.Nodes{slope}, fit.Config{}))
	x[0], x[1] = 10, 20
	near(t, "the errors of forecasts", must(result.StandardErrors(forecast)), []float64{2, 4}, 1e-14)
}

func TestErrorsWhoseSquaresAreOutOfRange(t *testing.T) {
	loss, params := lossOf([]float64{1, 1}, func(x expr) expr { return ops.Scale(squares(x), 0.5) })
	node := build(func(in []expr) expr {
		return ops.MatMul(ops.Literal([]float64{3e200, 4e200, 3e-200, 4e-200}, 2, 2), in[0])
	}, params...)
	near(t, "the errors", must(must(fit.Minimize(t.Context(), loss, params, fit.Config{})).StandardErrors(node)), []float64{5e200, 5e-200}, 1e-14)
}

func TestProfiledRefusesARootOfAnotherShape(t *testing.T) {
	_, params := lossOf([]float64{1, 1}, squares)
	_, err := ops.Build("Test", func(in []expr) expr { return fit.Profiled(in[0], in[0].As(1, 2)) }, params...)
	if err == nil || !strings.Contains(err.Error(), "fit.Profiled: need an estimate of shape (..., k) and a root of shape (..., k, m); got (2) and (1, 2)") {
		t.Error(err)
	}
}
