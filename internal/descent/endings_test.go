package descent

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"
)

type lossFunc = func(x, grad []float64) float64

var rosenbrock = of(functions.ExtendedRosenbrock{})

// affine returns offset + factor·loss.
func affine(offset, factor float64, loss lossFunc) lossFunc {
	return func(x, grad []float64) float64 {
		defer floats.Scale(factor, grad)
		return offset + factor*loss(x, grad)
	}
}

// inUnits returns a loss whose minimum is the given one's, times the units.
func inUnits(loss lossFunc, units ...float64) lossFunc {
	return func(x, grad []float64) float64 {
		defer floats.Div(grad, units)
		return loss(floats.DivTo(make([]float64, len(x)), x, units), grad)
	}
}

// rough adds errors of the given sizes to a loss and its gradient. They depend on every bit of x.
func rough(inLoss, inGrad float64, loss lossFunc) lossFunc {
	return func(x, grad []float64) float64 {
		value, random := loss(x, grad), rand.New(rand.NewPCG(math.Float64bits(x[0]), math.Float64bits(floats.Sum(x))))
		for i := range grad {
			grad[i] += inGrad * random.NormFloat64()
		}
		return value + inLoss*random.NormFloat64()
	}
}

// single rounds x, a loss and its gradient to float32.
func single(loss lossFunc) lossFunc {
	round := func(x []float64) []float64 {
		for i, v := range x {
			x[i] = float64(float32(v))
		}
		return x
	}
	return func(x, grad []float64) float64 {
		defer round(grad)
		return float64(float32(loss(round(x), grad)))
	}
}

// separable sums a function, which also returns its slope, over the elements.
func separable(f func(x float64) (value, slope float64)) lossFunc {
	return func(x, grad []float64) (sum float64) {
		for i, v := range x {
			value, slope := f(v)
			sum, grad[i] = sum+value, slope
		}
		return sum
	}
}

// outside makes a loss NaN where a condition holds.
func outside(condition func(x []float64) bool, loss lossFunc) lossFunc {
	return func(x, grad []float64) float64 {
		if condition(x) {
			return math.NaN()
		}
		return loss(x, grad)
	}
}

