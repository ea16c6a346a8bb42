package fit

import (
	"context"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// Estimates returns the elements of a real node at the best point, in row-major order.
// The node is a parameter, or is computed from the parameters, and may be built after the fit.
func (r *Result) Estimates(node *G.Node) (values []float64, err error) {
	defer formula.Catch("Estimates", &err)
	r.check(node)
	return r.compute(node, func(node *ops.Expr, _ []*ops.Expr) []*ops.Expr { return []*ops.Expr{node} }), nil
}

// StandardErrors returns the standard error of each of a node's [Result.Estimates].
//
// It reads the loss as a negative log likelihood, so the parameters' covariance is the inverse of its exact Hessian H.
// By the delta method, a node with the Jacobian J has the covariance J·H⁻¹·Jᵀ. A constraint thus needs nothing more:
// fit logSigma, and ask about Exp(logSigma). An H that is not positive definite is a [HessianError].
//
// H is that of the data that were fitted, and the node reads those that the graph now has. The first call computes H, and keeps it.
// Each call then takes one directional derivative of the node for each element of the parameters and of any [Profiled] estimates, and never holds J.
func (r *Result) StandardErrors(node *G.Node) (errs []float64, err error) {
	defer formula.Catch("StandardErrors", &err)
	return r.propagate(node, func(sources []source) *ops.Expr {
		errs := []*ops.Expr{ops.BroadcastTo(ops.Constant(ops.Float64, 0), shape.Size(node.Shape()))}
		for _, s := range sources {
			errs, _ = loop.Scan(func(errs, row []*ops.Expr) (next, _ []*ops.Expr) {
				return []*ops.Expr{ops.Norm(ops.Stack(0, errs[0], s.deviation(row[0])), 0)}, nil
			}, errs, []*ops.Expr{s.root})
		}
		return errs[0]
	}), nil
}

// Covariance returns the covariance matrix of a node's elements, of which [Result.StandardErrors] gives the roots of the diagonal.
func (r *Result) Covariance(node *G.Node) (cov *mat.SymDense, err error) {
	defer formula.Catch("Covariance", &err)
	elements := r.propagate(node, func(sources []source) *ops.Expr {
		var rows []*ops.Expr
		for _, s := range sources {
			rows = append(rows, forRows(s.root, s.deviation))
		}
		deviations := ops.Concat(0, rows...)
		return ops.MatMul(ops.MatrixTranspose(deviations), deviations)
	})
	if len(elements) == 0 {
		return &mat.SymDense{}, nil
	}
	return mat.NewSymDense(shape.Size(node.Shape()), elements), nil
}

// A source is a vector with the covariance rootᵀ·root, from which a node has part of its error. Sources are independent.
type source struct {
	root      *ops.Expr
	deviation func(v *ops.Expr) *ops.Expr // is J·v, for the node's Jacobian in that vector
}

func newSource(node, root *ops.Expr, vector ...*ops.Expr) source {
	// A pullback is linear in its cotangent, and J·v is the transpose of that linear map.
	cotangent := formula.Unknown(node)
	pulled := flatten(vjp.Pullback(node, cotangent, vector...))
	return source{root, func(v *ops.Expr) *ops.Expr { return flatten(vjp.Pullback(pulled, v, cotangent)) }}
}

// propagate returns the elements of f, which is given the sources of a node's error: the parameters, and what is profiled out.
func (r *Result) propagate(node *G.Node, f func(sources []source) *ops.Expr) []float64 {
	r.check(node)
	for _, p := range r.params {
		if t := typeOf(p); t.IsComplex() {
			formula.Failf("the parameters must be real; %s is %v", p.Name(), t)
		}
	}
	if len(r.at) == 0 {
		formula.Failf("the parameters have no elements")
	} else if r.root == nil {
		r.root = r.inverseRoot()
	}
	return r.compute(node, func(node *ops.Expr, params []*ops.Expr) []*ops.Expr {
		sources := []source{newSource(node, ops.Literal(r.root.RawMatrix().Data, len(r.at), len(r.at)), params...)}
		for _, errors := range profiledErrors(node) {
			sources = append(sources, newSource(node, ops.Identity(ops.Float64, errors.Size()), errors))
		}
		return []*ops.Expr{f(sources)}
	})
}

// check refuses a node that r cannot describe.
func (r *Result) check(node *G.Node) {
	switch {
	case r == nil || r.loss == nil:
		formula.Failf("need a Result from Minimize")
	case node == nil || node.Graph() != r.loss.Graph():
		formula.Failf("the node is nil, or is not in the graph of the loss")
	case typeOf(node).IsComplex():
		formula.Failf("the node must be real; got %v (see Real and Abs)", node.Dtype())
	}
}

// compute returns the elements of f's results at the best point.
func (r *Result) compute(node *G.Node, f derivation) []float64 {
	d := r.derive(r.extract(node), f)
	defer d.close()
	return formula.Must(d.run(context.Background(), r.at))
}

// flatten returns the elements of xs as one vector in double precision.
func flatten(xs []*ops.Expr) *ops.Expr {
	flat := make([]*ops.Expr, len(xs))
	for i, x := range xs {
		flat[i] = ops.Cast(ops.Reshape(x, x.Size()), ops.Float64)
	}
	return ops.Concat(0, flat...)
}

// forRows stacks f of each row of a matrix. What does not depend on the row is computed once.
func forRows(matrix *ops.Expr, f func(row *ops.Expr) *ops.Expr) *ops.Expr {
	_, rows := loop.Scan(func(_, row []*ops.Expr) (_, y []*ops.Expr) { return nil, []*ops.Expr{f(row[0])} }, nil, []*ops.Expr{matrix})
	return rows[0]
}
