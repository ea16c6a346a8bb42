package graphs

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A StateSpace is a linear Gaussian model of a series, with n hidden states and p observed values:
//
//	xₜ₊₁ = Fₜ·xₜ + wₜ,  yₜ = Hₜ·xₜ + vₜ,  where wₜ, vₜ and x₀ are independent and normal
//
// A series y has shape (..., T, p), and each NaN in it is a missing value. Time and memory grow linearly in T.
// The start x₀ is the state of the first observation, before that is seen. [formulas.StateSpace] says which covariances it refuses.
type StateSpace struct {
	Transition     *G.Node // F, of shape (..., n, n)
	TransitionCov  *G.Node // the covariance of w, (..., n, n)
	Observation    *G.Node // H, (..., p, n)
	ObservationCov *G.Node // the covariance of v, (..., p, p)
	InitialMean    *G.Node // of the states of x₀ that are not diffuse, (..., n − Diffuse)
	InitialCov     *G.Node // of the same, (..., n − Diffuse, n − Diffuse)

	// Diffuse is the number of states, counted from the first, of which nothing is known at the start.
	// Results are the exact limits as their variance κ grows, with Diffuse/2·log κ added to the log likelihood.
	// The run fails unless the series determines each of them.
	Diffuse int

	// Stationary takes the place of InitialMean and InitialCov. The states that are not diffuse then start from
	// the distribution that F₀ and w₀ leave unchanged. The run fails unless their block of F₀ has
	// every eigenvalue inside the unit circle, and they take nothing from a diffuse state.
	Stationary bool

	// Each of these takes the place of the field that its name ends in, and has a matrix for each time: (..., T, n, n)
	// and so on. A forecast needs its own times too. Transition t leads from time t to t + 1, so the last may be left out.
	// Later times are not read, and nor are the rows of H and of v's covariance where y is missing.
	VaryingTransition, VaryingTransitionCov, VaryingObservation, VaryingObservationCov *G.Node
}

// LogLikelihood returns the log density of the values in y that are not missing, of shape (...).
func (m StateSpace) LogLikelihood(y *G.Node) (*G.Node, error) {
	return ops.Build("StateSpace.LogLikelihood", func(in []*ops.Expr) *ops.Expr {
		return m.twin(in[1:]).LogLikelihood(in[0])
	}, m.operands(y)...)
}

// Filter returns the mean and covariance of each state, given the observations up to and
// including its own. Their shapes are (..., T, n) and (..., T, n, n). After a diffuse start, a
// state that those do not yet determine has the mean 0, the variance +Inf and covariances of 0.
func (m StateSpace) Filter(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Filter", formulas.StateSpace.Filter, y)
}

// Smooth is [StateSpace.Filter] given the whole series.
func (m StateSpace) Smooth(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Smooth", formulas.StateSpace.Smooth, y)
}

// Forecast returns the mean and covariance of each of the observations that follow y,
// noise included. Their shapes are (..., steps, p) and (..., steps, p, p).
func (m StateSpace) Forecast(y *G.Node, steps int) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Forecast", func(twin formulas.StateSpace, y *ops.Expr) (mean, cov *ops.Expr) {
		return twin.Forecast(y, steps)
	}, y)
}

func (m StateSpace) nodes() []*G.Node {
	return []*G.Node{
		m.Transition, m.TransitionCov, m.Observation, m.ObservationCov, m.InitialMean, m.InitialCov,
		m.VaryingTransition, m.VaryingTransitionCov, m.VaryingObservation, m.VaryingObservationCov,
	}
}

// operands returns y, and then the nodes that are set.
func (m StateSpace) operands(y *G.Node) []*G.Node {
	return append([]*G.Node{y}, slices.DeleteFunc(m.nodes(), func(n *G.Node) bool { return n == nil })...)
}

// twin takes a formula for each of the nodes that are set.
func (m StateSpace) twin(in []*ops.Expr) formulas.StateSpace {
	t := formulas.StateSpace{Diffuse: m.Diffuse, Stationary: m.Stationary}
	fields := []**ops.Expr{
		&t.Transition, &t.TransitionCov, &t.Observation, &t.ObservationCov, &t.InitialMean, &t.InitialCov,
		&t.VaryingTransition, &t.VaryingTransitionCov, &t.VaryingObservation, &t.VaryingObservationCov,
	}
	for i, n := range m.nodes() {
		if n != nil {
			*fields[i], in = in[0], in[1:]
		}
	}
	return t
}

func (m StateSpace) moments(name string, f func(formulas.StateSpace, *ops.Expr) (mean, cov *ops.Expr), y *G.Node) (mean, cov *G.Node, err error) {
	return buildPair(name, func(in []*ops.Expr) (mean, cov *ops.Expr) { return f(m.twin(in[1:]), in[0]) }, m.operands(y)...)
}
