package formula

import "slices"

// A Body is a function that has been traced once, to be run many times by a loop.
type Body[E Alike] struct {
	Inputs  []*E // are the parameters, and then a stand-in for each captured value
	Results []*E // depend on nothing but the inputs
}

// NewBody traces f on parameters of the given types and shapes. It returns the values that f
// takes from outside, or computes from those alone, which a loop needs to compute only once.
func NewBody[E Alike](params []Spec, f func(in []*E) []*E) (b Body[E], captured []*E) {
	varies := map[*Term]bool{}
	for i, p := range params {
		b.Inputs = append(b.Inputs, Input[E](p))
		varies[TermOf(b.Inputs[i])] = true
	}
	start := Mark()
	results := UnwrapAll(f(slices.Clone(b.Inputs)))
	CheckResults(results)

	// A constant that f made stays inside, where it can be fused. Nobody can differentiate by it.
	outer := func(t *Term) bool { return !varies[t] && (t.definition == nil || t.origin != nil || t.Before(start)) }
	constant, standIns := map[*Term]bool{}, map[*Term]*Expr{}
	capture := func(xs []*Expr) {
		for _, x := range xs {
			if t := x.term; !varies[t] && !constant[t] && standIns[t] == nil {
				standIns[t] = InputLike(t.Expr())
				b.Inputs, captured = append(b.Inputs, Wrap[E](standIns[t])), append(captured, Wrap[E](t.Expr()))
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
			constant[t] = !t.Opaque && !t.Impure && !slices.ContainsFunc(t.operands, func(x *Expr) bool { return !constant[x.term] })
		}
	}
	capture(results)
	b.Results = WrapAll[E](rewrite(results, standIns, everyTerm))
	return b, captured
}

func everyTerm(*Term) bool { return true }

// Apply returns the body's results for other inputs, as new terms.
func (b Body[E]) Apply(in []*E) []*E {
	values := map[*Term]*Expr{}
	for i, x := range b.Inputs {
		values[TermOf(x)] = Unwrap(in[i])
	}
	return WrapAll[E](rewrite(UnwrapAll(b.Results), values, everyTerm))
}

// Reaches marks the inputs that results depend on, through the operands that follow accepts.
func (b Body[E]) Reaches(results []*E, follow func(t *Term, operand int) bool) []bool {
	reached := map[*Term]bool{}
	var visit func(t *Term)
	visit = func(t *Term) {
		reached[t] = true
		for i, x := range t.operands {
			if !reached[x.term] && follow(t, i) {
				visit(x.term)
			}
		}
	}
	for _, x := range results {
		visit(TermOf(x))
	}
	marks := make([]bool, len(b.Inputs))
	for i, x := range b.Inputs {
		marks[i] = reached[TermOf(x)]
	}
	return marks
}
