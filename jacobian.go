package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/vjp"
)

// Jacobian returns the derivative of each element of out with respect to each element of a real wrt.
// Its shape is out's followed by wrt's.
//
// It loops over the elements of the smaller of the two, with a [VJP] or a [JVP] for each. So the
// graph's size depends on neither, and values such as a factorization are computed once.
func Jacobian(out, wrt *G.Node) (*G.Node, error) {
	return derivatives("Jacobian", vjp.Jacobian, out, wrt)
}

// Hessian returns the [Jacobian] of a real scalar cost's gradient. Its shape is wrt's, twice.
func Hessian(cost, wrt *G.Node) (*G.Node, error) {
	return derivatives("Hessian", vjp.Hessian, cost, wrt)
}

func derivatives(name string, f func(out, wrt expr) expr, out, wrt *G.Node) (*G.Node, error) {
	return build.First(builtin.Differentiate(name, func(in []expr) []expr { return []expr{f(in[0], variables(in[1])[0])} }, out, wrt))
}
