package exact

import (
	"math/big"
	"sync"
)

// The functions here take real numbers. Their asymptotic series and continued
// fractions are cut off after about 35 digits, and the rest has the full precision.

func constant(x *big.Float) Number {
	return Number{wide{x, fresh()}, widen(0), widen(0), widen(0)}
}

func pi() Number { return constant(twoPi()).Scale(0.5) }

func (x Number) real() float64 { return real(x.Value()) }

// bernoulli holds B₂, B₄ and so on, from Σ Bⱼ·C(n + 1, j) = 0 over j ≤ n.
var bernoulli = sync.OnceValue(func() (even []*big.Float) {
	all := []*big.Rat{big.NewRat(1, 1)}
	for n := int64(1); n <= 30; n++ {
		total := new(big.Rat)
		for j, b := range all {
			total.Sub(total, new(big.Rat).Mul(b, new(big.Rat).SetFrac(new(big.Int).Binomial(n+1, int64(j)), big.NewInt(n+1))))
		}
		if all = append(all, total); n%2 == 0 {
			even = append(even, fresh().SetRat(total))
		}
	}
	return even
})

// asymptotic is where Stirling's series takes over from the recurrence of Γ.
const asymptotic = 30

// stirling is Σ B₂ₖ/(divisor(2k)·x²ᵏ).
func (x Number) stirling(divisor func(n float64) float64) Number {
	total, z := Constant(0), Constant(1).Div(x.Mul(x))
	for k := len(bernoulli()); k > 0; k-- {
		total = total.Add(constant(fresh().Quo(bernoulli()[k-1], big.NewFloat(divisor(float64(2*k)))))).Mul(z)
	}
	return total
}

// Lgamma returns log |Γ(x)|. Its constant term is such that it is exactly 0 at 1 and 2.
func (x Number) Lgamma() Number {
	if x.real() < 0 {
		return pi().Div(x.Mul(pi()).Sin().Abs()).Log().Sub(Constant(1).Sub(x).Lgamma())
	}
	return x.lgammaPlusConstant().Sub(lgammaConstant())
}

var lgammaConstant = sync.OnceValue(Constant(1).lgammaPlusConstant)

func (x Number) lgammaPlusConstant() Number {
	rising := Constant(1)
	for ; x.real() < asymptotic; x = x.Shift(1) {
		rising = rising.Mul(x)
	}
	series := x.stirling(func(n float64) float64 { return n * (n - 1) })
	return x.Shift(-0.5).Mul(x.Log()).Add(x.Mul(series.Shift(-1))).Sub(rising.Log())
}

// Digamma returns Γ′(x)/Γ(x).
func (x Number) Digamma() Number {
	if x.real() < 0 {
		angle := x.Mul(pi())
		return Constant(1).Sub(x).Digamma().Sub(pi().Mul(angle.Cos()).Div(angle.Sin()))
	}
	total := Constant(0)
	for ; x.real() < asymptotic; x = x.Shift(1) {
		total = total.Sub(Constant(1).Div(x))
	}
	return total.Add(x.Log()).Sub(Constant(0.5).Div(x)).Sub(x.stirling(func(n float64) float64 { return n }))
}

var (
	sqrt2      = sync.OnceValue(Constant(2).Sqrt)
	logSqrt2Pi = sync.OnceValue(func() Number { return pi().Scale(2).Log().Scale(0.5) })
)

func (x Number) logDensity() Number { return x.Mul(x).Scale(-0.5).Sub(logSqrt2Pi()) }

// normalTail is where Laplace's continued fraction takes over from the series of Φ.
const normalTail = 10

// laplace is φ(x)/Φ(−x), for x in the tail.
func (x Number) laplace() Number {
	r := x
	for k := 10 + int(300/x.real()); k > 0; k-- {
		r = x.Add(Constant(complex(float64(k), 0)).Div(r))
	}
	return r
}

// normalCDF is Φ, which is ½ + φ(x)·(x + x³/3 + x⁵/(3·5) + …).
func (x Number) normalCDF() Number {
	switch {
	case x.real() > normalTail:
		return Constant(1).Sub(x.Scale(-1).normalCDF())
	case x.real() < -normalTail:
		return x.logDensity().Exp().Div(x.Scale(-1).laplace())
	}
	density, total, square := x.logDensity().v.exp(), widen(0), x.v.mul(x.v)
	for n, term := 3, x.v; term.exponent() > -precision; n += 2 {
		total, term = total.add(term), term.mul(square).over(big.NewFloat(float64(n)))
	}
	return x.through(widen(0.5).add(density.mul(total)), density, density.mul(x.v).neg())
}

// LogNormalCDF returns log Φ(x).
func (x Number) LogNormalCDF() Number {
	if x.real() < -normalTail {
		return x.logDensity().Sub(x.Scale(-1).laplace().Log())
	}
	return x.normalCDF().Log()
}

// Erfc returns 1 − erf x.
func (x Number) Erfc() Number { return x.Mul(sqrt2()).Scale(-1).normalCDF().Scale(2) }

// Atan2 returns the angle of the point (abscissa, x).
func (x Number) Atan2(abscissa Number) Number {
	log := abscissa.Add(x.Scale(1i)).Log()
	return log.Sub(log.Conj()).Scale(-0.5i)
}
