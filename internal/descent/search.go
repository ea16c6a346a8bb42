package descent

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A trial is a point on the line of a search.
type trial struct {
	Point
	length, slope float64
}

// search returns a point along a direction that meets Wolfe's weak conditions, but for the loss's noise (Hager and
// Zhang, 2005). Failing that it says why, and returns the lowest point that it found, or none.
func (d *descent) search(direction []float64) (Point, Reason) {
	origin, reach := trial{Point: d.at, slope: floats.Dot(direction, d.at.Grad)}, d.reach(direction)
	if !usable(-origin.slope) {
		return Point{}, Stalled
	}
	// Steps keep falling short where the curvature fades, as when a variance goes to 0 on a log scale.
	// A step beyond reach could land on a plateau, so the slope must first ask for it.
	first := min(1, reach)
	if d.short >= 2 {
		first = min(1.5, reach)
	}
	short, long, reason := origin, trial{}, Stalled // The point is between these, once there is a long one.
	length, growth := first, 4.0
	for range 50 {
		t := trial{Point: d.try(length, direction), length: length}
		if t.Grad != nil {
			t.slope = floats.Dot(direction, t.Grad)
		}
		switch change := t.Loss - origin.Loss; {
		case t.Grad == nil:
			long, reason = t, Blocked
		case math.Abs(change) > max(d.noise(), 100*length*max(-origin.slope, math.Abs(t.slope))) && math.Abs(change) < 1e-4*d.size() && length < 1e-4*reach:
			d.roughness, short, long, length = math.Abs(change), origin, trial{}, first
			continue
		case change > 1e-4*length*origin.slope+d.noise(), change > -d.noise() && t.slope > -origin.slope:
			long = t
		case change < 0 && d.far(t.Point):
			return t.Point, Unbounded
		case t.slope >= 0.95*origin.slope:
			d.hemmed = 0
			return t.Point, Converged
		case long.X != nil && long.Grad == nil && long.length <= 16*length && change < -d.noise() && d.hemmed < 4*patience:
			d.hemmed++ // From the very edge no direction might lead on.
			return t.Point, Converged
		default:
			short = t
		}
		width := long.length - short.length
		switch {
		case long.X == nil:
			factor := growth
			if t.slope > origin.slope { // The secant tells where the slope ends.
				factor = min(growth, origin.slope/(origin.slope-t.slope))
			}
			length, growth = length*factor, 2*growth
			continue
		case long.Grad != nil:
			length = short.length + width*interpolate(short, long, d.noise())
		case short.length == 0:
			length, growth = length/growth, 2*growth
		default:
			length = math.Sqrt(short.length) * math.Sqrt(long.length)
		}
		if -short.slope*width < d.tolerance()/64 && short.slope >= origin.slope || floats.Equal(short.X, long.X) || width < 1e-3*short.length {
			break
		}
	}
	if short.Loss < origin.Loss {
		return short.Point, reason
	}
	return Point{}, reason
}

// far reports whether the loss, or an element along which it still falls, has left every scale that the start could have meant.
func (d *descent) far(p Point) bool {
	for i, x := range p.X {
		if math.Abs(x) > 1e30*max(1, math.Abs(d.start.X[i])) && -x*p.Grad[i] > d.noise() {
			return true
		}
	}
	return p.Loss < -1e100*max(1, math.Abs(d.start.Loss))
}

// interpolate returns where to look between two trials, as a fraction of the way from a to b. That is the minimum of
// the cubic through both, drawn towards a parabola's after a steep rise (Moré and Thuente, 1994).
func interpolate(a, b trial, noise float64) float64 {
	width, rise := b.length-a.length, b.Loss-a.Loss
	ga, gb := a.slope*width, b.slope*width
	theta := ga + gb - 3*rise
	gamma := math.Sqrt(theta*theta - ga*gb)
	fraction := (gamma - ga + theta) / (2*gamma - ga + gb)
	switch parabola := ga / (2 * (ga - rise)); {
	case math.Abs(rise) < noise && gb > 0:
		fraction = ga / (ga - gb)
	case !(fraction > 0):
		fraction = 0.25
	case rise > 0 && parabola < fraction:
		fraction = (fraction + parabola) / 2
	}
	return min(max(fraction, 0.01), 0.9)
}
