package descent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// fresh is the least share of a pair's curvature that must be new to a basis, since the rest cancels.
const fresh = 0.01

// A basis holds pairs that are conjugate, with what they make of Newton's equations.
type basis struct {
	pairs    []pair
	step     []float64 // is Newton's, within their span
	residual []float64 // is the gradient that the step leaves
	diagonal []float64 // bounds that of the Hessian from below
}

// conjugate returns p without its parts along the basis.
func (b *basis) conjugate(p pair) pair {
	s, y := slices.Clone(p.s), slices.Clone(p.y)
	for _, q := range b.pairs {
		part := floats.Dot(q.s, y) / q.sy
		floats.AddScaled(s, -part, q.s)
		floats.AddScaled(y, -part, q.y)
	}
	return pair{s, y, floats.Dot(s, y), 1}
}

func (b *basis) add(p pair, grad []float64) {
	part := -floats.Dot(p.s, grad) / p.sy
	floats.AddScaled(b.step, part, p.s)
	floats.AddScaled(b.residual, part, p.y)
	for i, y := range p.y {
		b.diagonal[i] += y / p.sy * y
	}
	b.pairs = append(b.pairs, p)
}

// unexplored returns the next conjugate direction, and a bound on what the residual can gain if the elements are independent.
// An element whose gradient has never changed outweighs all others.
func (b *basis) unexplored(x []float64) (direction []float64, bound float64) {
	direction = make([]float64, len(x))
	for i, r := range b.residual {
		if r != 0 {
			direction[i] = -math.Copysign(min(math.Abs(r)/b.diagonal[i], 1e30*max(1, math.Abs(x[i]))), r)
		}
	}
	bound = -floats.Dot(direction, b.residual) / 2
	for _, q := range b.pairs {
		floats.AddScaled(direction, -floats.Dot(q.y, direction)/q.sy, q.s)
	}
	return direction, bound
}

// dismiss takes out of the residual the elements that make a direction's slope.
func (b *basis) dismiss(direction []float64) {
	shares := floats.MulTo(make([]float64, len(direction)), direction, b.residual)
	most := floats.Norm(shares, math.Inf(1))
	for i, share := range shares {
		if math.Abs(share) >= most/10 {
			b.residual[i] = 0
		}
	}
}

// survey looks for a gain of more than enough. It returns a direction that promises one, or a point that has one, or neither.
//
// It solves Newton's equations by conjugate gradients, with differences of the gradient for products with the Hessian.
// The last steps serve for the first of those, if they were short enough for the loss to be quadratic over them.
func (d *descent) survey(enough float64) (direction []float64, lower Point) {
	n := len(d.at.X)
	b := basis{step: make([]float64, n), residual: slices.Clone(d.at.Grad), diagonal: make([]float64, n)}
	rise := math.Sqrt(enough) * math.Sqrt(max(enough, d.size())) // is the sᵀy of a probe: far above noise, and still near
	for _, p := range slices.Backward(d.memory) {
		if p.sy > 1e3*rise || d.reach(p.s) < 8 || len(b.pairs) == n {
			break
		} else if q := b.conjugate(p); q.sy > fresh*p.sy {
			b.add(q, d.at.Grad)
		}
	}
	known, measured, probes := len(b.pairs), false, n+10 // Some probes are too long, and are made again.
	if n > many {
		probes = 10
	}
	var probe []float64
	for i := 0; ; i++ {
		unexplored, bound := b.unexplored(d.at.X)
		if len(b.pairs) == n || bound <= min(enough, 1e-11*max(1, d.size()))/1e8 { // Correlations can hide this factor.
			measured = true
			break
		}
		if i == probes {
			break
		}
		if probe == nil {
			curvature := 0.0
			for i, v := range unexplored {
				curvature += b.diagonal[i] * v * v
			}
			probe = unexplored
			floats.Scale(math.Copysign(min(math.Sqrt(rise/curvature), d.reach(probe)/8), d.gain(probe)), probe)
		}
		at := d.try(1, probe)
		if at.Grad == nil {
			floats.Scale(-0.1, probe)
			continue
		}
		p := between(d.at, at)
		switch q := b.conjugate(p); {
		case p.sy > 1e4*rise:
			floats.Scale(math.Sqrt(rise/p.sy), probe)
		case p.sy <= 0: // This is a plateau, or a direction that the loss ignores.
			floats.Scale(math.Copysign(1, d.gain(probe)), probe)
			if d.gain(probe) > enough {
				return probe, Point{}
			} else if lower, _ = d.search(probe); lower.X != nil && lower.Loss < d.at.Loss-max(enough, d.noise()) {
				return nil, lower
			}
			b.dismiss(probe)
			probe, measured = nil, true
		case q.sy < fresh*p.sy:
			probe = q.s
			floats.Scale(min(1, d.reach(probe)/8), probe)
		default:
			b.add(q, d.at.Grad)
			probe, measured = nil, true
		}
	}
	switch {
	case !(d.gain(b.step) <= enough):
		for _, p := range b.pairs[known:] {
			d.memory.add(p)
		}
		return b.step, Point{}
	case !measured && known == 0:
		return memory{}.direction(d.at), Point{}
	}
	return nil, d.escape(b.diagonal, max(enough, d.noise()))
}
