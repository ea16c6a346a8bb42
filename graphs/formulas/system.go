package formulas

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/ops"
)

// A system is a StateSpace and its data, once they have been checked. Its series have time as their first
// axis, and then every batch axis. So a matrix that does not vary broadcasts against them.
type system struct {
	f, q, h, r *ops.Expr
	y          *ops.Expr // is a series of columns, with 0 for a missing value.
	seen       *ops.Expr // is 1 for each value of y, and 0 if it is missing.
	initial    belief
	diffuse    int
	givenStart bool // says that InitialCov is set.
	batch      []int
}

// system returns the model for y and some steps after it, in float64. A state is often known far better
// in one direction than in another, and a float32 covariance that holds the one has lost the other.
func (m StateSpace) system(y *ops.Expr, steps int) system {
	f, q := either("Transition", m.Transition, m.VaryingTransition, y), either("TransitionCov", m.TransitionCov, m.VaryingTransitionCov, y)
	h, r := either("Observation", m.Observation, m.VaryingObservation, y), either("ObservationCov", m.ObservationCov, m.VaryingObservationCov, y)
	if !h.hasMatrices() {
		ops.Failf("%s must have shape (%s, p, n), for p observed values and n states; got %v", h.name, h.leadingAxes(), h.x)
	}
	p, n := h.x.Dim(-2), h.x.Dim(-1)
	if y.Rank() < 2 || y.Dim(-1) != p {
		ops.Failf("y must have a row for each time, (..., T, %d); got shape %v", p, y)
	}
	f.checkOrder(n, h)
	q.checkOrder(n, h)
	r.checkOrder(p, h)
	t, times := y.Type(), y.Dim(-2)+steps
	f, q, h, r = f.upTo(times, 1), q.upTo(times, 1), h.upTo(times, 0), r.upTo(times, 0)
	start := m.start(f, q, y)

	y = widened(y)
	if steps > 0 {
		y = ops.Concat(-2, y, ops.BroadcastTo(constant(y, math.NaN()), append(y.Shape()[:y.Rank()-2], steps, p)...))
	}
	seen := ops.Maximum(ops.Less(y, constant(y, 1)), ops.Less(constant(y, 0), y)) // NaN alone fails both.
	inFuture := ops.Less(constant(y, float64(times-steps-1)), ops.Literal(count[float64](times), times, 1))
	needed := ops.Maximum(seen, inFuture)
	h, r = h.only(column(needed)), r.only(ops.Mul(column(needed), row(needed)))

	s := system{diffuse: m.Diffuse, givenStart: m.InitialCov != nil, batch: commonBatch(y, f.first(), q.first(), h.first(), r.first(), start.mean, start.cov)}
	s.f, s.q, s.h, s.r = s.placed(f.finite()), s.placed(q.covariance(t)), s.placed(h.finite()), s.placed(r.covariance(t))
	y, s.seen = s.timeFirst(y, 1), s.timeFirst(seen, 1)
	s.y = column(ops.Where(s.seen, y, constant(y, 0)))
	s.initial = belief{broadcastBatch(start.mean, s.batch), broadcastBatch(start.cov, s.batch)}
	return s.withDiffuseStates()
}

// timeFirst makes a series of x, whose time axis has the given number of axes after it.
func (s system) timeFirst(x *ops.Expr, after int) *ops.Expr {
	padded := append(slices.Repeat([]int{1}, len(s.batch)+1+after-x.Rank()), x.Shape()...)
	return moveAxis(x.As(padded...), len(s.batch), 0)
}

func (s system) placed(a field) *ops.Expr {
	if a.varies {
		return s.timeFirst(a.x, 2)
	}
	return a.x
}

// varies reports whether x is a series of matrices.
func (s system) varies(x *ops.Expr) bool { return x.Rank() == len(s.batch)+3 }

// varying reports whether any of the model's matrices varies.
func (s system) varying() bool { return slices.ContainsFunc([]*ops.Expr{s.f, s.q, s.h, s.r}, s.varies) }

// during returns the matrices of x from one time up to another.
func (s system) during(x *ops.Expr, start, end int) *ops.Expr {
	if s.varies(x) {
		return ops.Slice(x, 0, start, end)
	}
	return x
}

// A field is one of a model's matrices as the caller lays it out: (..., rows, columns), or (..., T, rows, columns) if it varies.
type field struct {
	name   string
	x      *ops.Expr
	varies bool
}

// either returns the one of a pair of fields that is set.
func either(name string, fixed, varying, y *ops.Expr) field {
	a := field{name, fixed, false}
	switch {
	case fixed == nil && varying == nil:
		ops.Failf("%s is nil; set it, or Varying%[1]s", name)
	case fixed != nil && varying != nil:
		ops.Failf("set %s or Varying%[1]s, but not both", name)
	case varying != nil:
		a = field{"Varying" + name, varying, true}
	}
	checkReal(y, a.x)
	a.x = widened(a.x)
	return a
}

func (a field) hasMatrices() bool { return a.x.Rank() > 2 || a.x.Rank() == 2 && !a.varies }

func (a field) leadingAxes() string {
	if a.varies {
		return "..., T"
	}
	return "..."
}

func (a field) checkOrder(order int, h field) {
	if !a.hasMatrices() || a.x.Dim(-2) != order || a.x.Dim(-1) != order {
		ops.Failf("%s must have shape (%s, %d, %[3]d), since %s has %v; got %v", a.name, a.leadingAxes(), order, h.name, h.x, a.x)
	}
}

// upTo returns a with a matrix for each of some times, and no more. The last few of those
// affect no result, so they repeat the one before, whether the caller gave them or not.
func (a field) upTo(times, spare int) field {
	if !a.varies {
		return a
	}
	read := max(times-spare, min(times, 1))
	if a.x.Dim(-3) < read {
		ops.Failf("%s must have matrices for %d times, a forecast's included; got shape %v", a.name, read, a.x)
	}
	a.x = ops.Concat(-3, ops.Slice(a.x, -3, 0, read), ops.Slice(a.x, -3, max(read-1, 0), read))
	a.x = ops.Slice(a.x, -3, 0, times)
	return a
}

// first returns the matrix of the first time, or zeros if there are no times.
func (a field) first() *ops.Expr {
	if a.varies {
		return ops.Sum(ops.Slice(a.x, -3, 0, min(1, a.x.Dim(-3))), -3)
	}
	return a.x
}

// only clears the elements of a varying field that are not needed, which are often NaN where y is.
func (a field) only(needed *ops.Expr) field {
	if a.varies {
		a.x = ops.Where(needed, a.x, constant(a.x, 0))
	}
	return a
}

// finite checks a varying field, since that is usually made of data, and the filter would not name the cause.
func (a field) finite() field {
	if a.varies {
		a.x = ifPositive("StateSpace", a.x, ops.Shift(ops.Sum(ops.Abs(a.x), -2, -1), 1), mustBe(a.name, "finite"))
	}
	return a
}

// covariance checks a field that was given in type t.
func (a field) covariance(t ops.Type) field {
	a.x = semidefinite("StateSpace", a.name, symmetric(a.x), t)
	return a
}
