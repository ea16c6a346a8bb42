package descent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A trial is a point on the line of a search.
type trial struct {
	Point
	length, slope float64
}

// search returns a point along a direction that meets Wolfe's conditions, or else the lowest that it found, and why.
func (d *descent) search(direction []float64) (Point, Reason, error) {
	origin := trial{Point: d.at, slope: floats.Dot(direction, d.at.Grad)}
	short, long := origin, trial{length: math.Inf(1)}
	noise, reason := 16*d.Epsilon*math.Abs(d.at.Loss), Stalled
	for length, trials := 1.0, 0; trials < 40; trials++ {
		x := floats.AddScaledTo(make([]float64, len(direction)), d.at.X, length, direction)
		if slices.Equal(x, short.X) {
			break
		}
		p, err := d.f(x)
		if err != nil {
			return p, reason, err
		}
		t := trial{Point: p, length: length}
		if p.Grad == nil {
			long, reason = t, Blocked
			length = short.length + (length-short.length)/4
			continue
		}
		switch t.slope = floats.Dot(direction, p.Grad); {
		case p.Loss < -1e30:
			return p, Unbounded, nil
		case p.Loss > origin.Loss+1e-4*length*origin.slope+noise || t.slope > -0.9*origin.slope:
			long = t
		case t.slope < 0.9*origin.slope:
			short = t
		default:
			return p, Converged, nil
		}
		if width := long.length - short.length; math.IsInf(width, 1) {
			length *= 8
		} else if next := cubic(short, long); long.Grad != nil && next > 0 {
			length = short.length + width*min(max(next, 0.01), 0.9)
		} else {
			length = short.length + width/2
		}
	}
	if short.Loss < origin.Loss {
		return short.Point, reason, nil
	}
	return d.at, reason, nil
}

// cubic returns the minimum of the cubic through two trials, as a fraction of the way from a to b. It is NaN if there is none.
func cubic(a, b trial) float64 {
	width := b.length - a.length
	ga, gb := a.slope*width, b.slope*width
	theta := 3*(a.Loss-b.Loss) + ga + gb
	gamma := math.Sqrt(theta*theta - ga*gb)
	return (gamma - ga + theta) / (2*gamma - ga + gb)
}
