package fit

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
)

// Profiled returns an estimate that a loss has profiled out, such as the coefficients that least squares gives at each value of the
// parameters. The loss's Hessian knows nothing of its own error, so this adds that to the standard errors of all that is computed from it.
//
// The estimate has shape (..., k), and root (..., k, m). Given the parameters, the estimate has the covariance root·rootᵀ, and is
// independent of those of other calls. It is not seen inside the body of a loop.
func Profiled(estimate, root *ops.Expr) *ops.Expr {
	defer formula.In("fit.Profiled")
	batch, k, m := formula.Matrices(root)
	if !slices.Equal(estimate.Shape(), slices.Concat(batch, []int{k})) {
		formula.Failf("need an estimate of shape (..., k) and a root of shape (..., k, m); got %v and %v", estimate, root)
	}
	errors := formula.New(unitErrors{}, formula.Like(root, slices.Concat(batch, []int{m, 1})), estimate, root)
	return ops.Add(estimate, ops.MatMul(ops.StopGradient(root), errors).As(estimate.Shape()...))
}

// unitErrors are zeros that stand for independent errors of variance 1. Their operands only say whose they are.
type unitErrors struct{}

func (unitErrors) Traits() formula.Traits {
	const owner = formula.Unread | formula.Saved
	return formula.Traits{Name: "Profiled", Roles: []formula.Role{owner, owner}, NoGradient: true}
}

func (unitErrors) Prepare(env *backend.Env, out, _ []*backend.Array) backend.Kernel {
	return env.Fill(out[0], 0)
}

// profiledErrors returns the unitErrors that x is computed from.
func profiledErrors(x *ops.Expr) (errors []*ops.Expr) {
	for _, t := range termsOf(x) {
		if _, ok := t.Primitive().(unitErrors); ok {
			errors = append(errors, formula.Wrap[ops.Expr](t.Expr()))
		}
	}
	return errors
}

// termsOf lists all that x is computed from.
func termsOf(x *ops.Expr) []*formula.Term {
	return formula.Sorted([]*ops.Expr{x}, func(*formula.Term) bool { return true })
}
