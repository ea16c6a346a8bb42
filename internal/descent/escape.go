package descent

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Where the loss is flat its gradient says nothing, so these look further for a point that is lower by more than enough.
// They cost nothing unless some element is flat, and one evaluation if the loss ignores it.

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

// leavePlateau bisects the way back to the start, for the elements that have overshot to where the loss is flat.
func (d *descent) leavePlateau(curvature []float64, enough float64) Point {
	back := make([]float64, len(d.at.X))
	for i, g := range d.at.Grad {
		if way := d.start.X[i] - d.at.X[i]; g*way <= 0 && (curvature[i]*way-g)*way <= enough {
			back[i] = way
		}
	}
	flat, high, distance := 0.0, 1.0, floats.Norm(back, math.Inf(1))
	for length := high; (high-flat)*distance > max(1, distance/1024); length = (flat + high) / 2 {
		switch at := d.try(length, back); {
		case at.Loss < d.at.Loss-enough:
			return at
		case at.Loss <= d.at.Loss+enough:
			flat = length
		default:
			high = length
		}
	}
	return Point{}
}
