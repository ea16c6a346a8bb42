package graphs

import (
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
)

// A StateSpace is a linear Gaussian model of a series, with n hidden states and p observed values:
//
//	xₜ₊₁ = F·xₜ + wₜ,  yₜ = H·xₜ + vₜ,  where wₜ, vₜ and x₀ are independent and normal
//
// A series y has shape (..., T, p), and each NaN in it is a missing value. Time and memory grow linearly in T.
//
// Float32 operands are computed with in float64. A covariance stands for its symmetric part.
// Any may be singular, so long as that of each observation given the earlier ones is not;
// otherwise the run fails with an error that names the step.
type StateSpace struct {
	Transition     *G.Node // F, of shape (..., n, n)
	TransitionCov  *G.Node // the covariance of w, (..., n, n)
	Observation    *G.Node // H, (..., p, n)
	ObservationCov *G.Node // the covariance of v, (..., p, p)
	InitialMean    *G.Node // of x₀, the state of the first observation before that is seen, (..., n)
	InitialCov     *G.Node // of x₀, (..., n, n)
}

// LogLikelihood returns the log density of the values in y that are not missing, of shape (...).
func (m StateSpace) LogLikelihood(y *G.Node) (*G.Node, error) {
	return build("StateSpace.LogLikelihood", func(in []*ops.Expr) *ops.Expr {
		s, y := newSystem(in)
		return ops.Cast(s.filter(y).logLikelihood(), in[0].Type())
	}, m.operands(y)...)
}

// Filter returns the mean and covariance of each state, given the observations up to and
// including its own. Their shapes are (..., T, n) and (..., T, n, n).
func (m StateSpace) Filter(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Filter", y, func(s system, y *ops.Expr) belief { return s.filter(y).updated() })
}

// Smooth is [StateSpace.Filter] given the whole series.
func (m StateSpace) Smooth(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Smooth", y, func(s system, y *ops.Expr) belief { return s.smooth(s.filter(y)) })
}

// Forecast returns the mean and covariance of each of the observations that follow y,
// noise included. Their shapes are (..., steps, p) and (..., steps, p, p).
func (m StateSpace) Forecast(y *G.Node, steps int) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Forecast", y, func(s system, y *ops.Expr) belief {
		if steps < 0 {
			ops.Failf("the number of steps must not be negative; got %d", steps)
		}
		known, future := y.Dim(-2), y.Shape()
		future[y.Rank()-2] = steps
		unknown := ops.BroadcastTo(constant(y, math.NaN()), future...)
		states := s.filter(ops.Concat(-2, y, unknown)).predicted.slice(known, known+steps)
		return states.through(s.h, s.r)
	})
}

func (m StateSpace) operands(y *G.Node) []*G.Node {
	return []*G.Node{y, m.Transition, m.TransitionCov, m.Observation, m.ObservationCov, m.InitialMean, m.InitialCov}
}

func (m StateSpace) moments(name string, y *G.Node, f func(s system, y *ops.Expr) belief) (mean, cov *G.Node, err error) {
	return buildPair(name, func(in []*ops.Expr) (mean, cov *ops.Expr) {
		s, y := newSystem(in)
		deliver := func(x *ops.Expr) *ops.Expr { return moveAxis(ops.Cast(x, in[0].Type()), 0, len(s.batch)) }
		b := f(s, y)
		return deliver(flat(b.mean)), deliver(symmetric(b.cov))
	}, m.operands(y)...)
}

// A system is a StateSpace as formulas. Its series have time as their first axis, and then every batch axis.
type system struct {
	f, q, h, r *ops.Expr
	initial    belief
	batch      []int
}

// newSystem takes a StateSpace's operands, in float64. A state is often known far better in one
// direction than in another, and a float32 covariance that holds the one has lost the other.
func newSystem(in []*ops.Expr) (_ system, y *ops.Expr) {
	wide := func(i int) *ops.Expr { return ops.Cast(in[i], ops.Float64) }
	y, f, q, h, r, mean, cov := wide(0), wide(1), wide(2), wide(3), wide(4), wide(5), wide(6)
	if h.Rank() < 2 {
		ops.Failf("Observation must have shape (..., p, n), for p observed values and n states; got %v", h)
	}
	p, n := h.Dim(-2), h.Dim(-1)
	if y.Rank() < 2 || y.Dim(-1) != p {
		ops.Failf("y must have a row for each time, (..., T, %d); got shape %v", p, y)
	}
	vectors("InitialMean", mean, n)
	for _, m := range []struct {
		name  string
		x     *ops.Expr
		order int
	}{{"Transition", f, n}, {"TransitionCov", q, n}, {"ObservationCov", r, p}, {"InitialCov", cov, n}} {
		if m.x.Rank() < 2 || m.x.Dim(-2) != m.order || m.x.Dim(-1) != m.order {
			ops.Failf("%s must have shape (..., %d, %[2]d), since Observation has %v; got %v", m.name, m.order, h, m.x)
		}
	}
	batch := commonBatch(y, f, q, h, r, column(mean), cov)
	initial := belief{broadcastBatch(column(mean), batch), broadcastBatch(symmetric(cov), batch)}
	return system{f, symmetric(q), h, symmetric(r), initial, batch}, y
}

func symmetric(a *ops.Expr) *ops.Expr {
	half := ops.Scale(a, 0.5)
	return ops.Add(half, ops.MatrixTranspose(half))
}
