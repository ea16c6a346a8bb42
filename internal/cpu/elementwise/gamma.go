package elementwise

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// The derivatives of log Γ sum their first terms directly and the rest by Euler and Maclaurin's
// formula (DLMF 5.11.2, 25.11.43). Below 0 they reflect. CUDA's special.cuh has the same formulas.

// stirling holds B₂ₖ/2k for k from 1, where B is Bernoulli's numbers.
var stirling = [...]float64{1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12, -3617.0 / 8160}

// lgamma is math.Lgamma, but for the places where that loses digits: 200 units in the last place
// near 1.2, and so some near 0.2 and below 0, and all at a subnormal x on amd64.
func lgamma(x float64) float64 {
	switch {
	case math.IsInf(x, 0):
		return math.Inf(1)
	case math.Abs(x) < 0.25:
		return lgamma1p(x) - scalar.Log(math.Abs(x))
	case math.Abs(x-1) < 0.25:
		return lgamma1p(x - 1)
	case x < 0:
		sine := math.Abs(math.Sin(math.Pi * (x - math.Round(x))))
		return choose(sine == 0, math.Inf(1), math.Log(math.Pi/(sine*-x))-lgamma(-x))
	}
	y, _ := math.Lgamma(x)
	return y
}

// lgammaTaylor holds the coefficients of log Γ(1 + w) from w¹ on (DLMF 5.7.3).
var lgammaTaylor = func() []float64 {
	c := []float64{-0.57721566490153286061}
	for k := 2.0; k <= 26; k++ {
		c = append(c, math.Pow(-1, k)*zeta(1, k)/k)
	}
	return c
}()

// lgamma1p is log Γ(1 + w), for |w| < ¼.
func lgamma1p(w float64) (sum float64) {
	for _, c := range slices.Backward(lgammaTaylor) {
		sum = (sum + c) * w
	}
	return choose(w == 0, 0, sum)
}

// digamma is ψ. Below 10 it is the divided difference of ψ between x and its positive root,
// times their distance, so that it keeps its digits near that root.
func digamma(x float64) float64 {
	const (
		root    = 1.46163214496836234126265954232572132846819620400645
		rounded = 0x1.762d86356be3fp0
		far     = 10
	)
	if x < 0 {
		r := x - math.Round(x)
		return choose(r == 0, math.NaN(), digamma(1-x)-math.Pi/math.Tan(math.Pi*r))
	}
	if !(x < far) {
		tail, _ := stirlingSeries(1/(x*x), 0)
		return math.Log(x) - (0.5/x + tail)
	}
	a, b, distance := x+far, root+far, x-rounded-(root-rounded)
	u, v := 1/(a*a), 1/(b*b)
	_, difference := stirlingSeries(u, v)
	slope := difference*(a+b)*u*v + 0.5/(a*b)
	for k := far - 1.0; k > 0; k-- {
		slope += 1 / ((x + k) * (root + k))
	}
	return math.Log1p(distance/b) + distance*slope + distance/root/x
}

// stirlingSeries returns S(u) = Σ B₂ₖ·uᵏ/2k, and (S(u) − S(v))/(u − v).
func stirlingSeries(u, v float64) (sum, difference float64) {
	for _, c := range slices.Backward(stirling[:]) {
		sum += c
		sum, difference = sum*u, difference*v+sum
	}
	return sum, difference
}

func trigamma(x float64) float64 { return zeta(x, 2) }

func isOrder(n, least float64) bool { return n >= least && n <= backend.MaxOrder && n == math.Floor(n) }

func zeta(x, s float64) float64 {
	if !isOrder(s, 2) {
		return math.NaN()
	}
	if !(x < 0) {
		return positiveZeta(x, s)
	}
	// The sum over all whole k has period 1. The terms with k < 0 are taken out of it.
	r, sign := x-math.Round(x), 1-2*math.Mod(s, 2)
	if r == 0 && sign < 0 {
		return math.NaN()
	}
	return math.Pow(r, -s) + (positiveZeta(1+r, s) + sign*(positiveZeta(1-r, s)-positiveZeta(1-x, s)))
}

func positiveZeta(x, s float64) float64 {
	direct := max(0, math.Ceil(12+1.5*s-x))
	a := x + direct
	tail, factor := 0.0, s/(a*a)
	for i, c := range stirling {
		k := float64(2*i + 2)
		tail, factor = tail+c*factor, factor*(s+k-1)*(s+k)/(k*(k+1)*a*a)
	}
	sum := math.Pow(a, 1-s) * (1/(s-1) + (0.5/a + tail))
	for k := direct - 1; k > 0; k-- {
		sum += math.Pow(x+k, -s)
	}
	return choose(direct > 0, sum+math.Pow(x, -s), sum)
}
