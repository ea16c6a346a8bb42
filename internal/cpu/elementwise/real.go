package elementwise

import "math"

// The functions here and in complex.go overflow, underflow or lose digits only where their
// results must. CUDA's functions.cuh has the same formulas.

const leastNormal = 0x1p-1022

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// exp works around math.Exp on amd64, which overflows early, from 709.44 on.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// pow is math.Pow, corrected for a subnormal base, whose logarithm is wrong on amd64.
func pow(x, y float64) float64 {
	if x > 0 && x < leastNormal {
		return math.Pow(x*0x1p52, y) * math.Pow(0x1p-52, y)
	}
	return math.Pow(x, y)
}

func sech2(x float64) float64 {
	e := math.Exp(-2 * math.Abs(x))
	return 4 * e / ((1 + e) * (1 + e))
}

func sigmoid(x float64) float64 {
	e := math.Exp(-math.Abs(x))
	return choose(x < 0, e, 1) / (1 + e)
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// atan2 is math.Atan2, corrected for a negative y and x whose quotient underflows, where that gives +π.
func atan2(y, x float64) float64 { return math.Copysign(math.Atan2(math.Abs(y), x), y) }

// atan2Slope is x/(x² + y²), with both scaled by a power of two that brings the larger near 1.
func atan2Slope(x, y float64) float64 {
	size := max(math.Abs(x), math.Abs(y))
	if size == 0 || math.IsInf(size, 0) {
		return 0
	}
	scale := math.Ldexp(1, -math.Ilogb(max(size, leastNormal)))
	x, y = x*scale, y*scale
	return x * scale / (x*x + y*y)
}
