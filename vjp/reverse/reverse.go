// Package reverse is the reverse pass. Package vjp builds every derivative on it, and is what most programs want.
// It stands apart because the rule of a loop needs it, and vjp's Jacobian needs a loop.
package reverse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
)

// Pullback returns the cotangent of each of wrt, given that of each of outs. In both lists of cotangents, nil is zero.
//
// It walks the formulas backwards and applies each primitive's rule. The results are formulas like any
// other, so they have derivatives too. It keeps nothing, so it may be called again with other arguments.
func Pullback(outs, cotangents, wrt []*ops.Expr) []*ops.Expr {
	if len(outs) != len(cotangents) {
		ops.Failf("need a cotangent, or nil, for each of %d outputs; got %d", len(outs), len(cotangents))
	}
	t := newTape(wrt)
	for i, out := range outs {
		if g := cotangents[i]; g != nil {
			formula.MustMatch("cotangent", g, "output", out)
			t.add(formula.Unwrap(out), formula.Unwrap(g))
		}
	}
	for _, e := range slices.Backward(t.entries) {
		if g := t.cotangents[e.term]; g != nil {
			t.pull(e, g)
		}
	}
	results := make([]*ops.Expr, len(wrt))
	for i, x := range wrt {
		if g := t.cotangents[formula.TermOf(x)]; g != nil {
			results[i] = g[0].As(x.Shape()...)
		}
	}
	return results
}

// A tape lists the terms through which outputs depend on the variables, operands first.
type tape struct {
	isVariable map[*formula.Term]bool
	earliest   *formula.Term // of the variables
	active     map[*formula.Term]bool
	entries    []entry
	cotangents map[*formula.Term][]*ops.Expr // by result
}

type entry struct {
	term     *formula.Term
	operands []*formula.Expr // of another library's op, is the one formula that it equals
	wanted   []bool          // marks the operands that depend on a variable
}

func newTape(wrt []*ops.Expr) *tape {
	t := &tape{
		isVariable: map[*formula.Term]bool{}, earliest: formula.Mark(),
		active: map[*formula.Term]bool{}, cotangents: map[*formula.Term][]*ops.Expr{},
	}
	for _, x := range wrt {
		if x.Type() == ops.Int {
			ops.Failf("cannot differentiate with respect to indices, of type int and shape %v", x)
		}
		term := formula.TermOf(x)
		if t.isVariable[term] = true; term.Before(t.earliest) {
			t.earliest = term
		}
	}
	return t
}

// record reports whether term depends on a variable, and if so puts it on the tape.
func (t *tape) record(term *formula.Term) bool {
	if active, seen := t.active[term]; seen || term.Before(t.earliest) {
		return active
	}
	e := entry{term: term}
	if term.Primitive() != nil {
		e.operands = term.Operands()
	} else if term.Origin() != nil {
		if x := term.Origin().Equivalent(term); x != nil {
			e.operands = []*formula.Expr{x}
		}
	}
	e.wanted = make([]bool, len(e.operands))
	for i, x := range e.operands {
		e.wanted[i] = (term.Primitive() == nil || term.Differentiable(i)) && t.record(formula.TermOf(x))
	}
	depends := slices.Contains(e.wanted, true)
	if depends {
		if _, ok := term.Picks(); ok {
			t.record(formula.TermOf(e.operands[0]))
		}
		t.entries = append(t.entries, e)
	}
	t.active[term] = depends || t.isVariable[term]
	return t.active[term]
}

// pull hands the cotangents of a term's results on to its operands.
func (t *tape) pull(e entry, g []*ops.Expr) {
	if i, ok := e.term.Picks(); ok { // The primitive's own turn comes later, with all its results.
		t.accumulate(formula.TermOf(e.operands[0]), i, g[0])
		return
	}
	cotangents := formula.UnwrapAll(g)
	if e.term.Primitive() != nil {
		cotangents = e.term.Pull(e.wanted, cotangents...)
	}
	for i, c := range cotangents {
		if c != nil && e.wanted[i] {
			t.add(e.operands[i], c)
		}
	}
}

func (t *tape) add(x, g *formula.Expr) {
	if term := formula.TermOf(x); t.record(term) {
		t.accumulate(term, 0, formula.Wrap[ops.Expr](g.As(term.Spec().Shape...)))
	}
}

func (t *tape) accumulate(term *formula.Term, result int, g *ops.Expr) {
	if t.cotangents[term] == nil {
		t.cotangents[term] = make([]*ops.Expr, max(1, len(term.Several())))
	}
	t.cotangents[term][result] = formula.Accumulate(ops.Add, t.cotangents[term][result], g)
}
