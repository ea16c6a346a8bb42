package descent

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A pair is a step s, with the change y in the gradient over it.
type pair struct {
	s, y []float64
	sy   float64
}

// A memory holds the last steps, which stand for the inverse of the Hessian.
type memory struct{ pairs []pair }

func (m *memory) add(from, to Point) {
	n := len(to.X)
	p := pair{s: floats.SubTo(make([]float64, n), to.X, from.X), y: floats.SubTo(make([]float64, n), to.Grad, from.Grad)}
	if p.sy = floats.Dot(p.s, p.y); p.sy > 0 {
		m.pairs = append(m.pairs[max(0, len(m.pairs)-30):], p)
	}
}

// direction returns the quasi-Newton step, by the two-loop recursion (Nocedal, 1980).
func (m *memory) direction(grad []float64) []float64 {
	d, weights := slices.Clone(grad), make([]float64, len(m.pairs))
	for i, p := range slices.Backward(m.pairs) {
		weights[i] = floats.Dot(p.s, d) / p.sy
		floats.AddScaled(d, -weights[i], p.y)
	}
	if len(m.pairs) > 0 {
		last := m.pairs[len(m.pairs)-1]
		floats.Scale(last.sy/floats.Dot(last.y, last.y), d)
	} else if norm := floats.Norm(d, 2); norm > 0 {
		floats.Scale(1/norm, d)
	}
	for i, p := range m.pairs {
		floats.AddScaled(d, weights[i]-floats.Dot(p.y, d)/p.sy, p.s)
	}
	floats.Scale(-1, d)
	return d
}
