package formula

import (
	"slices"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Term is what an Expr and its reshapes have in common: a primitive with its operands,
// or a value that comes from outside.
type Term struct {
	*definition // is nil for a value from outside
	typ         backend.Type
	shape       []int
	operands    []*Expr
	origin      Origin
	serial      uint64  // grows with each new term
	picks       []*Expr // holds the results of a primitive that has several
	opaqueInput bool    // marks an input that stands for a factorization
	use         Use
}

// An Origin is the place outside formulas, such as a graph's node, that holds a term's value.
type Origin interface {
	// Operands returns what the value is computed from. They are looked up only on demand,
	// so that adding to a large graph does not walk it.
	Operands() []*Expr
	// Equivalent returns a formula that has the derivatives of t, which another library
	// computes. It returns nil if t counts as a constant.
	Equivalent(t *Term) *Expr
}

var serials atomic.Uint64

func newTerm(d *definition, s Spec, operands []*Expr) *Term {
	return &Term{definition: d, typ: s.Type, shape: s.Shape, operands: operands, serial: serials.Add(1)}
}

// Input returns a value that is supplied when a program runs.
func Input[E Alike](s Spec) *E {
	CheckShape(s.Shape)
	return Wrap[E](newTerm(nil, Spec{s.Type, slices.Clone(s.Shape)}, nil).Expr())
}

// InputLike returns an input that stands for x, which may be a factorization.
func InputLike[E Alike](x *E) *E {
	input := Input[E](SpecOf(x))
	TermOf(input).opaqueInput = TermOf(x).IsOpaque()
	return input
}

// Existing returns a term like t whose value o holds. An old one was there before any formula that is being written.
func Existing(o Origin, t *Term, old bool) *Term {
	existing := t.With(nil)
	if existing.origin = o; old {
		existing.serial = 0
	}
	return existing
}

// Mark returns a term that comes after all that exist, and before all that are made later.
func Mark() *Term { return newTerm(nil, Spec{}, nil) }

// Before reports whether t was made before other, and so cannot depend on it.
func (t *Term) Before(other *Term) bool { return t.serial < other.serial }

// Expr returns t's value in its own shape.
func (t *Term) Expr() *Expr { return &Expr{shape: t.shape, term: t} }

// Spec returns the type and shape of t's value.
func (t *Term) Spec() Spec { return Spec{t.typ, t.shape} }

// Primitive returns t's primitive, or nil if t is an input or another library's op.
func (t *Term) Primitive() Primitive {
	if t.definition == nil {
		return nil
	}
	return t.primitive
}

// IsOpaque reports whether only the back end can read t's value.
func (t *Term) IsOpaque() bool { return t.opaqueInput || t.definition != nil && t.Opaque }

// Origin returns the holder of t's value, or nil.
func (t *Term) Origin() Origin { return t.origin }

// Operands returns t's operands. Under another library's op, those that are not arrays of a supported type are nil.
func (t *Term) Operands() []*Expr {
	if t.operands == nil && t.origin != nil {
		t.operands = t.origin.Operands()
	}
	return t.operands
}

// With returns t's primitive applied to other operands, of the same types and shapes.
func (t *Term) With(operands []*Expr) *Term { return newTerm(t.definition, t.Spec(), operands) }

// Sorted lists the terms of outputs, operands first. It looks under a term only if enter says so.
func Sorted[E Alike](outputs []*E, enter func(*Term) bool) (terms []*Term) {
	seen := map[*Term]bool{}
	var visit func(xs []*Expr)
	visit = func(xs []*Expr) {
		for _, x := range xs {
			if x == nil || seen[x.term] {
				continue
			}
			seen[x.term] = true
			if enter(x.term) {
				visit(x.term.Operands())
			}
			terms = append(terms, x.term)
		}
	}
	visit(UnwrapAll(outputs))
	return terms
}

// rewrite copies formulas, with the terms in values replaced. It copies a term only if copied
// says so, and adds the copy to values.
func rewrite(outputs []*Expr, values map[*Term]*Expr, copied func(*Term) bool) []*Expr {
	replaced := func(xs []*Expr) []*Expr {
		xs = slices.Clone(xs)
		for i, x := range xs {
			if value := values[x.term]; value != nil {
				xs[i] = value.As(x.shape...)
			}
		}
		return xs
	}
	inside := func(t *Term) bool { return values[t] == nil && t.definition != nil && copied(t) }
	for _, t := range Sorted(outputs, inside) {
		if inside(t) {
			values[t] = t.With(replaced(t.operands)).Expr()
		}
	}
	return replaced(outputs)
}
