package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/vjp"
)

// Grad returns the gradient of a real scalar cost with respect to each of wrt, which
// may be any nodes. One that the cost does not depend on gets zeros.
//
// Unlike gorgonia.Grad, it can be called again with another cost, or with a cost made of
// its own results, and it builds only what was asked for. It binds nothing: read the
// results' values, or call [BindGrads].
func Grad(cost *G.Node, wrt ...*G.Node) (G.Nodes, error) {
	return node.BuildAll("Grad", nil, func(s *node.Scope, in []expr) []expr {
		return reverse.Grad(s, in[0], in[1:]...)
	}, append(G.Nodes{cost}, wrt...)...)
}

// VJP is [Grad] for an output of any shape: the gradients of Σ Re(conj(cotangent)·out),
// with the cotangent, which has out's type and shape, held fixed.
func VJP(out, cotangent *G.Node, wrt ...*G.Node) (G.Nodes, error) {
	return node.BuildAll("VJP", nil, func(s *node.Scope, in []expr) []expr {
		return reverse.VJP(s, in[0], in[1], in[2:]...)
	}, append(G.Nodes{out, cotangent}, wrt...)...)
}

// JVP returns the derivative of out as wrt moves along tangent, which has wrt's type and shape.
func JVP(out, wrt, tangent *G.Node) (*G.Node, error) {
	return only(node.BuildAll("JVP", nil, func(s *node.Scope, in []expr) []expr {
		return []expr{reverse.JVP(s, in[0], in[1], in[2])}
	}, out, wrt, tangent))
}

// BindGrads makes grads[i] what params[i].Grad() returns, and so what Gorgonia's solvers
// use. Run the graph with [NewMachine], or with a TapeMachine made with
// gorgonia.BindDualValues(params...). A parameter can be bound to only one gradient.
func BindGrads(params, grads G.Nodes) error { return vjp.Bind(params, grads) }

// CheckGrad compares the gradients of out with central differences, at the values bound
// to the inputs wrt, and leaves the graph as it was. If they disagree it returns a
// *[GradError]. Use a [GradChecker] for inputs that must stay symmetric.
func CheckGrad(out *G.Node, wrt ...*G.Node) error { return GradChecker{}.Check(out, wrt...) }

// A GradChecker is [CheckGrad] with settings. Call its Check method.
type GradChecker = vjp.Checker

// A GradError names the element whose gradient is furthest from central differences.
type GradError = vjp.GradError
