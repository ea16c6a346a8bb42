package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/jacobian"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/reverse"
)

// Jacobian returns the derivative of each element of out with respect to each element of a real wrt.
// Its shape is out's followed by wrt's.
//
// It loops over the elements of the smaller of the two, with a [VJP] or a [JVP] for each. So the
// graph's size depends on neither, and values such as a factorization are computed once.
func Jacobian(out, wrt *G.Node) (*G.Node, error) {
	return derivatives("Jacobian", jacobian.Of, out, wrt)
}

// Hessian returns the [Jacobian] of a real scalar cost's gradient. Its shape is wrt's, twice.
func Hessian(cost, wrt *G.Node) (*G.Node, error) {
	return derivatives("Hessian", jacobian.Hessian, cost, wrt)
}

func derivatives(name string, f func(out, wrt expr, pull jacobian.Pullback) expr, out, wrt *G.Node) (*G.Node, error) {
	return only(node.BuildAll(name, nil, func(s *node.Scope, in []expr) []expr {
		return []expr{f(in[0], in[1], func(out, cotangent expr, wrt ...expr) []expr { return reverse.VJP(s, out, cotangent, wrt...) })}
	}, out, wrt))
}
