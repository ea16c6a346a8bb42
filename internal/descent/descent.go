// Package descent minimizes a smooth function of a vector by limited-memory BFGS, and says truly why it stopped.
package descent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Point is a place with the loss and its gradient there. Outside the domain the loss is +Inf, and there is no gradient.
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
	Epsilon   float64                 // is the relative precision of the loss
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
	f      Func
	at     Point
	first  float64 // is the loss at the start
	memory memory
}

// Minimize descends from a start that is in the domain.
func Minimize(f Func, start Point, settings Settings) (Ending, error) {
	d := &descent{Settings: settings, f: f, at: start, first: start.Loss}
	d.Step(0, start)
	for step, gained := 1, math.Inf(1); ; {
		direction := d.memory.direction(d.at.Grad)
		gain := -floats.Dot(direction, d.at.Grad) / 2
		if gain == 0 || gain <= d.tolerance() && gained <= 1e3*d.tolerance() {
			return Ending{}, nil
		} else if step > d.MaxSteps {
			return Ending{Reason: OutOfSteps}, nil
		}
		next, reason, err := d.search(direction)
		if err != nil {
			return Ending{}, err
		}
		moved := !slices.Equal(next.X, d.at.X)
		if moved {
			d.memory.add(d.at, next)
			d.at, gained = next, d.at.Loss-next.Loss
			d.Step(step, next)
			step++
		}
		switch {
		case reason == Unbounded:
		case moved:
			continue
		case len(d.memory.pairs) > 0 && gain <= math.Sqrt(d.Epsilon)*max(1, math.Abs(d.at.Loss)):
			return Ending{}, nil
		case len(d.memory.pairs) > 0:
			d.memory = memory{}
			continue
		}
		floats.Mul(direction, d.at.Grad)
		return Ending{reason, floats.MinIdx(direction)}, nil
	}
}

// tolerance returns the gain that is not worth a step.
func (d *descent) tolerance() float64 {
	size := math.Abs(d.at.Loss)
	return max(d.Tolerance, d.Epsilon*size, 1e-12*min(1, size), 1e-20*min(1, d.first-d.at.Loss))
}
