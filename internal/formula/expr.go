// Package formula is the language in which ops, derivative rules and models are written.
// It knows nothing of Gorgonia.
//
// A formula is a graph of terms, each a primitive with its operands. Writing one computes
// nothing and changes nothing, so a rule may describe every gradient and cost only those
// asked for. Package node adds formulas to a Gorgonia graph, and package program runs them.
package formula

import (
	"slices"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// An Expr is a term's value, read in some shape of the right size. It never changes.
// Its methods are public, as those of ops.Expr, so whatever else we need is a function.
type Expr struct {
	shape []int
	term  *Term
}

// Type is the type of the elements.
func (e *Expr) Type() backend.Type { return e.term.typ }

// Shape returns a copy of the lengths of the axes.
func (e *Expr) Shape() []int { return slices.Clone(e.shape) }

// Rank is the number of axes.
func (e *Expr) Rank() int { return len(e.shape) }

// Dim is the length of an axis. A negative axis counts from the end.
func (e *Expr) Dim(axis int) int { return e.shape[Axis(e, axis)] }

// Size is the number of elements.
func (e *Expr) Size() int { return shape.Size(e.shape) }

// String gives the shape, for messages.
func (e *Expr) String() string { return shape.String(e.shape) }

// As reads the elements in another shape of the same size. It costs nothing.
func (e *Expr) As(s ...int) *Expr {
	if slices.Equal(s, e.shape) {
		return e
	}
	if slices.ContainsFunc(s, func(n int) bool { return n < 0 }) || shape.Size(s) != e.Size() {
		Failf("cannot read shape %v as %s", e, shape.String(s))
	}
	return &Expr{shape: slices.Clone(s), term: e.term}
}

// Axis returns the number of one of x's axes, which may be given counting from the end.
func Axis(x *Expr, axis int) int {
	if axis < -x.Rank() || axis >= x.Rank() {
		Failf("shape %v has no axis %d", x, axis)
	}
	return (axis + x.Rank()) % x.Rank()
}

// Same reports whether x and y are one value in one shape.
func Same(x, y *Expr) bool { return x.term == y.term && slices.Equal(x.shape, y.shape) }

// TermOf returns the computation behind e.
func TermOf(e *Expr) *Term { return e.term }

// A Term is what an Expr and its reshapes have in common: a primitive with its operands,
// or a value that comes from outside.
type Term struct {
	typ       backend.Type
	shape     []int
	primitive *Primitive
	operands  []*Expr
	origin    Origin
	serial    uint64  // grows with each new term
	results   []*Expr // of a tuple
	opaque    bool    // marks an input that stands for a factorization
	standing  standing
}

// An Origin is the place outside formulas, such as a graph's node, that holds a term's value.
type Origin interface {
	// Operands returns what the value is computed from. They are looked up only on demand,
	// so that adding to a large graph does not walk it.
	Operands() []*Expr
}

var serials atomic.Uint64

// New returns the result of k, of the given type and shape, on operands.
func New(k *Primitive, t backend.Type, s []int, operands ...*Expr) *Expr {
	CheckShape(s)
	for i, x := range operands {
		if k.Role(i)&Indices != Indices && k != alias {
			CheckNumbers(x)
		}
	}
	return newTerm(k, t, slices.Clone(s), slices.Clone(operands)).Expr()
}

func newTerm(k *Primitive, t backend.Type, s []int, operands []*Expr) *Term {
	return &Term{typ: t, shape: s, primitive: k, operands: operands, serial: serials.Add(1)}
}

// Input returns a value that is supplied when a program runs.
func Input(t backend.Type, s []int) *Expr { return New(nil, t, s) }

// InputLike returns an input that stands for x, which may be a factorization.
func InputLike(x *Expr) *Expr {
	input := Input(x.Type(), x.shape)
	input.term.opaque = x.term.Opaque()
	return input
}

// Opaque reports whether only the back end can read t's value.
func (t *Term) Opaque() bool { return t.opaque || t.primitive != nil && t.primitive.Opaque }

// Existing returns the term whose value o holds. Its primitive is nil if we did not compute it.
func Existing(o Origin, k *Primitive, t backend.Type, s []int) *Term {
	return &Term{typ: t, shape: s, primitive: k, origin: o, serial: serials.Add(1)}
}

// Expr returns t's value in its own shape.
func (t *Term) Expr() *Expr { return &Expr{shape: t.shape, term: t} }

// Primitive returns t's primitive, or nil if t is an input or another library's op.
func (t *Term) Primitive() *Primitive { return t.primitive }

// Origin returns the holder of t's value, or nil.
func (t *Term) Origin() Origin { return t.origin }

// Operands returns t's operands. Under another library's op, those that are not
// arrays of a supported type are nil.
func (t *Term) Operands() []*Expr {
	if t.operands == nil && t.origin != nil {
		t.operands = t.origin.Operands()
	}
	return t.operands
}

// Before reports whether t was made before other, and so cannot depend on it.
// A term with an origin comes before every term without one.
func (t *Term) Before(other *Term) bool {
	return other.origin == nil && (t.origin != nil || t.serial < other.serial)
}

// With returns t's primitive applied to other operands, of the same types and shapes.
func (t *Term) With(operands []*Expr) *Term { return newTerm(t.primitive, t.typ, t.shape, operands) }

// Sorted lists the terms of outputs, operands first. It looks under a term only if enter says so.
func Sorted(outputs []*Expr, enter func(*Term) bool) (terms []*Term) {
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
	visit(outputs)
	return terms
}
