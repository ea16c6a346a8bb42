package exact

import (
	"math"
	"math/big"
	"math/cmplx"
	"sync"
)

// precision, in bits, leaves a float64's digits after a cancellation that spans all its negative exponents.
const precision = 1536

// A wide is a complex number of that precision. Its parts are never written again.
type wide struct{ re, im *big.Float }

func fresh() *big.Float { return new(big.Float).SetPrec(precision) }

func widen(z complex128) wide { return wide{big.NewFloat(real(z)), big.NewFloat(imag(z))} }

func (a wide) rounded() complex128 {
	re, _ := a.re.Float64()
	im, _ := a.im.Float64()
	return complex(re, im)
}

// exponent is that of x's leading bit, and very low for 0.
func exponent(x *big.Float) int {
	if x.Sign() == 0 {
		return math.MinInt32
	}
	return x.MantExp(nil)
}

func (a wide) exponent() int { return max(exponent(a.re), exponent(a.im)) }

// sum leaves out a term too small to matter, which package big would spend time and memory to line up.
func sum(x, y *big.Float) *big.Float {
	switch gap := exponent(x) - exponent(y); {
	case gap > precision:
		return x
	case gap < -precision:
		return y
	}
	return fresh().Add(x, y)
}

func product(x, y *big.Float) *big.Float { return fresh().Mul(x, y) }

func negative(x *big.Float) *big.Float { return fresh().Neg(x) }

func (a wide) add(b wide) wide { return wide{sum(a.re, b.re), sum(a.im, b.im)} }

func (a wide) neg() wide { return wide{negative(a.re), negative(a.im)} }

func (a wide) conj() wide { return wide{a.re, negative(a.im)} }

func (a wide) mul(b wide) wide {
	return wide{sum(product(a.re, b.re), negative(product(a.im, b.im))), sum(product(a.re, b.im), product(a.im, b.re))}
}

func (a wide) over(x *big.Float) wide { return wide{fresh().Quo(a.re, x), fresh().Quo(a.im, x)} }

func (a wide) inverse() wide { return a.conj().over(a.mul(a.conj()).re) }

// shifted is a·2ᵉ.
func (a wide) shifted(e int) wide {
	return wide{fresh().SetMantExp(a.re, e), fresh().SetMantExp(a.im, e)}
}

// twoPi has bits enough to reduce any float64. It is 32·atan(1/5) − 8·atan(1/239), by Machin's formula.
var twoPi = sync.OnceValue(func() *big.Float {
	const bits = precision + 1100
	total := new(big.Int)
	for _, c := range [][2]int64{{32, 5}, {-8, 239}} {
		power := new(big.Int).Lsh(big.NewInt(c[0]), bits)
		power.Quo(power, big.NewInt(c[1]))
		for k := int64(1); power.Sign() != 0; k += 2 {
			total.Add(total, new(big.Int).Quo(power, big.NewInt(k)))
			power.Quo(power, big.NewInt(-c[1]*c[1]))
		}
	}
	return new(big.Float).SetMantExp(new(big.Float).SetInt(total), -bits)
})

// exp sums the series of a small a/2ᵏ, and squares that k times.
func (a wide) exp() wide {
	const far, small = 20, -24
	if exponent(a.re) > far {
		a.re = big.NewFloat(float64(a.re.Sign() << far))
	}
	if exponent(a.im) > 2 {
		turns, _ := new(big.Float).Quo(a.im, twoPi()).Int(nil)
		a.im = fresh().Sub(a.im, new(big.Float).Mul(twoPi(), new(big.Float).SetInt(turns)))
	}
	k := max(0, a.exponent()-small)
	a = a.shifted(-k)
	total := widen(1)
	for n, term := 2, a; term.exponent() > -precision; n++ {
		total, term = total.add(term), term.mul(a).over(big.NewFloat(float64(n)))
	}
	for range k {
		total = total.mul(total)
	}
	return total
}

// log corrects a guess y by the series of log(1 − w), for 1 − w = a·e⁻ʸ.
func (a wide) log() wide {
	e := a.exponent()
	total := widen(cmplx.Log(a.shifted(-e).rounded()) + complex(float64(e)*math.Ln2, 0))
	w := widen(1).add(a.mul(total.neg().exp()).neg())
	for n, power := 1, w; power.exponent() > -precision; n++ {
		total, power = total.add(power.over(big.NewFloat(float64(-n)))), power.mul(w)
	}
	return total
}
