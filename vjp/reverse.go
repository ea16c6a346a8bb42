// Package vjp differentiates formulas: the reverse pass, the rules that solvers share,
// those of Gorgonia's built-in ops, and the gradient checker. Programs use it through
// the root package.
package vjp

import (
	"slices"

	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
)

// Grad is backsolve.Grad.
func Grad(s *node.Scope, cost *node.Expr, wrt ...*node.Expr) []*node.Expr {
	if cost.Size() != 1 || cost.Type.IsComplex() {
		node.Failf("the cost must be a real scalar; got %v of shape %v (see Sum, Real, Abs2 and VJP)", cost.Type, cost)
	}
	return VJP(s, cost, ops.Const(cost.Type, 1).As(cost.Shape...), wrt...)
}

// JVP is backsolve.JVP. A VJP is linear in its cotangent, and the transpose of that
// linear map is the JVP. The transpose never reads the cotangent, which so stays out of the graph.
func JVP(s *node.Scope, out, wrt, tangent *node.Expr) *node.Expr {
	mustMatch("tangent", tangent, "input", wrt)
	u, reverse := s.Unknown(out), newTape(s, inGraph(wrt)...)
	pulled := reverse.pullBack(out, u)[0]
	return reverse.guard(out, newTape(s, u).pullBack(pulled, tangent))[0]
}

// inGraph refuses a constant, which an op copies and so does not depend on.
func inGraph(wrt ...*node.Expr) []*node.Expr {
	if i := slices.IndexFunc(wrt, func(x *node.Expr) bool { return x.Term().Node() == nil }); i >= 0 {
		node.Failf("cannot differentiate with respect to a constant, of shape %v; make it an input", wrt[i])
	}
	return wrt
}

func mustMatch(name string, x *node.Expr, otherName string, other *node.Expr) {
	if x.Type != other.Type || !slices.Equal(x.Shape, other.Shape) {
		node.Failf("the %s must have the %s's type and shape, %v %v; got %v %v", name, otherName, other.Type, other, x.Type, x)
	}
}

// VJP is backsolve.VJP. It keeps nothing on nodes, which is what makes it repeatable.
func VJP(s *node.Scope, out, cotangent *node.Expr, wrt ...*node.Expr) []*node.Expr {
	mustMatch("cotangent", cotangent, "output", out)
	t := newTape(s, inGraph(wrt...)...)
	return t.guard(out, t.pullBack(out, cotangent))
}

// pullBack returns the cotangents of the tape's wanted values, given out's.
func (t *tape) pullBack(out, cotangent *node.Expr) []*node.Expr {
	t.record(out.Term())

	cotangents := map[*node.Term]*node.Expr{}
	add := func(x, g *node.Expr) {
		if x != nil && g != nil && t.active[x.Term()] {
			cotangents[x.Term()] = ops.Accumulate(cotangents[x.Term()], g.As(x.Term().Expr().Shape...))
		}
	}
	add(out, cotangent)
	for _, e := range slices.Backward(t.entries) {
		if g := cotangents[e.term]; g != nil {
			for i, c := range e.pull(g) {
				add(e.operands[i], c)
			}
		}
	}

	grads := make([]*node.Expr, len(t.wanted))
	for i, x := range t.wanted {
		if grads[i] = node.Zeros(x); cotangents[x.Term()] != nil {
			grads[i] = cotangents[x.Term()].As(x.Shape...)
		}
	}
	return grads
}

// A step is how cotangents flow from a term to its operands.
type step struct {
	operands []*node.Expr // nil where none flows
	pull     func(g *node.Expr) []*node.Expr
}

// A tape lists the terms through which an output depends on the wanted ones, operands first.
type tape struct {
	scope   *node.Scope
	wanted  []*node.Expr
	active  map[*node.Term]bool
	entries []entry
	aliases []*node.Expr // values that may share memory, unknown to TapeMachine
}

func newTape(s *node.Scope, wanted ...*node.Expr) *tape {
	return &tape{scope: s, wanted: wanted, active: map[*node.Term]bool{}}
}

// guard keeps the aliases alive until out and each result are computed. Otherwise a built-in
// would work in place on one of them while a gradient, or the next run, needs the other.
func (t *tape) guard(out *node.Expr, results []*node.Expr) []*node.Expr {
	for i, x := range results {
		if t.aliases != nil {
			results[i] = node.Copy(x, append(t.aliases, out)...)
		}
	}
	return results
}

type entry struct {
	term *node.Term
	step
}

// record reports whether term depends on a wanted one.
func (t *tape) record(term *node.Term) bool {
	if active, seen := t.active[term]; seen {
		return active
	}
	s, depends := t.stepOf(term), false
	for _, x := range s.operands {
		depends = x != nil && t.record(x.Term()) || depends
	}
	if depends {
		t.entries = append(t.entries, entry{term, s})
	}
	t.active[term] = depends || slices.ContainsFunc(t.wanted, func(x *node.Expr) bool { return x.Term() == term })
	return t.active[term]
}

func (t *tape) stepOf(term *node.Term) step {
	k, in := term.Kernel(), term.Operands()
	switch {
	case len(in) == 0:
		return step{}
	case k == nil:
		return t.foreignStep(term)
	}
	return step{differentiable(in, k.Differentiable), func(g *node.Expr) []*node.Expr { return k.Rule(in, term.Expr(), g) }}
}

func differentiable(operands []*node.Expr, is func(i int) bool) []*node.Expr {
	operands = slices.Clone(operands)
	for i := range operands {
		if !is(i) {
			operands[i] = nil
		}
	}
	return operands
}
