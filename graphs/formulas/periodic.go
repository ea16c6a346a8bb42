package formulas

import (
	"math"

	"github.com/backsolve/backsolve/ops"
)

// Periodic returns exp(−2·Σⱼ sin²(π·(aⱼ − bⱼ)/periodⱼ)/ℓⱼ²). The period is positive and per feature too.
func Periodic(length, period *ops.Expr) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		checkReal(a, length, period)
		// That is an RBF kernel of points wound on a circle, which needs no sine for each pair. The winding
		// rounds each point before any two are subtracted, so float32 would lose the distances of near ones.
		length := widened(lengthScale("Periodic", "the length", length))
		period := row(perFeature("the period", widened(positive("Periodic", "the period", period)), a.Dim(-1)))
		start := ops.StopGradient(row(ops.Sum(ops.Slice(widened(a), -2, 0, min(1, a.Dim(-2))), -2)))
		p, q, half := angles(widened(a), start, period), angles(widened(b), start, period), constant(length, -0.5)
		exponent := ops.Add(measure(ops.Sin(p), ops.Sin(q), length, half), measure(ops.Cos(p), ops.Cos(q), length, half))
		return ops.Exp(ops.Cast(exponent, a.Type()))
	}}
}

// angles returns 2π·x/period less its whole turns, to full precision however far x is from 0. Only differences of
// angles matter, so the derivatives are those of 2π·(x − start)/period, which do not cancel if start is among the points.
func angles(x, start, period *ops.Expr) *ops.Expr {
	turns := ops.Div(ops.Sub(x, start), period)
	fraction := ops.StopGradient(ops.Div(remainder(x, period), period))
	return ops.Scale(ops.Add(fraction, ops.Sub(turns, ops.StopGradient(turns))), 2*math.Pi)
}

// remainder returns x − k·period in float64, for a whole number k near x/period.
// It splits both factors in halves, so that each of the four products is exact.
func remainder(x, period *ops.Expr) *ops.Expr {
	k := ops.Div(x, period)
	big := ops.Where(ops.Less(k, constant(k, 0)), constant(k, -0x1p52), constant(k, 0x1p52))
	k = ops.Sub(ops.Add(k, big), big) // Numbers of that size have no fraction.
	for _, turns := range halves(k) {
		for _, part := range halves(period) {
			x = ops.Sub(x, ops.Mul(turns, part))
		}
	}
	return x
}

// halves returns two numbers of 26 bits that add up to x, the larger first (Veltkamp's splitting). Its products are
// by powers of two, so a fused multiply-add changes nothing, and it is scaled so that only the largest x overflows.
func halves(x *ops.Expr) [2]*ops.Expr {
	small := ops.Scale(x, 0x1p-27)
	sum := ops.Add(x, small)
	high := ops.Scale(ops.Sub(sum, ops.Sub(sum, small)), 0x1p27)
	return [2]*ops.Expr{high, ops.Sub(x, high)}
}
