// Package reverse differentiates formulas in reverse mode. It keeps nothing on nodes,
// which is what makes it repeatable.
package reverse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/prim"
)

// Grad is backsolve.Grad.
func Grad(s *node.Scope, cost *formula.Expr, wrt ...*formula.Expr) []*formula.Expr {
	return VJP(s, cost, Seed(cost), wrt...)
}

// Seed returns the cotangent of a cost with respect to itself.
func Seed(cost *formula.Expr) *formula.Expr {
	if cost.Size() != 1 || cost.Type().IsComplex() {
		formula.Failf("the cost must be a real scalar; got %v of shape %v (see Sum, Real, Abs2 and VJP)", cost.Type(), cost)
	}
	return prim.Constant(cost.Type(), 1).As(cost.Shape()...)
}

// VJP is backsolve.VJP.
func VJP(s *node.Scope, out, cotangent *formula.Expr, wrt ...*formula.Expr) []*formula.Expr {
	MustMatch("cotangent", cotangent, "output", out)
	t := newTape(s, inGraph(wrt...))
	return t.guard(out, OrZeros(t.pullBack([]*formula.Expr{out}, []*formula.Expr{cotangent}), wrt))
}

// JVP is backsolve.JVP. A VJP is linear in its cotangent, and the transpose of that
// linear map is the JVP. The transpose never reads the cotangent, which so stays out of the graph.
func JVP(s *node.Scope, out, wrt, tangent *formula.Expr) *formula.Expr {
	MustMatch("tangent", tangent, "input", wrt)
	u, reverse := []*formula.Expr{formula.Unknown(out)}, newTape(s, inGraph(wrt))
	pulled := reverse.pullBack([]*formula.Expr{out}, u)
	return reverse.guard(out, OrZeros(newTape(s, u).pullBack(pulled, []*formula.Expr{tangent}), u))[0]
}

// Pullback returns the cotangents of wrt, given those of outs, within a formula: it takes
// what is in a graph already for constant. In both lists of cotangents, nil is zero.
func Pullback(outs, cotangents, wrt []*formula.Expr) []*formula.Expr {
	return newTape(nil, wrt).pullBack(outs, cotangents)
}

// OrZeros puts zeros like wrt's in place of the cotangents that are nil.
func OrZeros(cotangents, wrt []*formula.Expr) []*formula.Expr {
	for i, g := range cotangents {
		if g == nil {
			cotangents[i] = formula.Zeros(wrt[i])
		}
	}
	return cotangents
}

// inGraph refuses a constant, which an op copies and so does not depend on.
func inGraph(wrt ...*formula.Expr) []*formula.Expr {
	if i := slices.IndexFunc(wrt, func(x *formula.Expr) bool { return formula.TermOf(x).Origin() == nil }); i >= 0 {
		formula.Failf("cannot differentiate with respect to a constant, of shape %v; make it an input", wrt[i])
	}
	return wrt
}

// MustMatch refuses an x whose type or shape is not other's.
func MustMatch(name string, x *formula.Expr, otherName string, other *formula.Expr) {
	if x.Type() != other.Type() || !slices.Equal(x.Shape(), other.Shape()) {
		formula.Failf("the %s must have the %s's type and shape, %v %v; got %v %v", name, otherName, other.Type(), other, x.Type(), x)
	}
}

// Guarded returns values that can be computed without a built-in's overwriting an input.
func Guarded(s *node.Scope, values []*formula.Expr) []*formula.Expr {
	t := newTape(s, values[:1])
	for _, x := range values {
		t.record(formula.TermOf(x)) // This finds the aliases.
	}
	return t.guard(values[0], values)
}
