package descent

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/functions"
)

// A problem has a loss that fills in its gradient.
type problem struct {
	name  string
	loss  func(x, grad []float64) float64
	start []float64
}

type smooth interface {
	Func(x []float64) float64
	Grad(grad, x []float64)
}

func of(f smooth) func(x, grad []float64) float64 {
	return func(x, grad []float64) float64 {
		f.Grad(grad, x)
		return f.Func(x)
	}
}

func repeat(count int, x ...float64) []float64 { return slices.Repeat(x, count) }

func span(n int, from, to float64) []float64 { return floats.Span(make([]float64, n), from, to) }

// standard holds every function of gonum's that has a gradient and a minimum, from its standard starts.
func standard() []problem {
	surface := functions.NewMinimalSurface(20, 20)
	return []problem{
		{"Beale", of(functions.Beale{}), []float64{1, 1}},
		{"Beale, hard", of(functions.Beale{}), []float64{1, 4}},
		{"BiggsEXP2", of(functions.BiggsEXP2{}), []float64{1, 2}},
		{"BiggsEXP3", of(functions.BiggsEXP3{}), []float64{1, 2, 1}},
		{"BiggsEXP4", of(functions.BiggsEXP4{}), []float64{1, 2, 1, 1}},
		{"BiggsEXP5", of(functions.BiggsEXP5{}), []float64{1, 2, 1, 1, 1}},
		{"BiggsEXP6", of(functions.BiggsEXP6{}), []float64{1, 2, 1, 1, 1, 1}},
		{"Box3D", of(functions.Box3D{}), []float64{0, 10, 20}},
		{"BrownBadlyScaled", of(functions.BrownBadlyScaled{}), []float64{1, 1}},
		{"BrownAndDennis", of(functions.BrownAndDennis{}), []float64{25, 5, -5, -1}},
		{"PowellSingular 4", of(functions.ExtendedPowellSingular{}), repeat(1, 3, -1, 0, 3)},
		{"PowellSingular 100", of(functions.ExtendedPowellSingular{}), repeat(25, 3, -1, 0, 3)},
		{"Rosenbrock 2", of(functions.ExtendedRosenbrock{}), repeat(1, -1.2, 1)},
		{"Rosenbrock 10", of(functions.ExtendedRosenbrock{}), repeat(5, -1.2, 1)},
		{"Rosenbrock 100", of(functions.ExtendedRosenbrock{}), repeat(50, -1.2, 1)},
		{"Gaussian", of(functions.Gaussian{}), []float64{0.4, 1, 0}},
		{"Gulf", of(functions.GulfResearchAndDevelopment{}), []float64{5, 2.5, 0.15}},
		{"HelicalValley", of(functions.HelicalValley{}), []float64{-1, 0, 0}},
		{"PenaltyI 4", of(functions.PenaltyI{}), span(4, 1, 4)},
		{"PenaltyI 10", of(functions.PenaltyI{}), span(10, 1, 10)},
		{"PenaltyII 4", of(functions.PenaltyII{}), repeat(4, 0.5)},
		{"PenaltyII 10", of(functions.PenaltyII{}), repeat(10, 0.5)},
		{"PowellBadlyScaled", of(functions.PowellBadlyScaled{}), []float64{0, 1}},
		{"Sphere", of(functions.Sphere{}), span(10, 1, 10)},
		{"Trigonometric", of(functions.Trigonometric{}), repeat(10, 0.1)},
		{"VariablyDimensioned", of(functions.VariablyDimensioned{}), span(10, 0.9, 0)},
		{"Watson 6", of(functions.Watson{}), repeat(6, 0)},
		{"Watson 9", of(functions.Watson{}), repeat(9, 0)},
		{"Watson 12", of(functions.Watson{}), repeat(12, 0)},
		{"Wood", of(functions.Wood{}), []float64{-3, -1, -3, -1}},
		{"MinimalSurface", func(x, grad []float64) float64 {
			surface.Grad(grad, x)
			return surface.Func(x)
		}, surface.InitX()},
	}
}

// regression is a logistic or Poisson regression on made-up rows, whose columns are given by a function of normal draws.
func regression(name string, seed uint64, logistic bool, rows int, columns func(z []float64) []float64) problem {
	random := rand.New(rand.NewPCG(seed, 0))
	var x [][]float64
	var y []float64
	for range rows {
		z := make([]float64, 10)
		for i := range z {
			z[i] = random.NormFloat64()
		}
		eta, count := 0.3+0.6*z[0]-0.4*z[1]+0.2*z[2]-0.1*z[0]*z[0], 0.0
		if logistic && random.Float64() < 1/(1+math.Exp(-eta)) {
			count = 1
		}
		for wait := random.ExpFloat64(); !logistic && wait < math.Exp(eta); wait += random.ExpFloat64() {
			count++
		}
		x, y = append(x, append(columns(z), 1)), append(y, count)
	}
	return problem{name, func(beta, grad []float64) (loss float64) {
		for i, row := range x {
			eta := floats.Dot(row, beta)
			cumulant, mean := math.Exp(eta), math.Exp(eta)
			if logistic {
				cumulant, mean = max(eta, 0)+math.Log1p(math.Exp(-math.Abs(eta))), 1/(1+1/mean)
			}
			loss += cumulant - y[i]*eta
			floats.AddScaled(grad, mean-y[i], row)
		}
		return loss
	}, make([]float64, len(x[0]))}
}

