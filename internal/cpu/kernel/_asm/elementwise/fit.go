package main

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A fit is a smooth function without zeros on an interval, which a polynomial stands for in the kernels.
// That is the interpolant at Chebyshev's points, of the least degree that is within a fifth of a unit
// in the last place. It is found when it is first needed.
type fit struct {
	f            func(u wide) wide
	lo, hi       float64
	coefficients map[int][]float64 // by the size of an element
}

func newFit(lo, hi float64, f func(u wide) wide) fit { return fit{f, lo, hi, map[int][]float64{}} }

func (p fit) at(v vec.Vec, u reg) reg {
	if p.coefficients[v.Size] == nil {
		p.coefficients[v.Size] = p.within(math.Ldexp(0.2, -mantissaBits(v)))
	}
	return polynomial(v, u, p.coefficients[v.Size])
}

func (p fit) within(tolerance float64) (coefficients []float64) {
	checks, want := p.sample(101)
	for terms := 2; terms < 40; terms++ {
		c, worst := interpolate(p.sample(terms)), 0.0
		for i, u := range checks {
			got := widen(0)
			for _, next := range slices.Backward(c) {
				got = got.mul(u).add(next)
			}
			worst = max(worst, math.Abs(got.div(want[i]).plus(-1).rounded()))
		}
		if worst < tolerance {
			for _, x := range c {
				coefficients = append(coefficients, x.rounded())
			}
			return coefficients
		}
	}
	panic("no polynomial of a modest degree fits")
}

// sample returns n of Chebyshev's points, and the function there. They are rounded to a coarse grid, so that
// the machine's cosine has no say in the kernels, and set off from it, so that none is a removable singularity.
func (p fit) sample(n int) (points, values []wide) {
	for i := range n {
		place := (math.Floor(0x1p16*math.Cos(math.Pi*(float64(i)+0.5)/float64(n))+0.5) - 0.25) / 0x1p16
		u := widen(place).plus(1).times((p.hi - p.lo) / 2).plus(p.lo)
		points, values = append(points, u), append(values, p.f(u))
	}
	return points, values
}

// interpolate returns the coefficients of the polynomial through some points, in place of the values:
// it takes Newton's divided differences, and multiplies his form out.
func interpolate(points, c []wide) []wide {
	for k := 1; k < len(c); k++ {
		for i := len(c) - 1; i >= k; i-- {
			c[i] = c[i].sub(c[i-1]).div(points[i].sub(points[i-k]))
		}
	}
	for k := len(c) - 2; k >= 0; k-- {
		for i := k; i < len(c)-1; i++ {
			c[i] = c[i].sub(c[i+1].mul(points[k]))
		}
	}
	return c
}

// polynomial returns Σ c[i]·uⁱ. After the first, the odd and even terms are summed apart, which halves the latency.
func polynomial(v vec.Vec, u reg, c []float64) reg {
	square := v.Mul(u, u)
	var halves [2]reg
	for i := len(c) - 1; i > 0; i-- {
		if halves[i%2] == nil {
			halves[i%2] = v.Const(c[i])
		} else {
			v.Horner(halves[i%2], square, v.Const(c[i]))
		}
	}
	v.MulAdd(halves[1], halves[0], u)
	v.Horner(halves[1], u, v.Const(c[0]))
	return halves[1]
}
