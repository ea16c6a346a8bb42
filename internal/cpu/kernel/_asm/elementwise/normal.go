package main

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// The kernels of the normal law stand on its hazard h(t) = φ(t)/Φ(−t) for t = |x|, which rises
// from √(2/π) towards t, and so neither underflows nor cancels in the tail.

var (
	sqrt2Pi      = parse(halfPi).sqrt().times(2)
	hazardAtZero = widen(2).div(sqrt2Pi)
)

// wideHazard takes Laplace's continued fraction in the tail. Elsewhere it sums the
// Taylor series of R = 1/h, whose coefficients follow from R′ = t·R − 1.
func wideHazard(t wide) wide {
	if t.rounded() > 6 {
		h := t
		for k := 100.0; k > 0; k-- {
			h = t.add(widen(k).div(h))
		}
		return h
	}
	sum, square, even, odd := widen(0), t.mul(t), hazardAtZero.inverse(), t
	for k := 2.0; k < 300; k += 2 {
		sum, even, odd = sum.add(even).sub(odd), even.mul(square).over(k), odd.mul(square).over(k+1)
	}
	return sum.inverse()
}

// tailFit fits f(t) from 0 to ∞ in u = 1 − 8/(t + 4).
func tailFit(f func(t wide) wide) func(v vec.Vec, t reg) reg {
	p := relativeFit(-1, 1, func(u wide) wide { return f(widen(8).div(widen(1).sub(u)).plus(-4)) })
	return func(v vec.Vec, t reg) reg { return p.at(v, v.Sub(v.Const(1), v.Div(v.Const(8), v.Add(t, v.Const(4))))) }
}

var (
	// These two rise from 2/π to 1: the slope of h's chord from 0, and that of h itself.
	hazardChord = tailFit(func(t wide) wide { return wideHazard(t).sub(hazardAtZero).div(t) })
	hazardSlope = tailFit(func(t wide) wide { return wideHazard(t).mul(wideHazard(t).sub(t)) })
)

func hazard(v vec.Vec, t reg) reg {
	h := v.Min(v.Const(1), hazardChord(v, t)) // A rounding above 1 would overflow at the greatest t.
	v.Horner(h, t, v.Const(hazardAtZero.rounded()))
	return h
}

// gaussian is exp(−c·t²), for t ≥ 0 and a c of 1 or ½. The rounding error of t² is put back to first order.
func gaussian(v vec.Vec, t reg, c float64) reg {
	t = v.Min(v.Const(40), t)
	scaled := v.Mul(t, v.Const(-c))
	exponent := v.Mul(scaled, t)
	excess := v.Load(exponent)
	v.MulSub(excess, scaled, t)
	e := exp(v, exponent)
	v.MulSub(e, e, excess)
	return e
}

func density(v vec.Vec, t reg) reg {
	return v.Mul(gaussian(v, t, 0.5), v.Const(sqrt2Pi.inverse().rounded()))
}

func isNegative(v vec.Vec, x reg) vec.Mask { return v.Compare(x, vec.Less, v.Zero()) }

// erfc is 2·Φ(−√2·t), reflected for a negative x.
func erfc(v vec.Vec, x reg) reg {
	t := abs(v, x)
	h := hazard(v, v.Mul(t, v.Const(math.Sqrt2)))
	y := v.Div(v.Mul(gaussian(v, t, 1), v.Const(hazardAtZero.rounded())), h)
	return choose(v, isNegative(v, x), v.Sub(v.Const(2), y), y)
}

// erfPower is the n of erfc t = (1 + w/n)⁻ⁿ, in which w is fitted. Squarings are quicker than an exponential.
const erfPower = 8

// erfFit fits w/t, up to an end at which erf rounds to 1. The fit may be loose as erfc falls, down to a floor.
func erfFit(end, floor float64) fit {
	return weightedFit(0, end, func(t wide) (value, weight wide) {
		base := t.mul(t).exp().mul(wideHazard(t.mul(widen(2).sqrt()))).div(hazardAtZero)
		tail := base.inverse()
		for n := 1; n < erfPower; n *= 2 {
			base = base.sqrt()
		}
		return base.plus(-1).times(erfPower).div(t), tail.plus(floor).mul(t).div(base).div(widen(1).sub(tail))
	})
}

var erfSingle, erfDouble = erfFit(4, 0x1p-22), erfFit(6, 0x1p-51)

// erf squares 1 + w/n without forming it, so that a small w keeps its digits. At n = 1, erf is w/(1 + w).
func erf(v vec.Vec, x reg) reg {
	p := vec.BySize(v, erfSingle, erfDouble)
	t := v.Min(constant(v, p.hi), abs(v, x))
	w := v.Mul(p.at(v, t), t)
	for n := float64(erfPower); n > 1; n /= 2 {
		v.Horner(w, v.Mul(w, constant(v, 0.5/n)), w)
	}
	return withSignOf(v, v.Div(w, v.Add(w, constant(v, 1))), x)
}

// logNormalCDF is −t²/2 − log(√(2π)·h) for a negative x, and otherwise log1p(−φ/h). They share one logarithm.
func logNormalCDF(v vec.Vec, x reg) reg {
	t := abs(v, x)
	h := hazard(v, t)
	tail := v.Div(density(v, t), h)
	cdf := v.Sub(v.Const(1), tail)
	lost := v.Div(v.Sub(v.Sub(v.Const(1), cdf), tail), cdf)
	rest := choose(v, isNegative(v, x), v.Mul(v.Mul(t, v.Const(0.5)), t), lost)
	y := v.Add(log(v, choose(v, isNegative(v, x), v.Mul(h, v.Const(sqrt2Pi.rounded())), cdf)), rest)
	return v.Or(y, v.SignBit())
}

func inverseMills(v vec.Vec, x reg) reg {
	t := abs(v, x)
	h := hazard(v, t)
	phi := density(v, t)
	return choose(v, isNegative(v, x), h, v.Div(phi, v.Sub(v.Const(1), v.Div(phi, h))))
}

// inverseMillsSlope is −λ·(x + λ), which would cancel for a negative x.
func inverseMillsSlope(v vec.Vec, x reg) reg {
	lambda := inverseMills(v, x)
	right := v.Mul(lambda, v.Add(v.Min(v.Const(40), x), lambda))
	left := hazardSlope(v, abs(v, x))
	return neg(v, choose(v, isNegative(v, x), left, right))
}