func TestFindsTheMinimum(t *testing.T) {
	usual, ones := []float64{-1.2, 1}, []float64{1, 1}
	variances := components("", 1.2, 0.4, 0.6).loss
	deviations := []float64{math.Log(1.2), math.Log(0.4), math.Log(0.6)}
	for _, c := range []struct {
		problem
		want   []float64
		within float64 // relative to each element, or to 1 if that is 0
		most   int     // evaluations
	}{
		{problem{"at the minimum", rosenbrock, ones}, ones, 0, 3},
		{problem{"a huge loss", affine(0, 1e250, rosenbrock), usual}, ones, 1e-7, 70},
		{problem{"a tiny loss", affine(0, 1e-250, rosenbrock), usual}, ones, 1e-5, 70},
		{problem{"a large offset", affine(1e10, 1, rosenbrock), usual}, ones, 1e-3, 70},
		{problem{"a negative loss", affine(-5, 1, rosenbrock), usual}, ones, 1e-5, 70},
		{problem{"a minimum of 0 by cancellation", affine(-1e3, 1, affine(1e3, 1, rosenbrock)), usual}, ones, 1e-5, 100},
		{problem{"a far start", rosenbrock, []float64{1e4, 1e4}}, ones, 1e-7, 1000},
		{problem{"large units", inUnits(rosenbrock, 1e12, 1e12), []float64{0, 0}}, []float64{1e12, 1e12}, 1e-7, 70},
		{problem{"small units", inUnits(rosenbrock, 1e-12, 1e-12), []float64{0, 0}}, []float64{1e-12, 1e-12}, 1e-7, 70},
		{problem{"mixed units", inUnits(affine(100, 1, rosenbrock), 1e-10, 1e10, 1), []float64{0, 0, 0}}, []float64{1e-10, 1e10, 1}, 1e-5, 150},
		{problem{"a start on a plateau", variances, []float64{0, -20, 0}}, deviations, 1e-5, 100},
		{problem{"a start on two plateaus", variances, []float64{0, -40, -15}}, deviations, 1e-5, 150},
		{problem{"a start above a plateau", variances, []float64{0, 30, 30}}, deviations, 1e-5, 150},
		{problem{"a step past the minimum, to where the slope underflows", variances, []float64{0, 160, 0}}, deviations, 1e-5, 150},
		{problem{"a start up an exponential", variances, []float64{-10, 0, 0}}, deviations, 1e-5, 60},
		{problem{"a start near overflow", separable(func(x float64) (float64, float64) { return math.Exp(x) - 3*x, math.Exp(x) - 3 }), []float64{700, 300}}, repeat(2, math.Log(3)), 1e-5, 1000},
		{problem{"an ignored element", func(x, grad []float64) float64 { return rosenbrock(x[1:], grad[1:]) }, []float64{7, -1.2, 1}}, []float64{7, 1, 1}, 1e-7, 70},
		{problem{"an edge nearby", outside(func(x []float64) bool { return x[1] > 1.1 || x[0] > 1.01 }, rosenbrock), usual}, ones, 1e-7, 100},
		{problem{"a barrier", separable(func(x float64) (float64, float64) { return 1e6*x - math.Log(x), 1e6 - 1/x }), []float64{1, 30}}, []float64{1e-6, 1e-6}, 1e-5, 300},
		{problem{"kinks", separable(func(x float64) (float64, float64) { return math.Abs(x - 1), math.Copysign(1, x-1) }), []float64{-2.3, 4, 0.1}}, []float64{1, 1, 1}, 1e-6, 300},
		{problem{"noise in the loss", rough(1e-8, 0, variances), repeat(3, 0)}, deviations, 1e-5, 20},
		{problem{"more noise in the loss", rough(1e-3, 0, variances), repeat(3, 0)}, deviations, 1e-2, 50},
		{problem{"noise in both", rough(1e-6, 1e-4, variances), repeat(3, 0)}, deviations, 1e-4, 60},
		{problem{"more noise in both", rough(1e-3, 1e-2, variances), repeat(3, 0)}, deviations, 1e-2, 80},
		{problem{"noise about 0", rough(1e-9, 1e-7, rosenbrock), usual}, ones, 1e-3, 100},
	} {
		o := c.minimize(double)
		if o.Reason != Converged || o.evaluations > c.most {
			t.Errorf("%s: ended with reason %d after %d evaluations", c.name, o.Reason, o.evaluations)
		}
		for i, want := range c.want {
			if math.Abs(o.X[i]-want) > c.within*math.Abs(want) {
				t.Errorf("%s: ended at %v, not %v", c.name, o.X, c.want)
				break
			}
		}
	}
}

// A deviation's logarithm has a line on one side of its minimum, and on the other a plateau, where the slope underflows.
func TestLogScalesFromAnyStart(t *testing.T) {
	p, random := components("", 1.2, 0.4, 0.6), rand.New(rand.NewPCG(1, 2))
	want := p.minimize(double).Loss
	for range 200 {
		p.start = []float64{5 * random.NormFloat64(), 40 * random.NormFloat64(), 40 * random.NormFloat64()}
		if o := p.minimize(double); o.Reason == Converged && o.Loss > want+1e-8 {
			t.Errorf("from %v it succeeds at %v, where the loss is %g too high", p.start, o.X, o.Loss-want)
		}
	}
}

func TestLeavesASaddle(t *testing.T) {
	for name, loss := range map[string]lossFunc{
		"a maximum": separable(func(x float64) (float64, float64) { return 1 + math.Cos(x), -math.Sin(x) }),
		"a deviation": func(x, grad []float64) float64 {
			grad[0], grad[1] = 4*x[0]*(x[0]*x[0]-1), 2*(x[1]-3)
			return square(x[0]*x[0]-1) + square(x[1]-3)
		},
		"a product": func(x, grad []float64) float64 {
			grad[0], grad[1] = 2*(x[0]*x[1]-1)*x[1], 2*(x[0]*x[1]-1)*x[0]
			return square(x[0]*x[1] - 1)
		},
		"a negative product": func(x, grad []float64) float64 {
			grad[0], grad[1] = 2*(x[0]*x[1]+1)*x[1], 2*(x[0]*x[1]+1)*x[0]
			return square(x[0]*x[1] + 1)
		},
	} {
		if o := (problem{name, loss, []float64{0, 0}}).minimize(double); o.Reason != Converged || o.Loss > 1e-14 {
			t.Errorf("%s: ended with reason %d at %v, where the loss is %g", name, o.Reason, o.X, o.Loss)
		}
	}
}

