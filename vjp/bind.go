package vjp

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// Bind makes grads[i] what params[i].Grad() returns, and so what Gorgonia's solvers use. It binds all or none.
func Bind(params, grads G.Nodes) error {
	if len(params) == 0 && len(grads) == 0 {
		return nil
	}
	_, err := build.Nodes("BindGrads", nil, func(_ *build.Scope, in []*formula.Expr) []*formula.Expr {
		if len(params) != len(grads) {
			formula.Failf("need one gradient for each parameter; got %d and %d", len(grads), len(params))
		}
		for i, p := range params {
			formula.MustMatch("gradient", in[len(params)+i], "parameter", in[i])
			switch {
			case !p.IsVar():
				formula.Failf("%s is not an input", p.Name())
			case grads[i].IsVar() || grads[i].Graph() == nil:
				formula.Failf("the gradient of %s is an input or a constant, which Gorgonia would not hand to a solver", p.Name())
			case p.Deriv() != nil && p.Deriv() != grads[i] || grads[slices.Index(params, p)] != grads[i]:
				formula.Failf("%s has another gradient bound already, and Gorgonia would add the two", p.Name())
			}
		}
		return nil
	}, slices.Concat(params, grads)...)
	if err != nil {
		return err
	}
	for i, p := range params {
		if p.Deriv() == nil {
			G.SetDerivOf(grads[i], p)
		}
	}
	vm.Replan(params[0])
	return nil
}
