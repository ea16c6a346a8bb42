// Package descent minimizes a smooth function of a vector by limited-memory BFGS, and says truly why it stopped.
//
// A quasi-Newton model knows only the directions that it has travelled, so it can promise a tiny gain far from the
// minimum, and steps can gain next to nothing there too. Here such a promise only starts a survey, which measures
// the curvature in the other directions.
package descent

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Point is a place with the loss and its gradient there. Outside the domain the loss is +Inf, and the gradient nil.
type Point struct {
	X, Grad []float64
	Loss    float64
}

// A Func evaluates a point. It may round x, which the point keeps. An error ends the descent.
type Func func(x []float64) (Point, error)

// Settings has no defaults.
type Settings struct {
	MaxSteps  int
	Tolerance float64                 // is a gain that is not worth more steps
	Epsilon   float64                 // is the machine epsilon of the loss
	Step      func(step int, p Point) // is told of the start and of each step
}

// A Reason says why a descent ended.
type Reason int

// The reasons.
const (
	Converged  Reason = iota
	OutOfSteps        // It took MaxSteps.
	Unbounded         // The loss falls without end.
	Blocked           // The loss falls up to the edge of its domain.
	Stalled           // No step lowers the loss as the gradient promises.
)

// An Ending is a reason, with the element along which the loss still slopes most.
type Ending struct {
	Reason  Reason
	Element int
}

type descent struct {
	Settings
	f         Func
	err       error // is f's, after which no point is in the domain
	start, at Point
	memory    memory
	steps     int
	short     int     // counts the last steps in a row that ended well before the slope did
	hemmed    int     // counts the last steps in a row that the edge of the domain cut short
	idle      int     // counts the steps since the lowest loss
	lowest    float64 // is that loss
	roughness float64 // is a change in the loss that was seen over next to no distance
}

const (
	few      = 20  // is the most elements for which the first steps span the space
	many     = 100 // is the most for which it pays to learn the whole Hessian
	patience = 5   // is the number of idle steps after which the gradient counts as noise too
)

// Minimize descends from a start that is in the domain.
func Minimize(f Func, start Point, settings Settings) (Ending, error) {
	d := &descent{Settings: settings, f: f, start: start, at: start, lowest: start.Loss}
	d.Step(0, start)
	for failures := 0; d.err == nil; {
		direction, enough := d.memory.direction(d.at), d.tolerance()
		stuck := failures > 0 || d.idle >= patience
		if stuck {
			enough = max(enough, d.noise(), 1e-6*min(1, d.size()))
		}
		var next Point
		promise := d.gain(direction)
		if len(direction) > few {
			promise *= 10 // With more elements, a survey finds what several steps would gain.
		}
		if stuck || promise <= enough {
			if direction, next = d.survey(enough); direction == nil && next.X == nil {
				break
			}
		}
		if d.steps == d.MaxSteps {
			return Ending{Reason: OutOfSteps}, d.err
		}
		reason := Converged
		if next.X == nil {
			next, reason = d.search(direction)
		} else {
			d.idle = 0
		}
		if next.X != nil {
			d.moveTo(next)
		}
		switch failures++; {
		case reason == Converged && d.idle < 4*patience:
			failures = 0
		case reason == Unbounded || failures == 3:
			floats.Mul(direction, d.at.Grad)
			return Ending{cmp.Or(reason, Stalled), floats.MinIdx(direction)}, d.err
		case failures == 2:
			d.memory = nil
		}
	}
	return Ending{}, d.err
}

// moveTo takes a step, and learns from it.
func (d *descent) moveTo(to Point) {
	p, fall := between(d.at, to), d.at.Loss-to.Loss
	before, after := floats.Dot(p.s, d.at.Grad), floats.Dot(p.s, to.Grad)
	if p.sy > 100*d.noise() {
		// The cubic through both ends has this curvature at the new one (Zhang, Deng and Chen, 1999).
		p.stretch = min(max(1+(6*fall+3*(before+after))/p.sy, 0.25), 2)
	}
	d.memory.add(p)
	if d.short++; after >= 0.3*before || after <= 0.9*before {
		d.short = 0
	}
	if fall > 4*d.noise() {
		d.roughness = 0
	}
	if d.idle++; to.Loss < d.lowest {
		d.lowest, d.idle = to.Loss, 0
	}
	d.at = to
	d.steps++
	d.Step(d.steps, to)
}

// try evaluates the point at some length along a direction.
func (d *descent) try(length float64, direction []float64) Point {
	return d.evaluate(floats.AddScaledTo(make([]float64, len(direction)), d.at.X, length, direction))
}

func (d *descent) evaluate(x []float64) Point {
	if d.err == nil {
		var p Point
		if p, d.err = d.f(x); d.err == nil {
			return p
		}
	}
	return Point{X: x, Loss: math.Inf(1)}
}

// gain returns the fall in the loss that a Newton step promises.
func (d *descent) gain(step []float64) float64 { return -floats.Dot(step, d.at.Grad) / 2 }

// size is the scale of the loss, also where that is near 0.
func (d *descent) size() float64 {
	return max(math.Abs(d.at.Loss), min(1, d.start.Loss-d.at.Loss))
}

// tolerance returns the gain that is not worth a step. It is the most of the caller's; one lost in rounding; what leaves a
// likelihood's parameters a few millionths of a standard error off; and a floor for a loss whose minimum is 0.
func (d *descent) tolerance() float64 {
	return max(d.Tolerance, d.rounding()/16, 1e-11*min(1, math.Abs(d.at.Loss)), min(1e-15, 1e-12*(d.start.Loss-d.at.Loss)))
}

// rounding returns the change in the loss from one unit in the last place, of itself and of each element.
func (d *descent) rounding() float64 {
	sum := d.Epsilon * math.Abs(d.at.Loss)
	for i, x := range d.at.X {
		sum += math.Abs(d.Epsilon * x * d.at.Grad[i])
	}
	return sum
}

// noise returns the rise in the loss that may be an error of its computation. Below it only slopes are believed.
func (d *descent) noise() float64 {
	loss := math.Abs(d.at.Loss)
	return max(16*d.rounding(), 1e-10*loss, 1e-7*min(1, loss), 4*d.roughness)
}

// reach returns the multiple of a direction that moves no element by more than 1 or its own size.
func (d *descent) reach(direction []float64) float64 {
	most := 0.0
	for i, v := range direction {
		most = max(most, math.Abs(v)/max(1, math.Abs(d.at.X[i])))
	}
	return 1 / most
}
