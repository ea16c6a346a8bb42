package main

import "github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"

// The kernels for log Γ and its derivatives take a positive x. From stirlingFrom on they sum Stirling's
// series (DLMF 5.11). Below, they divide out the zeros and the pole at 0, and fit what is left.

const (
	stirlingFrom = 8
	digammaRoot  = "1.461632144968362341262659542325721328468196204006446351295988409"
)

// logGammas returns log Γ(x) and its first two derivatives, by the recurrence up to 64 and Stirling's series there.
func logGammas(x wide) (d [3]wide) {
	rising := widen(1)
	for d[1], d[2] = widen(0), widen(0); x.rounded() < 64; x = x.plus(1) {
		r := x.inverse()
		rising, d[1], d[2] = rising.mul(x), d[1].sub(r), d[2].add(r.mul(r))
	}
	r, log := x.inverse(), x.log()
	d[0] = x.plus(-0.5).mul(log).sub(x).add(sqrt2Pi.div(rising).log())
	d[1], d[2] = d[1].add(log).sub(r.over(2)), d[2].add(r).add(r.mul(r).over(2))
	for n, power := 2.0, r.mul(r); int(n) < len(bernoulli); n, power = n+2, power.mul(r).mul(r) {
		term := bernoulli[int(n)].mul(power)
		d = [3]wide{d[0].add(term.mul(x).over(n * (n - 1))), d[1].sub(term.over(n)), d[2].add(term.mul(r))}
	}
	return d
}

// nearFit fits f(w) from 0 to stirlingFrom in u = (w − 2)/(w + 4), which keeps the poles from −1 down far off.
func nearFit(f func(w wide) wide) func(v vec.Vec, w reg) reg {
	p := relativeFit(-0.5, 0.5, func(u wide) wide { return f(u.times(4).plus(2).div(widen(1).sub(u))) })
	return func(v vec.Vec, w reg) reg { return p.at(v, v.Div(v.Sub(w, v.Const(2)), v.Add(w, v.Const(4)))) }
}

var (
	lgammaNear   = nearFit(func(w wide) wide { return logGammas(w.plus(1))[0].div(w.mul(w.plus(-1))) })
	digammaNear  = nearFit(func(x wide) wide { return logGammas(x)[1].mul(x).div(x.sub(parse(digammaRoot))) })
	trigammaNear = nearFit(func(x wide) wide { return logGammas(x.plus(1))[2].mul(x.plus(1)) })
)

// stirling returns Σ Bₙ·rⁿ⁻²/divisor(n) over the even n from 2, for r = 1/x.
func stirling(v vec.Vec, r reg, divisor func(n float64) float64) reg {
	return series(v, v.Mul(r, r), vec.BySize(v, 3, 10), func(i int) float64 { return bernoulli[2*i+2].over(divisor(float64(2*i + 2))).rounded() })
}

func isNear(v vec.Vec, x reg) vec.Mask { return v.Compare(x, vec.Less, v.Const(stirlingFrom)) }

// lgamma is log Γ(1 + w) for w = x − 1 or, below 1, log Γ(1 + x) − log x.
func lgamma(v vec.Vec, x reg) reg {
	logX, small := log(v, x), v.Compare(x, vec.Less, v.Const(1))
	w := choose(v, small, x, v.Sub(x, v.Const(1)))
	near := v.Mul(lgammaNear(v, w), v.Sub(w, v.Const(1)))
	v.Horner(near, w, choose(v, small, neg(v, logX), v.Zero()))

	r := v.Div(v.Const(1), x)
	far := stirling(v, r, func(n float64) float64 { return n * (n - 1) })
	v.Horner(far, r, v.Const(sqrt2Pi.log().plus(-0.5).rounded()))
	v.MulAdd(far, v.Sub(x, v.Const(0.5)), v.Sub(logX, v.Const(1)))
	return choose(v, isNear(v, x), near, far)
}

func digamma(v vec.Vec, x reg) reg {
	root := split(v, digammaRoot, 2)
	near := v.Div(v.Mul(digammaNear(v, x), v.Sub(v.Sub(x, v.Const(root[0])), v.Const(root[1]))), x)

	far, r := log(v, x), v.Div(v.Const(1), x)
	tail := stirling(v, r, func(n float64) float64 { return n })
	v.Horner(tail, r, v.Const(0.5))
	v.MulSub(far, tail, r)
	return choose(v, isNear(v, x), near, far)
}

// trigamma is 1/x² + ψ′(1 + x) below stirlingFrom.
func trigamma(v vec.Vec, x reg) reg {
	near, r := v.Div(trigammaNear(v, x), v.Add(x, v.Const(1))), v.Div(v.Const(1), x)
	v.MulAdd(near, r, r)

	far := stirling(v, r, func(float64) float64 { return 1 })
	v.Horner(far, r, v.Const(0.5))
	v.Horner(far, v.Mul(r, r), r)
	return choose(v, isNear(v, x), near, far)
}
