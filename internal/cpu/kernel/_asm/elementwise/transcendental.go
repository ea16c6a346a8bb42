package main

import (
	"math"
	"math/big"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// Each function reduces its argument to a small interval and sums a Taylor series there,
// up to the first term that is below half a unit in the last place. The exponential, which is the most used, has a shorter fit.

func mantissaBits(v vec.Vec) int { return vec.BySize(v, 23, 52) }

func exponentBias(v vec.Vec) float64 { return vec.BySize(v, 127.0, 1023.0) }

// roundingShift is 1.5·2ᵖ, for p bits of mantissa. Adding it to x rounds x to an integer, held in the sum's low bits.
func roundingShift(v vec.Vec) float64 { return math.Ldexp(1.5, mantissaBits(v)) }

func bitsOf(v vec.Vec, x float64) uint64 {
	return vec.BySize(v, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

func shiftLeft(v vec.Vec, x reg, bits int) reg {
	r := v.New()
	vec.BySize(v, VPSLLD, VPSLLQ)(U8(bits), x, r)
	return r
}

func shiftRight(v vec.Vec, x reg, bits int) reg {
	r := v.New()
	vec.BySize(v, VPSRLD, VPSRLQ)(U8(bits), x, r)
	return r
}

// series returns Σ coefficient(i)·zⁱ for i below terms.
func series(v vec.Vec, z reg, terms int, coefficient func(i int) float64) reg {
	p := v.Load(constant(v, coefficient(terms-1)))
	for i := terms - 2; i >= 0; i-- {
		v.Horner(p, z, constant(v, coefficient(i)))
	}
	return p
}

func factorial(n int) float64 { return float64(new(big.Int).MulRange(1, int64(n)).Int64()) }

// split expands a decimal constant as a sum of n numbers of v's precision, the largest first.
func split(v vec.Vec, digits string, n int) (parts []float64) {
	rest, _ := new(big.Rat).SetString(digits)
	for range n {
		part, _ := rest.Float64()
		part = vec.BySize(v, float64(float32(part)), part)
		rest.Sub(rest, new(big.Rat).SetFloat64(part))
		parts = append(parts, part)
	}
	return parts
}

const (
	ln2    = "0.693147180559945309417232121458176568075500134360255254120680009"
	halfPi = "1.570796326794896619231321691639751442098584699687552910487472296"
)

// reduce does Cody and Waite's argument reduction, given the period as split returns it. It returns
// k = round(x/period) and r = x − k·period; rounded holds k as an integer in its low bits.
func reduce(v vec.Vec, x reg, period []float64) (rounded, k, r reg) {
	rounded = v.Load(constant(v, roundingShift(v)))
	v.MulAdd(rounded, x, constant(v, 1/period[0]))
	k, r = v.Sub(rounded, constant(v, roundingShift(v))), v.Load(x)
	for _, part := range period {
		v.MulSub(r, k, constant(v, part))
	}
	return rounded, k, r
}

// expChord is (eʳ − 1)/r, for |r| up to a little over ½·ln 2.
var expChord = weightedFit(-0.35, 0.35, func(r wide) (value, weight wide) {
	e := r.exp()
	return e.plus(-1).div(r), r.div(e)
})

// exp is 2ᵏ·eʳ. Without AVX-512's VSCALEF it applies 2ᵏ as two factors, since 2ᵏ alone may be out of range.
func exp(v vec.Vec, x reg) reg {
	least := constant(v, vec.BySize(v, -104.0, -746.0))
	vanishes := v.Compare(x, vec.Less, least)
	_, k, r := reduce(v, v.Min(constant(v, vec.BySize(v, 89.0, 710.0)), v.Max(least, x)), split(v, ln2, 2))
	y := expChord.at(v, r)
	v.Horner(y, r, constant(v, 1))
	v.MoveIf(y, vanishes, v.Zero()) // Underflow is slow on some CPUs, and common in covariance matrices.
	if v.AVX512() {
		vec.BySize(v, VSCALEFPS, VSCALEFPD)(k, y, y)
		return y
	}
	biased := constant(v, roundingShift(v)+exponentBias(v))
	first := v.Load(biased)
	v.MulAdd(first, k, constant(v, 0.5))
	second := v.Add(v.Sub(k, v.Sub(first, biased)), biased)
	return v.Mul(v.Mul(y, shiftLeft(v, first, mantissaBits(v))), shiftLeft(v, second, mantissaBits(v)))
}

// log is k·ln 2 + log(1 + f), for √½ ≤ 1 + f < √2. With s = f/(2 + f), the second term
// is 2·atanh s = f − s·(f − 2s²/3 − 2s⁴/5 − …).
func log(v vec.Vec, x reg) reg {
	low := bitsOf(v, math.Sqrt(0.5))
	shifted := v.AddInt(x, v.Bits(bitsOf(v, 1)-low))
	integers := math.Ldexp(1, mantissaBits(v))
	k := v.Sub(v.Or(shiftRight(v, shifted, mantissaBits(v)), constant(v, integers)), constant(v, integers+exponentBias(v)))
	f := v.Sub(v.AddInt(v.And(shifted, v.Bits(1<<mantissaBits(v)-1)), v.Bits(low)), constant(v, 1))

	s := v.Div(f, v.Add(f, constant(v, 2)))
	z, bracket := v.Mul(s, s), v.Load(f)
	v.MulSub(bracket, z, series(v, z, vec.BySize(v, 4, 10), func(i int) float64 { return 2 / float64(2*i+3) }))
	parts := split(v, ln2, 2)
	v.MulSub(f, s, bracket)
	v.MulAdd(f, k, constant(v, parts[1]))
	v.MulAdd(f, k, constant(v, parts[0]))
	return f
}

func largest(v vec.Vec) float64 { return vec.BySize(v, math.MaxFloat32, math.MaxFloat64) }

// logDomain is the positive normal numbers.
func logDomain(v vec.Vec) (lo, hi float64) { return math.Ldexp(1, 1-int(exponentBias(v))), largest(v) }

// log1p is log u + δ/u, where u is 1 + x rounded and δ is the rounding error.
func log1p(v vec.Vec, x reg) reg {
	u := v.Add(x, constant(v, 1))
	lost := v.Div(v.Sub(x, v.Sub(u, constant(v, 1))), u)
	return withSignOf(v, v.Add(log(v, u), lost), x)
}

func log1pDomain(v vec.Vec) (lo, hi float64) { return math.Ldexp(1, -mantissaBits(v)) - 1, largest(v) }

// expm1 is 2ᵏ·(eʳ − 1) + 2ᵏ − 1.
func expm1(v vec.Vec, x reg) reg {
	_, k, r := reduce(v, v.Max(constant(v, -40), x), split(v, ln2, 2))
	y := v.Load(r)
	v.MulAdd(y, v.Mul(r, r), series(v, r, vec.BySize(v, 7, 12), func(i int) float64 { return 1 / factorial(i+2) }))
	power := shiftLeft(v, v.Add(k, constant(v, roundingShift(v)+exponentBias(v))), mantissaBits(v))
	v.Horner(y, power, v.Sub(power, constant(v, 1)))
	return withSignOf(v, y, x)
}

// expm1Domain keeps 2ᵏ finite.
func expm1Domain(v vec.Vec) (lo, hi float64) { return -largest(v), vec.BySize(v, 88.0, 709.0) }

// tanh is ±(1 − e)/(1 + e), for e = exp(−2|x|).
func tanh(v vec.Vec, x reg) reg {
	t := expm1(v, v.Mul(abs(v, x), constant(v, -2)))
	return withSignOf(v, v.Div(abs(v, t), v.Add(t, constant(v, 2))), x)
}

// sech2 is 4e/(1 + e)², for e = exp(−2|x|).
func sech2(v vec.Vec, x reg) reg {
	e := exp(v, v.Mul(abs(v, x), constant(v, -2)))
	d := v.Add(e, constant(v, 2))
	v.Horner(d, e, constant(v, 1))
	return v.Div(v.Mul(e, constant(v, 4)), d)
}

// decay is exp(−|x|), which cannot overflow.
func decay(v vec.Vec, x reg) reg { return exp(v, v.Or(x, v.SignBit())) }

func sigmoid(v vec.Vec, x reg) reg {
	e := decay(v, x)
	return v.Div(v.Select(v.Compare(x, vec.Less, v.Zero()), e, constant(v, 1)), v.Add(e, constant(v, 1)))
}

func softplus(v vec.Vec, x reg) reg { return v.Add(log1p(v, decay(v, x)), v.Max(v.Zero(), x)) }

// sin works on |x|, since the reduction would lose the sign of −0.
func sin(v vec.Vec, x reg) reg { return v.Xor(shiftedSin(v, abs(v, x), 0), v.And(x, v.SignBit())) }

func cos(v vec.Vec, x reg) reg { return shiftedSin(v, x, 1) }

// shiftedSin returns sin(x + quarters·π/2), which is ±sin r or ±cos r by the quadrant.
func shiftedSin(v vec.Vec, x reg, quarters uint64) reg {
	rounded, _, r := reduce(v, x, split(v, halfPi, 3))
	quadrant, z := v.AddInt(rounded, v.Bits(quarters)), v.Mul(r, r)
	alternating := func(first int) reg {
		return series(v, z, vec.BySize(v, 6, 9), func(i int) float64 { return float64(1-i%2*2) / factorial(2*i+first) })
	}
	y := v.Select(v.EqualInt(v.And(quadrant, v.Bits(1)), v.Zero()), v.Mul(r, alternating(1)), alternating(0))
	return v.Xor(y, v.And(shiftLeft(v, quadrant, 8*v.Size-2), v.SignBit()))
}

// sinDomain is the range in which reduction by three terms of π/2 is accurate.
func sinDomain(vec.Vec) (lo, hi float64) { return -1 << 16, 1 << 16 }
