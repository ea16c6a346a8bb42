package iterative

import (
	"cmp"
	"math"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// RootConfig holds the settings of [Root]. Its zero value serves.
type RootConfig struct {
	// Solver finds the Newton steps and the gradients. Nil means [Direct].
	Solver Solver
	// Tolerance is the size of Newton step, relative to x, that is the last. Zero means √ε,
	// which leaves an error near ε at a simple root.
	Tolerance float64
	// MaxIterations of zero means 100.
	MaxIterations int
	// BatchAxes is how many of start's first axes index separate systems. Each takes its own steps, and stops by itself.
	BatchAxes int
	// NoCheck gives NaN for a system that does not converge, in place of an error.
	NoCheck bool
}

// Root returns an x with f(x) = 0, by a damped Newton iteration from start. The function is smooth, and its result has start's
// type and shape. It is called once, here. A point at which it is not finite is a step too long, so give NoCheck to any factorization in it.
//
// The function may use formulas from outside, which get gradients as under [Implicit], so memory does not grow
// with the iterations. The start gets none. A run that does not reach the tolerance fails with a [NotConvergedError].
func Root(f func(x *ops.Expr) *ops.Expr, start *ops.Expr, config RootConfig) *ops.Expr {
	defer formula.In("iterative.Root")
	if f == nil || start == nil {
		ops.Failf("the function or the start is nil")
	}
	formula.CheckNumbers(start)
	n := newton{RootConfig: config, systems: systemsOf(start, config.BatchAxes), f: trace("function's result", f, "start", start)}
	n.MaxIterations = limits(start.Type(), n.Tolerance, cmp.Or(n.MaxIterations, 100))
	n.Tolerance = cmp.Or(n.Tolerance, math.Sqrt(start.Type().Epsilon()))
	if n.Solver == nil {
		n.Solver = Direct(n.BatchAxes, ops.NoCheck) // The iteration may pass a singular Jacobian, but the gradient may not.
		if config.Solver = n.Solver; !n.NoCheck {
			config.Solver = Direct(n.BatchAxes)
		}
	}
	return Implicit(n.f.of, n.solve(start), config.Solver)
}

// A newton writes Newton's method, damped by the natural monotonicity test (Deuflhard, "Newton Methods for Nonlinear
// Problems", 2004). That judges a point by its correction under the present Jacobian, so the equations' units do not matter.
type newton struct {
	RootConfig
	systems
	f function
}

// The carries of the iteration. The first two are vectors.
const (
	point    = iota
	lastMove // leads from the last point that had a Newton step.
	count
	active // is 1 until the system stops. It then stays as it is.
	found
	rough // is 1 if it has stopped on a step that is small in norm, though perhaps not for each unknown.
	broken
)

func (n newton) solve(start *ops.Expr) *ops.Expr {
	// A root at 0 has no size of its own, so it is measured in the start's, up to 1.
	unit := n.norm(start)
	unit = ops.Where(unit, ops.Minimum(unit, like(unit, 1)), like(unit, 1))
	none := formula.Zeros(unit)
	s := loop.While(anyOf(active), func(s []*ops.Expr) []*ops.Expr { return n.step(s, unit) },
		[]*ops.Expr{point: start, lastMove: formula.Zeros(start), count: none, active: not(none), found: none, rough: none, broken: none}, n.MaxIterations)
	converged := s[found]
	if n.unknowns > 1 {
		converged = ops.Maximum(converged, n.backwardSmall(s[point], s[rough], unit))
	}
	if !n.NoCheck {
		stalled := all(not(s[broken]), n.hasSteps(s[count]))
		converged = n.require("Root", converged, outcome{n.norm(n.f.of(s[point])), s[count], s[broken], stalled, none})
	}
	return ops.Where(converged, s[point], like(start, math.NaN()))
}

func (n newton) hasSteps(count *ops.Expr) *ops.Expr {
	return ops.Less(count, like(count, float64(n.MaxIterations)))
}

func (n newton) step(s []*ops.Expr, unit *ops.Expr) []*ops.Expr {
	x, zero, one := s[point], like(s[point], 0), like(unit, 1)
	solve := trace("solver's result", func(b *ops.Expr) *ops.Expr { return n.Solver(Jacobian{At: x, f: n.f}, b) }, "right-hand side", x).of
	// correction returns −J⁻¹·f(y) and its length in some scale, which is Inf if there is none. The solver meets only finite numbers.
	correction := func(y, scale *ops.Expr) (d, length *ops.Expr) {
		fy := n.f.of(y)
		size := n.norm(fy)
		d = ops.Where(size, ops.Neg(solve(ops.Where(all(s[active], finite(size)), fy, zero))), zero)
		length = n.norm(over(d, scale))
		return d, ops.Where(all(finite(size), finite(length)), length, like(length, math.Inf(1)))
	}
	d, length := correction(x, one)
	moves := all(s[active], finite(length))
	d = ops.Where(moves, d, zero)
	within := func(length, size *ops.Expr) *ops.Expr {
		return ops.Less(length, ops.Scale(ops.Maximum(size, unit), n.Tolerance))
	}
	// Once the step is small in norm, each large unknown is measured in its own size, lest its rounding hide the steps of the others.
	small := all(moves, within(length, n.norm(x)))
	scale := ops.Where(small, ops.Maximum(ops.Abs(x), one), one)
	size, length := n.norm(over(x, scale)), ops.Where(small, n.norm(over(d, scale)), length)
	_, next := correction(ops.Add(x, d), scale)

	// A system is done when each element's step is small and the next is far smaller, which it is not beside a pole.
	// Rounding may stop it before that, and then it is enough to be near in norm.
	large := ops.SumTo(ops.Less(ops.Scale(ops.Abs(x), n.Tolerance), ops.Abs(d)), n.each)
	done := all(moves, ops.Less(large, like(large, 1)), not(ops.Less(length, ops.Scale(next, 8))))
	near := all(small, finite(next), within(length, size))

	// Far from a root, a tie passes, which carries the iteration across a region where f is flat to rounding.
	fails := func(t, next *ops.Expr) *ops.Expr {
		bound := ops.Mul(not(ops.Scale(t, 0.25)), length)
		return ops.Where(near, not(ops.Less(next, bound)), ops.Less(bound, next))
	}
	// The search shortens a step to a few times x, then halves it until it passes. It ends at 0 if x would not change.
	longest, shortest := ops.Div(ops.Scale(ops.Maximum(size, like(size, 1)), 4), length), ops.Scale(size, x.Type().Epsilon())
	t := loop.While(anyOf(1), func(search []*ops.Expr) []*ops.Expr {
		t := ops.Minimum(ops.Scale(search[0], 0.5), longest)
		changes := ops.Less(shortest, ops.Mul(t, length))
		t = ops.Where(search[1], ops.Mul(changes, t), search[0])
		_, next := correction(ops.Add(x, times(t, d)), scale)
		return []*ops.Expr{t, all(search[1], changes, fails(t, next))}
	}, []*ops.Expr{moves, all(moves, not(done), fails(moves, next))}, math.MaxInt)[0]

	// A system that has come to a singular Jacobian takes back half of its last move.
	stuck, half := all(s[active], not(moves)), ops.Scale(s[lastMove], 0.5)
	retreats := all(stuck, ops.Less(like(size, 0), s[count]))
	move, advances := times(t, d), ops.Add(retreats, ops.Less(like(t, 0), t))
	taken := ops.Add(s[count], advances)
	goesOn := all(advances, not(done), n.hasSteps(taken))
	return []*ops.Expr{
		point:    ops.Where(retreats, ops.Sub(x, half), ops.Add(x, move)),
		lastMove: ops.Where(retreats, half, move),
		count:    taken,
		active:   goesOn,
		found:    ops.Add(s[found], all(not(goesOn), ops.Maximum(done, near))),
		rough:    ops.Add(s[rough], all(not(goesOn), small, finite(next))),
		broken:   ops.Add(s[broken], all(stuck, not(retreats))),
	}
}

// backwardSmall flags those of the doubted systems in which moving each unknown by the tolerance changes each equation by more than
// its residual. That tells an unknown near 0 that has taken up the rounding errors of large ones from one that has not converged.
func (n newton) backwardSmall(x, doubted, unit *ops.Expr) *ops.Expr {
	fx, reach := n.f.of(x), ops.Scale(ops.Mul(doubted, ops.Maximum(ops.Abs(x), unit)), n.Tolerance)
	change := func(seed float64) *ops.Expr {
		return ops.Abs(ops.Sub(n.f.of(ops.Add(x, times(reach, n.noise(x, seed)))), fx))
	}
	miss := ops.Abs(fx)
	// An equation's terms may cancel along one direction, but hardly along two.
	unmet := ops.SumTo(ops.Where(miss, not(ops.Less(miss, ops.Add(change(1), change(2)))), miss), n.each)
	return all(doubted, ops.Less(unmet, like(unmet, 1)))
}
