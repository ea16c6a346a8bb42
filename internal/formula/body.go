package formula

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Body is a function that has been traced once, to be run many times by a loop.
type Body struct {
	Inputs  []*Expr // are the parameters, and then a stand-in for each captured value
	Results []*Expr // depend on nothing but the inputs
}

// NewBody traces f on parameters of the given types and shapes. It returns the values that f
// takes from outside, or computes from those alone, which a loop needs to compute only once.
func NewBody(params []Spec, f func(in []*Expr) []*Expr) (b Body, captured []*Expr) {
	varies := map[*Term]bool{}
	for _, p := range params {
		b.Inputs = append(b.Inputs, Input(p.Type, p.Shape))
		varies[b.Inputs[len(b.Inputs)-1].term] = true
	}
	start := Input(backend.Float32, nil).term
	results := f(slices.Clone(b.Inputs))
	CheckResults(results)

	// A constant that f made stays inside, where it can be fused. Nobody can differentiate by it.
	outer := func(t *Term) bool { return !varies[t] && (t.primitive == nil || t.Before(start)) }
	constant, standIns := map[*Term]bool{}, map[*Term]*Expr{}
	capture := func(xs []*Expr) {
		for _, x := range xs {
			if t := x.term; !varies[t] && !constant[t] && standIns[t] == nil {
				standIns[t] = InputLike(t.Expr())
				b.Inputs, captured = append(b.Inputs, standIns[t]), append(captured, t.Expr())
			}
		}
	}
	for _, t := range Sorted(results, func(t *Term) bool { return !outer(t) }) {
		switch {
		case outer(t) || varies[t]:
		case slices.ContainsFunc(t.operands, func(x *Expr) bool { return varies[x.term] }):
			varies[t] = true
			capture(t.operands)
		default:
			constant[t] = !t.Opaque() && !slices.ContainsFunc(t.operands, func(x *Expr) bool { return !constant[x.term] })
		}
	}
	capture(results)
	b.Results = substitute(results, standIns)
	return b, captured
}

// Apply returns the body's results for other inputs, as new terms.
func (b Body) Apply(in []*Expr) []*Expr {
	values := map[*Term]*Expr{}
	for i, x := range b.Inputs {
		values[x.term] = in[i]
	}
	return substitute(b.Results, values)
}

// substitute copies formulas with some of their terms replaced. It adds the copies to values.
func substitute(outputs []*Expr, values map[*Term]*Expr) []*Expr {
	replaced := func(xs []*Expr) []*Expr {
		xs = slices.Clone(xs)
		for i, x := range xs {
			if value := values[x.term]; value != nil {
				xs[i] = value.As(x.shape...)
			}
		}
		return xs
	}
	for _, t := range Sorted(outputs, func(t *Term) bool { return values[t] == nil }) {
		if values[t] == nil && t.primitive != nil {
			values[t] = t.With(replaced(t.operands)).Expr()
		}
	}
	return replaced(outputs)
}

// RoleOf returns the role in which a loop takes a value that its body reads.
func RoleOf(x *Expr) Role {
	switch {
	case x.Type() == backend.Int:
		return Indices
	case x.term.Opaque():
		return Saved
	}
	return Ordinary
}
