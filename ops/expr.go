package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// An Expr is an array-valued formula. It never changes.
type Expr formula.Expr

// Type is the type of the elements.
func (e *Expr) Type() Type { return Type(formula.Unwrap(e).Type()) }

// Shape returns a copy of the lengths of the axes.
func (e *Expr) Shape() []int { return formula.Unwrap(e).Shape() }

// Rank is the number of axes.
func (e *Expr) Rank() int { return formula.Unwrap(e).Rank() }

// Dim is the length of an axis. A negative axis counts from the end.
func (e *Expr) Dim(axis int) int { return formula.Unwrap(e).Dim(axis) }

// Size is the number of elements.
func (e *Expr) Size() int { return formula.Unwrap(e).Size() }

// As returns the same value in another shape of the same size. It costs nothing.
func (e *Expr) As(shape ...int) *Expr { return (*Expr)(formula.Unwrap(e).As(shape...)) }

// String gives the shape, for messages.
func (e *Expr) String() string { return formula.Unwrap(e).String() }

// A Type is a type of element.
type Type backend.Type

// The types of element. Int serves for indices and labels: ops can move its elements, but do no arithmetic on them.
const (
	Float32    = Type(backend.Float32)
	Float64    = Type(backend.Float64)
	Complex64  = Type(backend.Complex64)
	Complex128 = Type(backend.Complex128)
	Int        = Type(backend.Int)
)

// IsComplex reports whether t has an imaginary part.
func (t Type) IsComplex() bool { return backend.Type(t).IsComplex() }

// Real is the real type of t's precision.
func (t Type) Real() Type { return Type(backend.Type(t).Real()) }

// Epsilon is the distance from 1 to the next larger number of t's precision.
func (t Type) Epsilon() float64 { return backend.Type(t).Epsilon() }

// Size is the number of bytes in an element.
func (t Type) Size() int { return backend.Type(t).Size() }

// String is the name of the Go type.
func (t Type) String() string { return backend.Type(t).String() }

// Number is the set of Go types that formulas compute in.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// The arrays of a kernel are so common that they have a short name here.
type arrays = []*backend.Array

func list(xs ...*Expr) []*Expr { return xs }
