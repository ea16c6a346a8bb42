package formulas

import (
	"fmt"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/equation"
)

// start returns the distribution of the states of x₀ that are not diffuse.
func (m StateSpace) start(f, q field, y *ops.Expr) belief {
	n := f.x.Dim(-1)
	if m.Diffuse < 0 || m.Diffuse > n {
		ops.Failf("Diffuse must be from 0 to the number of states, %d; got %d", n, m.Diffuse)
	}
	if values := y.Dim(-2) * y.Dim(-1); values < m.Diffuse {
		ops.Failf("%d diffuse states need as many observed values; got y of shape %v", m.Diffuse, y)
	}
	others, given := n-m.Diffuse, m.InitialMean != nil || m.InitialCov != nil
	switch {
	case given && m.Stationary:
		ops.Failf("Stationary takes the place of InitialMean and InitialCov; leave them nil")
	case given && others == 0 && m.Diffuse > 0:
		ops.Failf("every state is diffuse; leave InitialMean and InitialCov nil")
	case !given && others == 0:
		return belief{zeros(0, 1), zeros(0, 0)}
	case m.Stationary:
		return stationary(f.finite(), q.covariance(y.Type()), m.Diffuse, y.Type())
	case m.InitialMean == nil || m.InitialCov == nil:
		ops.Failf("InitialMean or InitialCov is nil; set both, or Stationary, for the %d of %d states that are not diffuse", others, n)
	}
	checkReal(y, m.InitialMean, m.InitialCov)
	mean, cov := widened(m.InitialMean), field{"InitialCov", widened(m.InitialCov), false}
	if mean.Rank() == 0 || mean.Dim(-1) != others {
		ops.Failf("InitialMean must have shape (..., %d), for the states that are not diffuse; got %v", others, mean)
	}
	if !cov.hasMatrices() || cov.x.Dim(-2) != others || cov.x.Dim(-1) != others {
		ops.Failf("InitialCov must have shape (..., %d, %[1]d), for the states that are not diffuse; got %v", others, cov.x)
	}
	return belief{column(mean), cov.covariance(y.Type()).x}
}

// stationary returns the distribution that the first step leaves unchanged, for the states after the diffuse ones.
//
// P = F·P·Fᵀ + Q has a solution for most unstable F too, and it is even a covariance if the noise misses the
// unstable states. But by Lyapunov's theorem, the solution for Q = I is positive definite only if F is stable.
func stationary(transition, noise field, diffuse int, t ops.Type) belief {
	n := transition.x.Dim(-1)
	rows := func(a field) *ops.Expr { return ops.Slice(a.first(), -2, diffuse, n) }
	f, q := ops.Slice(rows(transition), -1, diffuse, n), ops.Slice(rows(noise), -1, diffuse, n)
	if diffuse > 0 {
		driven := ops.Less(constant(f, 0), ops.Sum(ops.Abs(ops.Slice(rows(transition), -1, 0, diffuse)), -1))
		f = ifNone("StateSpace", f, driven, func(index []int, _ int) string {
			last := len(index) - 1
			return fmt.Sprintf("state %d has no stationary start, since %s feeds it from a diffuse state; make it Diffuse too",
				diffuse+index[last], indexed(transition.name, index[:last]))
		})
	}
	unstable := func(batch []int, _ int) string {
		return "there is no stationary start, since " + indexed(transition.name, batch) +
			" is not finite or has an eigenvalue on or outside the unit circle, to within rounding; make the states that do not settle Diffuse"
	}
	// The margin puts a unit root outside the circle, however type t rounded it.
	witness := equation.DiscreteLyapunov(ops.Scale(f, 1+max(0x1p-40, 4*t.Epsilon())), ops.Identity(ops.Float64, n-diffuse), ops.NoCheck)
	f = ifDefinite("StateSpace", f, witness, unstable)
	return belief{zeros(n-diffuse, 1), equation.DiscreteLyapunov(f, q)}
}

func zeros(shape ...int) *ops.Expr { return ops.BroadcastTo(ops.Constant(ops.Float64, 0), shape...) }
