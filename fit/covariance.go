package fit

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// StandardErrors returns the standard error of each element of a real node, in row-major order.
// The node is a parameter, or is computed from the parameters, and may be built after the fit.
//
// It reads the loss as a negative log likelihood, so the parameters' covariance is the inverse of its exact Hessian H.
// By the delta method, a node with the Jacobian J has the covariance J·H⁻¹·Jᵀ. A constraint thus needs nothing more:
// fit logSigma, and ask about Exp(logSigma). An H that is not positive definite is a [HessianError].
//
// The first call computes H from the data that the graph then has, and keeps it. Each call then takes one
// directional derivative of the node for each element of the parameters, and never holds J.
func (r *Result) StandardErrors(node *G.Node) (errs []float64, err error) {
	defer formula.Catch("StandardErrors", &err)
	return r.propagate(node, func(deviation func(*ops.Expr) *ops.Expr, root, zeros *ops.Expr) *ops.Expr {
		variance, _ := loop.Scan(func(sum, row []*ops.Expr) (next, _ []*ops.Expr) {
			return []*ops.Expr{ops.Add(sum[0], ops.Abs2(deviation(row[0])))}, nil
		}, []*ops.Expr{zeros}, []*ops.Expr{root})
		return ops.Sqrt(variance[0])
	}), nil
}

// Covariance returns the covariance matrix of a node's elements, of which [Result.StandardErrors] gives the roots of the diagonal.
func (r *Result) Covariance(node *G.Node) (cov *mat.SymDense, err error) {
	defer formula.Catch("Covariance", &err)
	elements := r.propagate(node, func(deviation func(*ops.Expr) *ops.Expr, root, _ *ops.Expr) *ops.Expr {
		deviations := forRows(root, deviation)
		return ops.MatMul(ops.MatrixTranspose(deviations), deviations)
	})
	if len(elements) == 0 {
		return &mat.SymDense{}, nil
	}
	return mat.NewSymDense(shape.Size(node.Shape()), elements), nil
}

// propagate returns the elements of f, which is given the function from v to J·v, a W with Wᵀ·W = H⁻¹, and zeros like J·v.
func (r *Result) propagate(node *G.Node, f func(deviation func(*ops.Expr) *ops.Expr, root, zeros *ops.Expr) *ops.Expr) []float64 {
	switch {
	case r == nil || r.loss == nil:
		formula.Failf("need a Result from Minimize")
	case node == nil || node.Graph() != r.loss.Graph():
		formula.Failf("the node is nil, or is not in the graph of the loss")
	}
	for _, n := range append(G.Nodes{node}, r.params...) {
		if t := typeOf(n); t.IsComplex() {
			formula.Failf("the node and the parameters must be real; got %v", t)
		}
	}
	if r.root == nil {
		r.root = r.inverseRoot()
	}
	d := r.derive(node, false, func(node *ops.Expr, params []*ops.Expr) []*ops.Expr {
		// A pullback is linear in its cotangent, and J·v is the transpose of that linear map.
		cotangent := formula.Unknown(node)
		pulled := flatten(vjp.Pullback(node, cotangent, params...))
		deviation := func(v *ops.Expr) *ops.Expr { return flatten(vjp.Pullback(pulled, v, cotangent)) }
		n := len(r.at)
		return []*ops.Expr{f(deviation, ops.Literal(r.root.RawMatrix().Data, n, n), ops.BroadcastTo(ops.Constant(ops.Float64, 0), node.Size()))}
	})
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

// inverseRoot returns a W with Wᵀ·W = H⁻¹.
func (r *Result) inverseRoot() *mat.Dense {
	n := len(r.at)
	d := r.derive(r.loss, false, func(loss *ops.Expr, params []*ops.Expr) []*ops.Expr {
		grad := flatten(vjp.Grad(loss, params...))
		return []*ops.Expr{forRows(ops.Identity(ops.Float64, n), func(unit *ops.Expr) *ops.Expr {
			return flatten(vjp.Pullback(grad, unit, params...))
		})}
	})
	defer d.close()
	return r.invert(mat.NewDense(n, n, formula.Must(d.run(context.Background(), r.at))))
}

// invert returns the inverse of the Cholesky factor of h, row by row.
func (r *Result) invert(h *mat.Dense) *mat.Dense {
	n := len(r.at)
	w, flat := mat.NewDense(n, n, nil), math.Pow(r.epsilon(), 0.75)
	for i := range n {
		// Row i is the unit vector less its projection, in h's inner product, on the rows before it.
		row, pivot := w.RawRowView(i), h.At(i, i)
		row[i] = 1
		for k := range i {
			earlier := w.RawRowView(k)[:k+1]
			l := floats.Dot(earlier, h.RawRowView(i)[:k+1])
			floats.AddScaled(row[:k+1], -l, earlier)
			pivot -= l * l
		}
		size := 0.0
		for k, v := range row[:i+1] {
			size += v * v * math.Abs(h.At(k, k))
		}
		if !(pivot > flat*size) {
			e := &HessianError{Singular: pivot >= -flat*size && !math.IsInf(size, 0)}
			e.Param, e.Index = r.params.locate(i)
			formula.Check(e)
		}
		floats.Scale(1/math.Sqrt(pivot), row)
	}
	return w
}
