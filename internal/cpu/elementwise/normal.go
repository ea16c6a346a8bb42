package elementwise

import "math"

// The functions of the normal law stand on λ(−|x|), for λ = φ/Φ, which unlike Φ does not underflow.
// CUDA's special.cuh has the same formulas.

const sqrt2Pi = math.Sqrt2 * math.SqrtPi

// gaussian is exp(−c·x²), for a c of 1 or ½. The rounding error of x² is put back to first order.
func gaussian(x, c float64) float64 {
	if math.Abs(x) > 40 {
		return 0
	}
	square := float64(x * x)
	e := math.Exp(-c * square)
	return e - e*c*math.FMA(x, x, -square)
}

func density(x float64) float64 { return gaussian(x, 0.5) / sqrt2Pi }

// hazard is λ(−t), for t ≥ 0. The rounding of t/√2 does no harm, since both factors see the same one.
func hazard(t float64) float64 {
	if t > 6 {
		return t + momentRatio(-t, 1)
	}
	t /= math.Sqrt2
	return 2 / sqrt2Pi * gaussian(t, 1) / math.Erfc(t)
}

func logNormalCDF(x float64) float64 {
	if x > 0 {
		return math.Log1p(-density(x) / hazard(x))
	}
	return -(x/2*x + math.Log(sqrt2Pi*hazard(-x)))
}

func inverseMills(x float64) float64 {
	if x > 0 {
		return density(x) / (1 - math.Erfc(x/math.Sqrt2)/2)
	}
	return hazard(-x)
}

// inverseMillsSlope is −λ·(x + λ).
func inverseMillsSlope(x float64) float64 {
	if x < -0.5 {
		mean := momentRatio(max(x, -0x1p30), 1)
		return (max(x, -0x1p30) - mean) * mean
	}
	lambda := inverseMills(x)
	return -lambda * (min(x, 40) + lambda)
}

// momentRatio is rₙ, where r₁ = x + λ and rₖ₊₁ = x + k/rₖ. For a negative x that recurrence cancels, and it runs
// backwards as Laplace's continued fraction, from an estimate far enough out for its error to die away.
func momentRatio(x, n float64) float64 {
	if !isOrder(n, 1) {
		return math.NaN()
	}
	if !(x < -0.5) {
		r := x + inverseMills(x)
		for k := 1.0; k < n; k++ {
			r = x + k/r
		}
		return r
	}
	depth := math.Sqrt(n) - 15/x
	depth = math.Ceil(depth*depth) + 12
	r := (depth + 0.5) / (math.Sqrt(x*x/4+depth+0.5) - x/2)
	for k := depth; k >= n; k-- {
		r = k / (r - x)
	}
	return r
}
