package main

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/cpu/kernel/_asm/vec"
)

// A fit is a smooth function on an interval, which a polynomial stands for in the kernels. That is the weighted
// least-squares fit at Chebyshev's points, of the least degree that is within a fifth of a unit in the last place.
type fit struct {
	f            func(u wide) (value, weight wide) // The weight turns an error in the value into the kernel's relative error.
	lo, hi       float64
	coefficients map[int][]float64 // by the size of an element, once they have been needed
}

func weightedFit(lo, hi float64, f func(u wide) (value, weight wide)) fit {
	return fit{f, lo, hi, map[int][]float64{}}
}

// relativeFit is for a function without zeros.
func relativeFit(lo, hi float64, f func(u wide) wide) fit {
	return weightedFit(lo, hi, func(u wide) (value, weight wide) {
		value = f(u)
		return value, value.inverse()
	})
}

func (p fit) at(v vec.Vec, u reg) reg {
	if p.coefficients[v.Size] == nil {
		p.coefficients[v.Size] = p.within(math.Ldexp(0.2, -mantissaBits(v)))
	}
	return polynomial(v, u, p.coefficients[v.Size])
}

const samples, mostTerms = 200, 40

// A curve is a polynomial, with its weighted values at the sample points.
type curve struct {
	coefficients [mostTerms]wide
	values       [samples]wide
}

func zeroCurve() (c curve) {
	copy(c.coefficients[:], slices.Repeat([]wide{widen(0)}, mostTerms))
	copy(c.values[:], slices.Repeat([]wide{widen(0)}, samples))
	return c
}

// without returns c less its projection on q.
func (c curve) without(q curve) curve {
	along, norm := widen(0), widen(0)
	for i, y := range q.values {
		along, norm = along.add(c.values[i].mul(y)), norm.add(y.mul(y))
	}
	along = along.div(norm)
	for i, y := range q.values {
		c.values[i] = c.values[i].sub(y.mul(along))
	}
	for i, y := range q.coefficients {
		c.coefficients[i] = c.coefficients[i].sub(y.mul(along))
	}
	return c
}

// within takes one orthogonal polynomial after another out of the residual, as Forsythe does.
// The residual's values are those of p − f, and its coefficients those of p.
func (p fit) within(tolerance float64) (coefficients []float64) {
	var points [samples]wide
	residual, q := zeroCurve(), zeroCurve()
	q.coefficients[0] = widen(1)
	for i := range points {
		// The points are rounded down to a coarse grid, so that the machine's cosine has no say in
		// the kernels, and are set off from it, so that none is a removable singularity.
		place := (math.Floor(0x1p20*math.Cos(math.Pi*(float64(i)+0.5)/samples)) + 0.5) / 0x1p20
		points[i] = widen(place).plus(1).times((p.hi - p.lo) / 2).plus(p.lo)
		value, weight := p.f(points[i])
		residual.values[i], q.values[i] = value.mul(weight).times(-1), weight
	}
	tooLarge := func(e wide) bool { return math.Abs(e.rounded()) > tolerance }
	for basis := []curve{q}; len(basis) < mostTerms; basis = append(basis, q) {
		if residual = residual.without(q); !slices.ContainsFunc(residual.values[:], tooLarge) {
			for _, c := range residual.coefficients[:len(basis)] {
				coefficients = append(coefficients, c.rounded())
			}
			return coefficients
		}
		copy(q.coefficients[1:], q.coefficients[:])
		q.coefficients[0] = widen(0)
		for i, u := range points {
			q.values[i] = q.values[i].mul(u)
		}
		for _, earlier := range basis[max(0, len(basis)-2):] {
			q = q.without(earlier)
		}
	}
	panic("no polynomial of a modest degree fits")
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
