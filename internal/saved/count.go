package saved

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// A count is Poisson, with a mean whose logarithm is normal.
type count struct{ mean, deviation float64 }

// countEstimate gives the median of the mean, and whole numbers around it that hold 95% of new counts or more.
func countEstimate(mean, deviation float64) Estimate {
	c, value := count{mean, deviation}, math.Exp(mean)
	return Estimate{value, min(c.quantile(tail, -band), math.Floor(value)), max(c.quantile(1-tail, band), math.Ceil(value))}
}

// manyCounts is where the logarithm of a count is as good as normal.
const manyCounts = 1e5

// quantile returns the least k with P(count ≤ k) ≥ p, where z is the normal's quantile at p.
func (c count) quantile(p, z float64) float64 {
	// The guess takes the count's logarithm to be normal, with the variances of both sources.
	guess := math.Exp(c.mean + z*math.Sqrt(c.deviation*c.deviation+1/(1+math.Exp(c.mean+z*c.deviation))))
	if guess > manyCounts {
		return math.Round(guess)
	}
	// The answer is above low, and at most high.
	high := math.Floor(guess)
	low := high - 1
	for step := 1.0; c.atMost(high) < p; step *= 2 {
		low, high = high, high+step
	}
	for step := 1.0; low >= 0 && c.atMost(low) >= p; step *= 2 {
		low, high = max(low-step, -1), low
	}
	for high-low > 1 {
		if middle := math.Floor((low + high) / 2); c.atMost(middle) >= p {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// atMost returns P(count ≤ k), which is P(log G > log μ) for a gamma variable G of shape k + 1. It applies the
// trapezoidal rule to the narrower of the two logarithms, on whose scale the other's distribution is smooth.
func (c count) atMost(k float64) float64 {
	sum, total, width := 0.0, 0.0, 1/math.Sqrt(k+1)
	if c.deviation < width/2 {
		for z := -4.0; z <= 4; z++ {
			weight := math.Exp(-z * z / 2)
			sum, total = sum+weight*mathext.GammaIncRegComp(k+1, math.Exp(c.mean+z*c.deviation)), total+weight
		}
		return sum / total
	}
	for z := -4.5 - 6*width; z <= 4.5; z += 0.5 {
		t := z * width // log(G/(k + 1))
		weight := math.Exp((k + 1) * (t - math.Expm1(t)))
		sum, total = sum+weight*distuv.UnitNormal.CDF((t-2*math.Log(width)-c.mean)/c.deviation), total+weight
	}
	return sum / total
}
