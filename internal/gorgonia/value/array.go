// Package value converts between Gorgonia's values and the arrays of back ends.
package value

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

var dtypes = [...]tensor.Dtype{tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128, tensor.Int}

// Dtype is the tensor package's name for t.
func Dtype(t backend.Type) tensor.Dtype { return dtypes[t] }

// TypeOf returns the element type that dt names, if it is one of numbers or of indices.
func TypeOf(dt tensor.Dtype) (backend.Type, bool) {
	i := slices.Index(dtypes[:], dt)
	return backend.Type(max(i, 0)), i >= 0
}

// WrongType is the error for something whose type [TypeOf] does not know.
func WrongType(what string, dt tensor.Dtype) error {
	if dt.Type != nil && dt.Kind() > reflect.Int && dt.Kind() <= reflect.Uint64 {
		return fmt.Errorf("%s has type %v; indices must be of type int, so convert it", what, dt)
	}
	return fmt.Errorf("%s has type %v; need float32, float64, complex64 or complex128", what, dt)
}

// ArrayOf returns the numbers in v as a row-major host array, which may share v's memory.
func ArrayOf(v G.Value) (backend.Array, error) {
	if IsNil(v) {
		return backend.Array{}, errors.New("the value is nil")
	}
	t, ok := TypeOf(v.Dtype())
	if !ok || t == backend.Int {
		return backend.Array{}, fmt.Errorf("the value has type %v; need float32, float64, complex64 or complex128", v.Dtype())
	}
	return HostArray(v, t, slices.Clone(v.Shape()))
}

// IsNil reports whether v is nil, or a nil tensor.
func IsNil(v G.Value) bool {
	t, ok := v.(*tensor.Dense)
	return v == nil || ok && t == nil
}

// Of returns a host array as a value that shares its memory, unless it is a scalar.
func Of(a backend.Array) G.Value { return NewTemplate(a.Type, a.Shape).Value(a) }

// AllZero reports whether every bit of a host array is 0.
func AllZero(a backend.Array) bool {
	return !slices.ContainsFunc(a.Host, func(b byte) bool { return b != 0 })
}

// AddInto adds x to a gradient, which has the strides of the value that it was cloned from.
func AddInto(gradient G.Value, x backend.Array) {
	memory, view, err := storage(gradient, x.Type)
	formula.Check(err)
	if shape.Size(view.Shape) != x.Size() {
		formula.Failf("a gradient has shape %s but its node has %s", shape.String(view.Shape), shape.String(x.Shape))
	}
	memory.Shape, x.Shape = []int{len(memory.Host) / x.Type.Size()}, view.Shape
	sum := formula.Must(Host.backend.Scatter(memory, x, view))
	copy(memory.Host, sum.Host)
	Host.backend.Free(sum)
}

// RowMajor returns v, or a row-major copy if it is a tensor of numbers in any other layout.
func RowMajor(v G.Value) G.Value {
	if t, ok := TypeOf(v.Dtype()); ok {
		if _, view, err := storage(v, t); err == nil && !contiguous(view) {
			return Of(formula.Must(HostArray(v, t, v.Shape())))
		}
	}
	return v
}

// storage returns the memory behind a host value, and where its elements lie in it.
// Strides are all that tell a view, a lazy transpose or a column-major tensor.
func storage(v G.Value, t backend.Type) (backend.Array, backend.View, error) {
	var a backend.Array
	var view backend.View
	if v == nil {
		return a, view, errors.New("no value is bound")
	}
	if v.Dtype() != dtypes[t] {
		return a, view, fmt.Errorf("the value has type %v but its node has type %v", v.Dtype(), t)
	}
	switch v := v.(type) {
	case *G.F32:
		return scalarStorage((*float32)(v)), view, nil
	case *G.F64:
		return scalarStorage((*float64)(v)), view, nil
	case *tensor.Dense:
		if len(v.Mask()) > 0 || !v.IsNativelyAccessible() {
			return a, view, errors.New("the value is masked, or is not in Go memory")
		}
		a, view = backend.Array{Type: t, Host: v.Raw}, backend.View{Shape: v.Shape(), Strides: v.Strides()}
	default:
		return a, view, fmt.Errorf("the value is a %T; need a dense tensor or a scalar", v)
	}
	if len(view.Strides) != len(view.Shape) { // A column-major vector has one stride at most.
		view = backend.View{Shape: []int{shape.Size(view.Shape)}, Strides: append(slices.Clone(view.Strides), 1)[:1]}
	}
	end := 1
	for i, n := range view.Shape {
		end += (n - 1) * view.Strides[i]
	}
	if shape.Size(view.Shape) > 0 && end*t.Size() > len(a.Host) {
		return a, view, fmt.Errorf("the value has shape %s but only %d elements", shape.String(view.Shape), len(a.Host)/t.Size())
	}
	return a, view, nil
}

func scalarStorage[T float32 | float64](x *T) backend.Array {
	return backend.FromSlice(unsafe.Slice(x, 1), nil)
}

func contiguous(v backend.View) bool {
	step := 1
	for i, n := range slices.Backward(v.Shape) {
		if n != 1 && v.Strides[i] != step {
			return false
		}
		step *= n
	}
	return true
}

// HostArray returns v's elements in row-major order and shape s. It copies only if it must.
func HostArray(v G.Value, t backend.Type, s []int) (a backend.Array, err error) {
	if h, ok := v.(*Resident); ok {
		if v, err = h.dense(); err != nil {
			return a, err
		}
	}
	a, view, err := storage(v, t)
	size := shape.Size(s)
	switch {
	case err != nil:
	case shape.Size(view.Shape) != size:
		err = fmt.Errorf("the value has shape %s but its node has %d elements", shape.String(view.Shape), size)
	case size == 0 || contiguous(view):
		a.Host = a.Host[:size*t.Size()]
	default:
		a.Shape = []int{len(a.Host) / t.Size()}
		if t == backend.Int { // Gather only moves bits, so the float of the same size serves.
			a.Type = backend.Type(t.Size() / 8)
		}
		a, err = Host.backend.Gather(a, view)
	}
	a.Type, a.Shape = t, s
	return a, err
}
