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

// dtypes is in the order of backend.Type. The last two are read as backend.Int.
var dtypes = [...]tensor.Dtype{tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128, tensor.Int, tensor.Int32, tensor.Int64}

// Dtype is the tensor package's name for t.
func Dtype(t backend.Type) tensor.Dtype { return dtypes[t] }

// TypeOf returns the element type as which dt is read, if it is one of numbers or of indices.
func TypeOf(dt tensor.Dtype) (backend.Type, bool) {
	i := slices.Index(dtypes[:], dt)
	return min(backend.Type(max(i, 0)), backend.Int), i >= 0
}

// IsInteger reports whether dt is read as backend.Int.
func IsInteger(dt tensor.Dtype) bool { return readsAs(dt, backend.Int) }

func readsAs(dt tensor.Dtype, t backend.Type) bool {
	got, ok := TypeOf(dt)
	return ok && got == t
}

// WrongType is the error for something whose type [TypeOf] does not know.
func WrongType(what string, dt tensor.Dtype) error {
	if dt.Type != nil && dt.Kind() > reflect.Int && dt.Kind() <= reflect.Uint64 {
		return fmt.Errorf("%s has type %v; indices must be of type int, int32 or int64, so convert it", what, dt)
	}
	return fmt.Errorf("%s has type %v; need float32, float64, complex64 or complex128", what, dt)
}

// Holding returns a value of shape s with the elements of data. It shares them, unless it is a scalar.
func Holding[T backend.Number | int | int32 | int64](data []T, s []int) G.Value {
	dt := tensor.Dtype{Type: reflect.TypeFor[T]()}
	t, _ := TypeOf(dt)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(dt.Size()))
	return newTemplate(dt, s).Value(backend.Array{Type: t, Host: memory})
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
	if t, ok := TypeOf(v.Dtype()); ok && v.Dtype() == dtypes[t] {
		if _, view, err := storage(v, t); err == nil && !contiguous(view) {
			return Of(formula.Must(HostArray(v, t, v.Shape())))
		}
	}
	return v
}

// storage returns the memory behind a host value, and where its elements lie in it.
// Integers come as floats of their size, which can be gathered. Strides are all
// that tell a view, a lazy transpose or a column-major tensor.
func storage(v G.Value, t backend.Type) (backend.Array, backend.View, error) {
	var a backend.Array
	var view backend.View
	if v == nil {
		return a, view, errors.New("no value is bound")
	}
	if !readsAs(v.Dtype(), t) {
		return a, view, fmt.Errorf("the value has type %v but its node has type %v", v.Dtype(), t)
	}
	if t == backend.Int {
		t = backend.FloatOfSize(int(v.Dtype().Size()))
	}
	switch v := v.(type) {
	case *G.F32:
		return scalarStorage(v), view, nil
	case *G.F64:
		return scalarStorage(v), view, nil
	case *G.I:
		return scalarStorage(v), view, nil
	case *G.I32:
		return scalarStorage(v), view, nil
	case *G.I64:
		return scalarStorage(v), view, nil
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

func scalarStorage[T G.F32 | G.F64 | G.I | G.I32 | G.I64](x *T) backend.Array {
	size := int(unsafe.Sizeof(*x))
	return backend.Array{Type: backend.FloatOfSize(size), Host: unsafe.Slice((*byte)(unsafe.Pointer(x)), size)}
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
		a.Host = a.Host[:size*a.Type.Size()]
	default:
		a.Shape = []int{len(a.Host) / a.Type.Size()}
		a, err = Host.backend.Gather(a, view)
	}
	switch {
	case err != nil || a.Type.Size() == t.Size():
	case v.Dtype() == tensor.Int32:
		a, err = toInts[int32](a.Host, size)
	default:
		a, err = toInts[int64](a.Host, size)
	}
	a.Type, a.Shape = t, s
	return a, err
}

// toInts converts integers of another width than int's.
func toInts[T int32 | int64](memory []byte, count int) (backend.Array, error) {
	ints := make([]int, count)
	for i, x := range unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), count) {
		if ints[i] = int(x); T(ints[i]) != x {
			return backend.Array{}, fmt.Errorf("the value %d is too large for an int", x)
		}
	}
	return backend.FromSlice(ints, nil), nil
}
