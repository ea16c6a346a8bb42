package equation

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// An outcome is how Newton's method ended.
type outcome uint8

const (
	solved     outcome = iota
	narrow             // X solves the equation, but its closed loop is very near the boundary
	unstable           // an iterate did not stabilize
	onBoundary         // the iterates tend to a solution whose closed loop is not stable, to working precision
	unsettled          // the steps ran out, or left too large a residual
)

const (
	// newtonSteps is enough for an error that only halves at each step to fall from 1/ε to ε.
	newtonSteps = 110
	// patience is the number of corrections without a new least, after which they count as rounding errors.
	patience = 8
)

// polish is newton with a second look at a narrow margin. A start that happened to lie within rounding
// of a multiple root shows no halving, so X is pushed away, and must come back as to a simple one.
func (c careful[T]) polish(p regulator[T], start matrix[T]) (matrix[T], outcome) {
	x, result := c.newton(p, start)
	if result != narrow {
		return x, result
	}
	pushed := x.clone()
	for i := range x.rows {
		*pushed.at(i, i) += scalar.New[T](0x1p-32*scalar.Abs(*x.at(i, i)), 0)
	}
	if _, result = c.newton(p, pushed); result != solved && result != narrow {
		return x, onBoundary
	}
	return x, solved
}

// newton refines a stabilizing X. Each step solves Lyapunov's equation in the closed loop (Kleinman, 1968; Hewer, 1971).
//
// The residual has twice the precision, so X tends to the solution for the given data even if that is ill conditioned.
// This also tells a closed loop near the boundary from one on it: there the root is multiple, and the corrections only halve.
func (c careful[T]) newton(p regulator[T], x matrix[T]) (matrix[T], outcome) {
	last, least, stalled, settled := math.Inf(1), math.Inf(1), 0, false
	for range newtonSteps {
		gain := c.gain(p, x)
		loop, residual := c.closeLoop(p, x, gain)
		f := c.decompose(loop)
		margin := f.margin(p.discrete)
		if !(margin > 0) {
			return x, unstable
		}
		near := margin < 0x1p-20*f.t.norm() || p.discrete && margin < 0x1p-20
		l := operator[T]{f.adjoint(), f, p.discrete}
		if settled || stalled >= patience {
			switch {
			case !c.regular(l):
				return x, onBoundary
			case !(residual.norm() <= c.roundingOf(p, x, gain, loop)):
				return x, unsettled
			case near:
				return x, narrow
			}
			return x, solved
		}
		if !p.discrete {
			residual = residual.scaled(-1)
		}
		step := c.solve(l, residual.between(f.d, f.d)).between(l.a.d, l.a.d).hermitianPart()
		x = x.plus(1, step)
		size := step.norm()
		if settled = size <= 256*roundoff*x.norm(); settled && size > last/4 {
			if near {
				return x, onBoundary
			}
			settled = size <= roundoff*x.norm() // A tiny part of X is still on its way, as when the input is cheap.
		}
		if stalled++; size < least {
			least, stalled = size, 0
		}
		last = size
	}
	return x, unsettled
}

// gain returns the K of the feedback u = −K·x that X calls for.
func (c careful[T]) gain(p regulator[T], x matrix[T]) matrix[T] {
	bx := c.times(p.b.adjoint(), x)
	if p.discrete {
		return c.divide(p.r.plus(1, c.times(bx, p.b)), c.times(bx, p.a))
	}
	return c.divide(p.r, bx)
}

// closeLoop returns S = A − B·K and the residual, in a form in which K's error counts only to second order:
//
//	Q + Kᴴ·R·K + Sᴴ·X·S − X    or in continuous time    Q + Kᴴ·R·K + Sᴴ·X + X·S
func (c careful[T]) closeLoop(p regulator[T], x, gain matrix[T]) (loop, residual matrix[T]) {
	n, k := p.a.rows, extend(gain)
	s := c.addExactly(extend(p.a), extend(p.b.scaled(-1)), k)
	sum := c.addExactly(extend(p.q), k.adjoint(), c.addExactly(extend(zeros[T](gain.rows, n)), extend(p.r), k))
	if p.discrete {
		sum = c.addExactly(sum, s.adjoint(), c.addExactly(extend(zeros[T](n, n)), extend(x), s))
		return s.rounded(), c.addExactly(sum, extend(identity[T](n).scaled(-1)), extend(x)).rounded()
	}
	xs := c.addExactly(extend(zeros[T](n, n)), extend(x), s)
	for _, term := range []extended[T]{xs, xs.adjoint()} {
		sum = c.addExactly(sum, extend(identity[T](n)), term)
	}
	return s.rounded(), sum.rounded()
}

// roundingOf bounds the residual of a solution whose elements are off by a few roundings of the greatest.
func (c careful[T]) roundingOf(p regulator[T], x, gain, loop matrix[T]) float64 {
	n, growth := float64(p.a.rows), 2*loop.norm()
	if p.discrete {
		growth = 1 + n*loop.norm()*loop.norm()
	}
	cost := c.times(gain.abs().adjoint(), c.times(p.r.abs(), gain.abs()))
	return 4 * roundoff * (p.q.norm() + cost.norm() + n*growth*x.norm())
}
