package reverse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/builtin"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/prim"
)

// A tape lists the terms through which outputs depend on the wanted ones, operands first.
type tape struct {
	scope    *node.Scope // is nil within a formula
	wanted   []*formula.Expr
	isWanted map[*formula.Term]bool
	earliest *formula.Term // of the wanted
	active   map[*formula.Term]bool
	entries  []entry
	picked   map[*formula.Term][]*formula.Expr // holds the cotangents of each tuple's results
	aliases  []*formula.Expr                   // may share memory, unknown to TapeMachine
}

type entry struct {
	term *formula.Term
	builtin.Step
}

func newTape(s *node.Scope, wanted []*formula.Expr) *tape {
	t := &tape{
		scope: s, wanted: wanted,
		isWanted: map[*formula.Term]bool{}, active: map[*formula.Term]bool{}, picked: map[*formula.Term][]*formula.Expr{},
	}
	for _, x := range wanted {
		if x.Type() == backend.Int {
			formula.Failf("cannot differentiate with respect to indices, of type int and shape %v", x)
		}
		term := formula.TermOf(x)
		if t.isWanted[term] = true; t.earliest == nil || term.Before(t.earliest) {
			t.earliest = term
		}
	}
	return t
}

// pullBack returns the cotangents of the wanted values, given those of outs. Nil is zero.
func (t *tape) pullBack(outs, given []*formula.Expr) []*formula.Expr {
	cotangents := map[*formula.Term]*formula.Expr{}
	add := func(x, g *formula.Expr) {
		if x == nil || g == nil {
			return
		}
		if term := formula.TermOf(x); t.record(term) {
			cotangents[term] = prim.Accumulate(cotangents[term], g.As(term.Expr().Shape()...))
		}
	}
	for i, out := range outs {
		add(out, given[i])
	}
	for _, e := range slices.Backward(t.entries) {
		if g := cotangents[e.term]; g != nil || t.picked[e.term] != nil {
			for i, c := range e.Pull(g) {
				add(e.Operands[i], c)
			}
		}
	}

	grads := make([]*formula.Expr, len(t.wanted))
	for i, x := range t.wanted {
		if g := cotangents[formula.TermOf(x)]; g != nil {
			grads[i] = g.As(x.Shape()...)
		}
	}
	return grads
}

// record reports whether term depends on a wanted one.
func (t *tape) record(term *formula.Term) bool {
	if active, seen := t.active[term]; seen {
		return active
	}
	s, depends := t.stepOf(term), false
	for _, x := range s.Operands {
		depends = x != nil && t.record(formula.TermOf(x)) || depends
	}
	if depends {
		t.entries = append(t.entries, entry{term, s})
	}
	t.active[term] = depends || t.isWanted[term]
	return t.active[term]
}

func (t *tape) stepOf(term *formula.Term) builtin.Step {
	if t.earliest == nil || t.scope == nil && (term.Origin() != nil || term.Before(t.earliest)) {
		return builtin.Step{}
	}
	k, in := term.Primitive(), term.Operands()
	if tuple, i, ok := term.Picked(); ok {
		return builtin.Step{Operands: in[:1], Pull: func(g *formula.Expr) []*formula.Expr { return t.pick(tuple, i, g) }}
	}
	switch tuple := term.Tuple(); {
	case len(in) == 0:
		return builtin.Step{}
	case k == nil:
		if node.SharesMemory(node.Of(term)) && in[0] != nil {
			t.aliases = append(t.aliases, in[0], term.Expr())
		}
		return builtin.StepOf(t.scope, term)
	case tuple != nil:
		flows := func(i int) bool { return tuple.Rule != nil && k.Role(i)&formula.Saved == 0 }
		return builtin.Step{Operands: builtin.Only(in, flows), Pull: func(*formula.Expr) []*formula.Expr { return tuple.Rule(in, term.Results(), t.picked[term]) }}
	}
	return builtin.Step{Operands: builtin.Only(in, k.Differentiable), Pull: func(g *formula.Expr) []*formula.Expr { return k.Rule(in, term.Expr(), g) }}
}

// pick keeps the cotangent of one of a tuple's results until the tuple's turn comes.
func (t *tape) pick(tuple *formula.Term, i int, g *formula.Expr) []*formula.Expr {
	if t.picked[tuple] == nil {
		t.picked[tuple] = make([]*formula.Expr, len(tuple.Results()))
	}
	t.picked[tuple][i] = prim.Accumulate(t.picked[tuple][i], g)
	return nil
}

// guard keeps the aliases alive until out and each result are computed. Otherwise a built-in
// would work in place on one of them while a gradient, or the next run, needs the other.
func (t *tape) guard(out *formula.Expr, results []*formula.Expr) []*formula.Expr {
	for i, x := range results {
		if t.aliases != nil {
			results[i] = formula.Copy(x, append(t.aliases, out)...)
		}
	}
	return results
}