func square(x float64) float64 { return x * x }

// components is the likelihood of a balanced design's mean squares, in the logarithms of its standard deviations.
// Stratum k has the variance σ₀² + size·σₖ², and the mean square that the given deviations make expected.
func components(name string, deviations ...float64) problem {
	return problem{name, func(x, grad []float64) (loss float64) {
		for k, deviation := range deviations {
			size, degrees := float64(5*k*k), 3000/math.Pow(4, float64(k))+5
			residual, own := math.Exp(2*x[0]), size*math.Exp(2*x[k])
			v, meanSquare := residual+own, deviations[0]*deviations[0]+size*deviation*math.Abs(deviation)
			loss += degrees / 2 * (math.Log(v) + meanSquare/v)
			grad[0] += degrees * (1 - meanSquare/v) * residual / v
			grad[k] += degrees * (1 - meanSquare/v) * own / v
		}
		return loss
	}, repeat(len(deviations), 0)}
}

// slopes is the likelihood of k correlated effects, seen with unit noise in 200 groups, in a Cholesky factor with a log diagonal.
func slopes(name string, seed uint64, k int) problem {
	random := rand.New(rand.NewPCG(seed, 0))
	factor := func(x []float64) *mat.Dense {
		l := mat.NewDense(k, k, nil)
		for i := range k {
			copy(l.RawRowView(i), x[i*(i+1)/2:][:i+1])
			l.Set(i, i, math.Exp(l.At(i, i)))
		}
		return l
	}
	covariance := func(x []float64) *mat.Dense {
		v, l := mat.NewDense(k, k, nil), factor(x)
		v.Mul(l, l.T())
		for i := range k {
			v.Set(i, i, v.At(i, i)+0.2)
		}
		return v
	}
	truth := make([]float64, k*(k+1)/2)
	for i := range truth {
		truth[i] = 0.6 * random.NormFloat64()
	}
	sample := covariance(truth)
	return problem{name, func(x, grad []float64) float64 {
		var inverse, ratio, d mat.Dense
		v, l := covariance(x), factor(x)
		if inverse.Inverse(v) != nil {
			return math.NaN()
		}
		ratio.Mul(&inverse, sample)
		d.Mul(&ratio, &inverse)
		d.Sub(&inverse, &d)
		d.Mul(&d, l)
		for i := range k {
			d.Set(i, i, d.At(i, i)*l.At(i, i))
			floats.ScaleTo(grad[i*(i+1)/2:][:i+1], 200, d.RawRowView(i)[:i+1])
		}
		return 100 * (math.Log(mat.Det(v)) + mat.Trace(&ratio))
	}, make([]float64, len(truth))}
}

// likelihoods holds small statistical models, on the scales that data come in.
func likelihoods() []problem {
	plain := func(n int) func([]float64) []float64 { return func(z []float64) []float64 { return z[:n] } }
	raw := func(z []float64) []float64 { return []float64{5e4 + 2e4*z[0], 40 + 10*z[1], 1e-3 * z[2], z[3]} }
	year := func(z []float64) []float64 { return []float64{2000 + 10*z[0], z[1]} }
	squared := func(z []float64) []float64 { return append(year(z), square(2000+10*z[0])) }
	extreme := func(z []float64) []float64 { return []float64{1e9 * z[0], 1e-9 * z[1], z[2]} }
	return []problem{
		regression("logistic 4", 1, true, 300, plain(3)),
		regression("logistic 10", 2, true, 300, plain(9)),
		regression("Poisson 6", 3, false, 300, plain(5)),
		regression("logistic, raw units", 4, true, 300, raw),
		regression("Poisson, raw units", 5, false, 300, raw),
		regression("Poisson on the year", 6, false, 300, year),
		regression("logistic on the year squared", 7, true, 300, squared),
		regression("Poisson, extreme units", 8, false, 300, extreme),
		components("components 3", 1.2, 0.4, 0.6),
		components("components 5", 1.2, 0.3, 0.5, 0.1, 2),
		components("components, large units", 300, 100, 50, 200),
		components("components, small units", 3e-3, 1e-3, 5e-4, 2e-3),
		components("components, one 0", 1.2, 0.4, -0.1, 0.6),
		components("components, two 0", 1.2, -0.2, 0.4, -0.1),
		slopes("slopes 3", 1, 2),
		slopes("slopes 6", 2, 3),
		slopes("slopes 10", 3, 4),
	}
}

// An outcome is what a descent returned and where it ended.
type outcome struct {
	Ending
	Point
	evaluations int
}

func (p problem) minimize(settings Settings) (o outcome) {
	f := func(x []float64) (Point, error) {
		o.evaluations++
		grad := make([]float64, len(x))
		loss := p.loss(x, grad)
		if sum := loss + floats.Sum(grad); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return Point{X: x, Loss: math.Inf(1)}, nil
		}
		return Point{x, grad, loss}, nil
	}
	settings.Step = func(_ int, at Point) { o.Point = at }
	start, _ := f(slices.Clone(p.start))
	o.Ending, _ = Minimize(f, start, settings)
	return o
}

var double = Settings{MaxSteps: 10_000, Epsilon: 0x1p-52}
