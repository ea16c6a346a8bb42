// Package formula is the language in which ops, derivative rules and models are written.
// It knows nothing of Gorgonia, nor of any back end.
//
// A formula is a graph of terms, each a primitive with its operands. Writing one computes
// nothing and changes nothing, so a rule may describe every gradient and cost only those asked for.
package formula

import (
	"slices"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// An Expr is a term's value, read in some shape of the right size. It never changes.
type Expr struct {
	shape []int
	term  *Term
}

// Alike is Expr, or ops.Expr, which is declared from it so that users can read its documentation.
type Alike interface {
	~struct {
		shape []int
		term  *Term
	}
}

// Unwrap returns x as an Expr.
func Unwrap[E Alike](x *E) *Expr { return (*Expr)(unsafe.Pointer(x)) }

// Wrap undoes [Unwrap].
func Wrap[E Alike](x *Expr) *E { return (*E)(unsafe.Pointer(x)) }

// UnwrapAll is [Unwrap] for a slice, whose memory it shares.
func UnwrapAll[E Alike](xs []*E) []*Expr { return *(*[]*Expr)(unsafe.Pointer(&xs)) }

// WrapAll undoes [UnwrapAll].
func WrapAll[E Alike](xs []*Expr) []*E { return *(*[]*E)(unsafe.Pointer(&xs)) }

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

// TermOf returns the computation behind x.
func TermOf[E Alike](x *E) *Term { return Unwrap(x).term }

// Same reports whether x and y are one value in one shape.
func Same[E Alike](x, y *E) bool {
	return TermOf(x) == TermOf(y) && slices.Equal(Unwrap(x).shape, Unwrap(y).shape)
}

// A Spec is the type and shape of a value.
type Spec struct {
	Type  backend.Type
	Shape []int
}

// SpecOf returns x's type and shape.
func SpecOf[E Alike](x *E) Spec { return Like(x, Unwrap(x).shape) }

// Like returns x's type with the shape s.
func Like[E Alike](x *E, s []int) Spec { return Spec{TermOf(x).typ, slices.Clone(s)} }

// Bytes is the memory that an array of that type and shape takes.
func (s Spec) Bytes() int { return shape.Size(s.Shape) * s.Type.Size() }

// Array returns an array of that type and shape, without memory.
func (s Spec) Array() backend.Array { return backend.Array{Type: s.Type, Shape: s.Shape} }

// Accumulate adds two cotangents, among which nil is zero.
func Accumulate[E Alike](add func(x, y *E) *E, x, y *E) *E {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return add(x, y)
}
