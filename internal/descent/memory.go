package descent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A pair is a step s, with the change y in the gradient over it. For a quadratic with the Hessian A, y = A·s.
type pair struct {
	s, y    []float64
	sy      float64
	stretch float64 // is the curvature at the step's end, over its mean
}

func between(from, to Point) pair {
	n := len(to.X)
	s, y := floats.SubTo(make([]float64, n), to.X, from.X), floats.SubTo(make([]float64, n), to.Grad, from.Grad)
	return pair{s, y, floats.Dot(s, y), 1}
}

// A memory holds the last pairs, which stand for the inverse of the Hessian.
type memory []pair

// add keeps enough pairs to span the space twice, or for many elements 50, and as few as 8 where those would take more than 64 MB.
func (m *memory) add(p pair) {
	if usable(p.sy) {
		size := max(2*len(p.s), 50)
		if len(p.s) > many {
			size = min(max(1<<22/len(p.s), 8), 50)
		}
		*m = append(slices.Delete(*m, 0, len(*m)/size), p)
	}
}

// direction returns the quasi-Newton step, by the two-loop recursion (Nocedal, 1980). Without pairs it has length 1.
func (m memory) direction(at Point) []float64 {
	d, weights := floats.ScaleTo(make([]float64, len(at.Grad)), -1, at.Grad), make([]float64, len(m))
	for i, p := range slices.Backward(m) {
		weights[i] = floats.Dot(p.s, d) / p.sy
		floats.AddScaled(d, -weights[i], p.y)
	}
	if len(m) > 0 {
		floats.Mul(d, m.diagonal(at))
	} else if norm := floats.Norm(d, 2); norm > 0 {
		floats.Scale(1/norm, d)
	}
	for i, p := range m {
		floats.AddScaled(d, weights[i]/p.stretch-floats.Dot(p.y, d)/p.sy, p.s)
	}
	return d
}

// diagonal returns the inverse Hessian that the recursion starts from, which undoes the units of the elements.
//
// By Cauchy and Schwarz, each pair has yᵢ²/sᵀy ≤ Aᵢᵢ and sᵢ²/sᵀy ≤ (A⁻¹)ᵢᵢ, so the root of their ratio has the unit of (A⁻¹)ᵢᵢ.
// It is a rough guess, so only what exceeds a factor of 10 from the median counts. The last pair sets the scale.
func (m memory) diagonal(at Point) []float64 {
	last := m[len(m)-1]
	diagonal, yy := make([]float64, len(last.s)), make([]float64, len(last.s))
	for _, p := range m {
		weight := 1 / p.sy
		for i, s := range p.s {
			diagonal[i] += weight * s * s
			yy[i] += weight * p.y[i] * p.y[i]
		}
	}
	known := yy[:0]
	for i, y := range yy {
		if diagonal[i] = math.Sqrt(diagonal[i]) / math.Sqrt(y); usable(diagonal[i]) {
			known = append(known, diagonal[i])
		}
	}
	slices.Sort(known)
	median := 1.0
	if k := len(known); k > 0 {
		median = math.Sqrt(known[k/2]) * math.Sqrt(known[(k-1)/2])
	}
	const slack = 10.0
	var long, short float64
	for i, v := range diagonal {
		if v /= median; !usable(v) {
			v = 1
		}
		diagonal[i] = v / min(max(v, 1/slack), slack)
		long += last.s[i] / diagonal[i] * last.s[i] / last.sy
		short += last.y[i] / last.sy * diagonal[i] * last.y[i]
	}
	// These give the two step lengths of Barzilai and Borwein. A few pairs soon mend a scale that is too long, but only among few elements.
	scale := long
	if len(diagonal) > few {
		scale = math.Pow(long, 0.25) * math.Pow(short, -0.75)
	}
	// An element that has hardly mattered yet would be thrown far, so the guess may not take it beyond a quarter of its reach.
	plain := floats.Norm(last.s, 2) / floats.Norm(last.y, 2)
	for i, v := range diagonal {
		diagonal[i] = min(scale*v/last.stretch, max(plain/last.stretch, max(1, math.Abs(at.X[i]))/math.Abs(4*at.Grad[i])))
	}
	return diagonal
}

func usable(v float64) bool { return v > 0 && v <= math.MaxFloat64 }