func TestSaysWhyThereIsNoMinimum(t *testing.T) {
	// beside is Rosenbrock's function of two elements, plus another of the third.
	beside := func(f func(x float64) (value, slope float64)) lossFunc {
		return func(x, grad []float64) float64 { return rosenbrock(x[:2], grad[:2]) + separable(f)(x[2:], grad[2:]) }
	}
	line := func(x float64) (float64, float64) { return x, 1 }
	for name, c := range map[string]struct {
		loss lossFunc
		want Reason
	}{
		"a line":            {beside(line), Unbounded},
		"a gentle line":     {beside(func(x float64) (float64, float64) { return 1e-9 * x, 1e-9 }), Unbounded},
		"a parabola":        {beside(func(x float64) (float64, float64) { return -x * x, -2 * x }), Unbounded},
		"a logarithm":       {beside(func(x float64) (float64, float64) { return -math.Log(x), -1 / x }), Unbounded},
		"a root":            {beside(func(x float64) (float64, float64) { return -math.Sqrt(x), -0.5 / math.Sqrt(x) }), Unbounded},
		"an exponential":    {beside(func(x float64) (float64, float64) { return -math.Exp(x), -math.Exp(x) }), Unbounded},
		"a pole":            {beside(func(x float64) (float64, float64) { return math.Log(x), 1 / x }), Blocked},
		"an edge":           {outside(func(x []float64) bool { return x[2] < -3 }, beside(line)), Blocked},
		"a start on it":     {outside(func(x []float64) bool { return x[2] < 1 }, beside(line)), Blocked},
		"the wrong sign":    {beside(func(x float64) (float64, float64) { return x * x, -2 * x }), Stalled},
		"a slope of no use": {beside(func(float64) (float64, float64) { return 0, 1 }), Stalled},
		"a cliff":           {beside(func(x float64) (float64, float64) { return x + 1e6*min(1, max(0, math.Ceil(-x))), 1 }), Stalled},
	} {
		for _, start := range [][]float64{{1, 1, 1}, {-1.2, 1, 1}} {
			o := problem{name, c.loss, start}.minimize(double)
			if o.Reason != c.want || start[0] == 1 && o.Element != 2 || o.evaluations > 1000 {
				t.Errorf("%s from %v: got %+v at %v after %d evaluations; want reason %d", name, start, o.Ending, o.X, o.evaluations, c.want)
			}
		}
	}
}

func TestSinglePrecision(t *testing.T) {
	for _, p := range slices.Concat(likelihoods(), standard()) {
		if p.name == "Beale, hard" || p.name == "BiggsEXP5" || p.name == "BiggsEXP6" {
			continue // The first slides towards an asymptote, and rounding decides which minimum the others reach.
		}
		exact := p.minimize(double)
		p.loss = single(p.loss)
		o := p.minimize(Settings{MaxSteps: 10_000, Epsilon: 0x1p-23})
		if o.Reason != Converged || o.Loss-exact.Loss > 1e-6*max(1, math.Abs(exact.Loss)) {
			t.Errorf("%s: ended with reason %d at %g, not %g", p.name, o.Reason, o.Loss, exact.Loss)
		}
	}
}

func TestTolerance(t *testing.T) {
	loose := double
	loose.Tolerance = 1e-3
	var saved int
	for _, p := range likelihoods() {
		exact, o := p.minimize(double), p.minimize(loose)
		if saved += exact.evaluations - o.evaluations; o.Reason != Converged || o.Loss-exact.Loss > 10*loose.Tolerance {
			t.Errorf("%s: ended with reason %d at %g, not %g", p.name, o.Reason, o.Loss, exact.Loss)
		}
	}
	if saved <= 0 {
		t.Errorf("a tolerance saves %d evaluations", saved)
	}
}
