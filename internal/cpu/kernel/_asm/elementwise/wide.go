package main

import "math/big"

// A wide is a real number of 256 bits, in which the functions to be fitted are evaluated.
type wide struct{ *big.Float }

const wideBits = 256

func fresh() *big.Float { return new(big.Float).SetPrec(wideBits) }

func widen(x float64) wide { return wide{fresh().SetFloat64(x)} }

func parse(digits string) wide {
	x, ok := fresh().SetString(digits)
	if !ok {
		panic(digits)
	}
	return wide{x}
}

func (a wide) add(b wide) wide { return wide{fresh().Add(a.Float, b.Float)} }
func (a wide) sub(b wide) wide { return wide{fresh().Sub(a.Float, b.Float)} }
func (a wide) mul(b wide) wide { return wide{fresh().Mul(a.Float, b.Float)} }
func (a wide) div(b wide) wide { return wide{fresh().Quo(a.Float, b.Float)} }
func (a wide) sqrt() wide      { return wide{fresh().Sqrt(a.Float)} }

func (a wide) plus(c float64) wide  { return a.add(widen(c)) }
func (a wide) times(c float64) wide { return a.mul(widen(c)) }
func (a wide) over(c float64) wide  { return a.div(widen(c)) }
func (a wide) inverse() wide        { return widen(1).div(a) }

func (a wide) rounded() float64 {
	x, _ := a.Float64()
	return x
}

// oddReciprocals is 1 + z/3 + z²/5 + …, for |z| ≤ ¼. That is atanh(s)/s for z = s², and atan(s)/s for z = −s².
func oddReciprocals(z wide) wide {
	sum := widen(0)
	for k := wideBits + 1.0; k > 0; k -= 2 {
		sum = sum.mul(z).add(widen(k).inverse())
	}
	return sum
}

// exp is for 0 ≤ a < 40.
func (a wide) exp() wide {
	sum := widen(1)
	for k := 300.0; k > 0; k-- {
		sum = sum.mul(a).over(k).plus(1)
	}
	return sum
}

func (a wide) log() wide {
	mantissa := wide{fresh()}
	exponent := a.MantExp(mantissa.Float)
	s := mantissa.plus(-1).div(mantissa.plus(1))
	return oddReciprocals(s.mul(s)).mul(s).times(2).add(parse(ln2).times(float64(exponent)))
}

// bernoulli holds Bernoulli's numbers B₀ to B₄₀, from Σ Bⱼ·C(n + 1, j) = 0 over j ≤ n.
var bernoulli = func() []wide {
	b := []wide{widen(1)}
	for n := 1.0; n <= 40; n++ {
		sum, binomial := widen(0), widen(1)
		for j := range b {
			sum, binomial = sum.sub(b[j].mul(binomial)), binomial.times(n+1-float64(j)).over(float64(j+1))
		}
		b = append(b, sum.over(n+1))
	}
	return b
}()
