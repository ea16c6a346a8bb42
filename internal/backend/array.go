package backend

import (
	"math/bits"
	"unsafe"

	"github.com/backsolve/backsolve/internal/shape"
)

// Type is an element type.
type Type uint8

// The element types.
const (
	Float32 Type = iota
	Float64
	Complex64
	Complex128
	Int // Go's int serves for indices and labels, which stay in Go memory.
)

// Number is the set of Go types that Type names.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// TypeOf returns the Type that names T.
func TypeOf[T Number | int]() Type {
	switch any(T(0)).(type) {
	case float32:
		return Float32
	case float64:
		return Float64
	case complex64:
		return Complex64
	case complex128:
		return Complex128
	}
	return Int
}

func (t Type) String() string {
	return [...]string{"float32", "float64", "complex64", "complex128", "int"}[t]
}

// Size is the number of bytes in an element.
func (t Type) Size() int { return [...]int{4, 8, 8, 16, bits.UintSize / 8}[t] }

// IsComplex reports whether t has an imaginary part.
func (t Type) IsComplex() bool { return t&Complex64 != 0 }

// Real is the real type of t's precision.
func (t Type) Real() Type { return t &^ Complex64 }

// Epsilon is the distance from 1 to the next larger number of t's precision.
func (t Type) Epsilon() float64 { return [...]float64{0x1p-23, 0x1p-52}[t.Real()] }

// An Array is a dense row-major array, or the factorization of one.
// Exactly one of Host and Handle holds its contents.
type Array struct {
	Type   Type
	Shape  []int  // shared, so never written; a caller may substitute any shape of the same size
	Host   []byte // elements in Go memory
	Handle Handle // device memory, or a factorization in a layout of the back end's choosing
}

// A Handle is storage that only the back end that made it can read. The back end
// reclaims it on Free or once it is unreachable, whichever comes first.
type Handle interface {
	// Bytes is the amount of memory held.
	Bytes() int
}

// Size is the number of elements.
func (a Array) Size() int { return shape.Size(a.Shape) }

// FromSlice returns a host array that shares data.
func FromSlice[T Number | int](data []T, s []int) Array {
	t := TypeOf[T]()
	host := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*t.Size())
	return Array{Type: t, Shape: s, Host: host}
}

// Slice returns the memory of a host array as elements of type T.
func Slice[T Number | int](a Array) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.Host))), len(a.Host)/int(unsafe.Sizeof(T(0))))
}
