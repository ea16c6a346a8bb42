package descent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// escape looks further for a point that is lower by more than enough, since the gradient says nothing where the loss is flat.
// It costs no evaluation unless some element is flat, and one or two if the loss ignores that.
func (d *descent) escape(curvature []float64, enough float64) Point {
	lower := d.leaveSaddle(enough)
	if lower.X == nil {
		lower = d.leavePlateau(d.start.X, curvature, enough)
	}
	if lower.X == nil { // The start may have been on the plateau too.
		lower = d.leavePlateau(make([]float64, len(curvature)), curvature, enough)
	}
	return lower
}

// leaveSaddle nudges the elements that have no slope and have never moved. They may be at a point of symmetry, such as a deviation of 0.
func (d *descent) leaveSaddle(enough float64) Point {
	nudge := make([]float64, len(d.at.X))
	for i, g := range d.at.Grad {
		if g == 0 && d.at.X[i] == d.start.X[i] {
			nudge[i] = math.Sin(float64((i+1)*(i+1))) * max(1, math.Abs(d.at.X[i]))
		}
	}
	for range 2 {
		reach := d.reach(nudge)
		if !usable(reach) {
			break
		}
		at := d.try(reach/32, nudge)
		if at.Loss < d.at.Loss-enough {
			return at
		} else if at.Grad == nil {
			break
		}
		// If the loss curves upward along the nudge, the next is conjugate to it.
		p := between(d.at, at)
		for i, s := range p.s {
			if s == 0 {
				p.y[i] = 0
			}
		}
		floats.AddScaledTo(nudge, p.y, -floats.Dot(p.y, p.y)/p.sy, p.s)
	}
	return Point{}
}

// leavePlateau moves towards a place the elements along which the loss is flat, unless what slope there is points away.
// They may have drifted very far, so it bisects the logarithm of their distance from there.
func (d *descent) leavePlateau(place, curvature []float64, enough float64) Point {
	home, way := slices.Clone(d.at.X), make([]float64, len(d.at.X))
	for i, g := range d.at.Grad {
		if moved := d.at.X[i] - place[i]; g*moved >= 0 && (curvature[i]*moved+g)*moved <= enough {
			home[i], way[i] = place[i], moved
		}
	}
	whole := floats.Norm(way, math.Inf(1))
	for high, flat, distance := 0.0, whole, 0.0; flat-high > max(1, high/64); distance = math.Sqrt((1+high)*(1+flat)) - 1 {
		switch at := d.evaluate(floats.AddScaledTo(make([]float64, len(way)), home, distance/whole, way)); {
		case at.Loss < d.at.Loss-enough:
			return at
		case at.Loss <= d.at.Loss+enough:
			flat = distance
		default:
			high = distance
		}
	}
	return Point{}
}
