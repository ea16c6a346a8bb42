package backsolve

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// Grad returns the gradient of a real scalar cost with respect to each of wrt, which
// may be any nodes. One that the cost does not depend on gets zeros.
//
// Unlike gorgonia.Grad, it can be called again with another cost, or with a cost made of
// its own results, and it builds only what was asked for. It binds nothing: read the
// results' values, or call [BindGrads].
func Grad(cost *G.Node, wrt ...*G.Node) (G.Nodes, error) {
	return builtin.Differentiate("Grad", func(in []expr) []expr {
		return vjp.Grad(in[0], variables(in[1:]...)...)
	}, append(G.Nodes{cost}, wrt...)...)
}

// VJP is [Grad] for an output of any shape: the gradients of Σ Re(conj(cotangent)·out),
// with the cotangent, which has out's type and shape, held fixed.
func VJP(out, cotangent *G.Node, wrt ...*G.Node) (G.Nodes, error) {
	return builtin.Differentiate("VJP", func(in []expr) []expr {
		return vjp.Pullback(in[0], in[1], variables(in[2:]...)...)
	}, append(G.Nodes{out, cotangent}, wrt...)...)
}

// JVP returns the derivative of out as wrt moves along tangent, which has wrt's type and shape.
func JVP(out, wrt, tangent *G.Node) (*G.Node, error) {
	return build.First(builtin.Differentiate("JVP", func(in []expr) []expr {
		return []expr{vjp.JVP(in[0], variables(in[1])[0], in[2])}
	}, out, wrt, tangent))
}

// variables refuses a constant, which an op copies and so does not depend on.
func variables(wrt ...expr) []expr {
	if i := slices.IndexFunc(wrt, func(x expr) bool { return formula.TermOf(x).Origin() == nil }); i >= 0 {
		ops.Failf("cannot differentiate with respect to a constant, of shape %v; make it an input", wrt[i])
	}
	return wrt
}

// BindGrads makes grads[i] what params[i].Grad() returns, and so what Gorgonia's solvers
// use. Run the graph with [NewMachine], or with a TapeMachine made with
// gorgonia.BindDualValues(params...). A parameter can be bound to only one gradient.
func BindGrads(params, grads G.Nodes) error { return vjp.Bind(params, grads) }

// CheckGrad compares the gradients of out with central differences, at the values bound
// to the inputs wrt, and leaves the graph and its layers as they were. If they disagree it returns a
// *[GradError]. Use a [GradChecker] for inputs that must stay symmetric.
func CheckGrad(out *G.Node, wrt ...*G.Node) error { return GradChecker{}.Check(out, wrt...) }

// A GradChecker is [CheckGrad] with settings. Its zero value is ready to use. [vjp.Checker] defines it, as
//
//	Symmetric G.Nodes   // the inputs that must stay symmetric or Hermitian
//	Grads     G.Nodes   // the gradients to check, if not those of Grad
//	Tolerance float64   // relative to the largest element of an input's gradient
//	Options   []G.VMOpt // G.WithEngine and G.EvalMode
//
//	Check(out *G.Node, wrt ...*G.Node) error
type GradChecker = vjp.Checker

// A GradError (a pointer to one) names the element whose gradient is furthest from central differences. [vjp.GradError] defines it, as
//
//	Input             string // the node's name
//	Index             []int
//	Imaginary         bool   // the derivative is along the element's imaginary part
//	Analytic, Numeric float64
type GradError = vjp.GradError
