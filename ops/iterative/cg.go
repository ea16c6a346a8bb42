// Package iterative solves linear and nonlinear equations that are known only as functions, in formulas,
// and differentiates their solutions without keeping any iterate. See package ops.
package iterative

import (
	"cmp"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// Config holds the settings of conjugate gradients. Its zero value serves.
type Config struct {
	// Preconditioner, if set, applies a positive definite approximation of A⁻¹. It changes only
	// the number of iterations, so what it uses gets no gradient through it.
	Preconditioner func(r *ops.Expr) *ops.Expr
	// Tolerance is the ‖b − A·x‖/‖b‖ at which to stop. Zero means ε^⅔, which is 4e-11 in double precision and 2e-5 in single.
	// What rounding alone leaves, 4ε·‖A‖·‖x‖, is allowed on top of it, up to a hundredth of ‖b‖.
	Tolerance float64
	// MaxIterations of zero means ten times the number of unknowns in a system.
	MaxIterations int
	// BatchAxes is how many of b's first axes index separate systems. Each takes its own steps, and stops by itself.
	BatchAxes int
	// NoCheck gives NaN for a system that does not converge, in place of an error.
	NoCheck bool
}

// ConjugateGradients returns x with A·x = b, for a Hermitian positive definite A. The function a returns A·v for a v of
// b's type and shape, which may have any axes, such as those of a grid. It is called once, here.
//
// The function may use formulas from outside, which get gradients like b. What it computes from those alone is computed
// once. A gradient is one more solve, so memory does not grow with the iterations. A run that does not reach
// the tolerance, in either solve, fails with a [NotConvergedError]. So does a function that is not linear and Hermitian.
func ConjugateGradients(a func(v *ops.Expr) *ops.Expr, b *ops.Expr, config Config) *ops.Expr {
	defer formula.In("iterative.ConjugateGradients")
	if a == nil || b == nil {
		ops.Failf("the function or b is nil")
	}
	formula.CheckNumbers(b)
	m := method{Config: config, systems: systemsOf(b, config.BatchAxes)}
	m.MaxIterations = limits(b.Type(), m.Tolerance, cmp.Or(m.MaxIterations, 10*m.unknowns))
	m.Tolerance = cmp.Or(m.Tolerance, math.Pow(b.Type().Epsilon(), 2./3))
	if m.Preconditioner == nil {
		m.Preconditioner = func(r *ops.Expr) *ops.Expr { return r }
	}
	fA, fM := trace("A·v", a, "right-hand side", b), trace("preconditioner's result", m.Preconditioner, "right-hand side", b)
	// A is its own adjoint, so one program serves the solve and all its derivatives.
	solve := compiled("ConjugateGradients", b, slices.Concat(fA.captured, fM.captured), func(b *ops.Expr, captured []*ops.Expr) *ops.Expr {
		m.timesA, m.timesM = function{fA.Body, captured[:len(fA.captured)]}.of, function{fM.Body, captured[len(fA.captured):]}.of
		return m.solve(b)
	})
	residual := func(x *ops.Expr) *ops.Expr { return ops.Sub(fA.of(x), b) }
	return Implicit(residual, solve(b), func(_ Jacobian, b *ops.Expr) *ops.Expr { return solve(b) })
}

// A method writes that of Hestenes and Stiefel (1952).
type method struct {
	Config
	systems
	timesA, timesM func(*ops.Expr) *ops.Expr
}

// The carries of the two loops. Those that are not vectors have a real number for each system.
const (
	solution = iota // is a vector. In the inner loop it is what the steps add to the outer one's.
	residual        // is the vector r that the steps carry along. Rounding takes it away from b − A·x.
	square          // is ‖r‖².
	steps           // counts the iterations.
	running         // is 1, or 0 once r is small, the system has broken down, or its iterations are spent. It then stays as it is.
	shared          // counts those above.

	direction, rho       = shared, shared + 1 // are the inner loop's own: a vector, and rᴴ·M·r.
	trueSquare, accepted = shared, shared + 1 // are the outer loop's: ‖b − A·x‖², and 1 if the solution is good.
	unjudged             = shared + 2         // is a scalar that is 1 until the outer loop has run.
)

const (
	// Rounding x and A·x leaves a residual of up to this many times ε·‖A‖·‖x‖.
	roundoffs = 4
	// An x that needs more of ‖b‖ than this for its rounding is no solution.
	mostRounding = 0.01
)

// solve iterates until every system has stopped, and judges each by its true residual. One that has stopped too
// soon starts again from there, as in iterative refinement, for as long as that halves the residual.
func (m method) solve(b *ops.Expr) *ops.Expr {
	scale := m.largest(b) // Dividing by it keeps every square in the range of its type.
	b = over(b, scale)
	bb := m.dot(b, b)
	goal, normOfB := ops.Scale(bb, m.Tolerance*m.Tolerance), ops.Sqrt(bb)
	claims := func(rr *ops.Expr) *ops.Expr { return all(finite(rr), not(ops.Less(goal, rr))) }
	normOfA, notHermitian := m.probe(b)
	// A meets x at its own size, at which it may not be linear, short of the ends of the range.
	size := ops.Minimum(ops.Maximum(scale, like(scale, 0x1p-30)), like(scale, 0x1p30))

	due := func(s []*ops.Expr) *ops.Expr { return ops.Add(anyOf(running)(s), s[unjudged]) }
	s := loop.While(due, func(s []*ops.Expr) []*ops.Expr {
		t := m.iterate(s, goal)
		x := ops.Add(s[solution], t[solution])
		r := ops.Sub(b, over(m.timesA(times(size, x)), size))
		rr := m.dot(r, r)
		rounding := ops.Minimum(ops.Scale(ops.Mul(normOfA, m.norm(x)), roundoffs*b.Type().Epsilon()), ops.Scale(normOfB, mostRounding))
		good := ops.Less(ops.Sqrt(rr), ops.Add(ops.Scale(normOfB, m.Tolerance), rounding))
		good = all(not(notHermitian), ops.Where(bb, good, like(rr, 1)))
		again := all(not(good), not(notHermitian), claims(t[square]), m.hasSteps(t[steps]), ops.Less(ops.Scale(rr, 4), s[trueSquare]))
		return []*ops.Expr{x, r, ops.Where(again, rr, t[square]), t[steps], again, rr, good, like(rr, 0)}
	}, []*ops.Expr{
		formula.Zeros(b), b, bb, formula.Zeros(bb), all(not(notHermitian), ops.Less(goal, bb)),
		ops.Shift(bb, math.Inf(1)), formula.Zeros(bb), like(bb, 1),
	}, math.MaxInt)

	converged := s[accepted]
	if !m.NoCheck {
		rr, early := ops.Where(finite(s[trueSquare]), s[trueSquare], s[square]), all(m.hasSteps(s[steps]), not(notHermitian))
		converged = m.require("ConjugateGradients", converged,
			outcome{ops.Sqrt(ops.Div(rr, bb)), s[steps], all(early, not(claims(s[square]))), all(early, claims(s[square])), notHermitian})
	}
	return times(ops.Where(converged, scale, like(scale, math.NaN())), s[solution])
}

// hasSteps flags the systems that may take another iteration.
func (m method) hasSteps(steps *ops.Expr) *ops.Expr {
	return ops.Less(steps, like(steps, float64(m.MaxIterations)))
}

// iterate is the inner loop. It starts from the outer one's residual, and ends where each square is down to its goal.
func (m method) iterate(outer []*ops.Expr, goal *ops.Expr) []*ops.Expr {
	r, zero := outer[residual], like(goal, 0)
	z := m.timesM(r)
	return loop.Settle(anyOf(running), func(s []*ops.Expr) []*ops.Expr {
		p := s[direction]
		ap := m.timesA(p)
		curvature := m.dot(p, ap)
		moves := all(s[running], ops.Less(zero, ops.Minimum(curvature, s[rho])))
		alpha := ops.Div(s[rho], curvature)
		r := ops.Where(moves, ops.Sub(s[residual], times(alpha, ap)), s[residual])
		z, rr := m.timesM(r), m.dot(r, r)
		rz, taken := m.dot(r, z), ops.Add(s[steps], moves)
		return []*ops.Expr{
			solution:  ops.Where(moves, ops.Add(s[solution], times(alpha, p)), s[solution]),
			residual:  r,
			square:    rr,
			steps:     taken,
			running:   all(moves, m.hasSteps(taken), ops.Less(goal, rr)),
			direction: ops.Add(z, times(ops.Where(moves, ops.Div(rz, s[rho]), zero), p)),
			rho:       rz,
		}
	}, []*ops.Expr{formula.Zeros(r), r, outer[square], outer[steps], outer[running], z, m.dot(r, z)}, m.MaxIterations)
}
