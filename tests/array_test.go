package tests

import (
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Error(args ...any)
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

var (
	f32, f64, c64, c128 = tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128
	dtypes              = []tensor.Dtype{f32, f64, c64, c128}
)

func isComplex(dt tensor.Dtype) bool { return dt == c64 || dt == c128 }

// double is dt in double precision.
func double(dt tensor.Dtype) tensor.Dtype {
	if isComplex(dt) {
		return c128
	}
	return f64
}

// epsilon is LAPACK's: the unit roundoff.
func epsilon(dt tensor.Dtype) float64 {
	if dt == double(dt) {
		return 0x1p-53
	}
	return 0x1p-24
}

// typeOf is the back ends' name for dt.
func typeOf(dt tensor.Dtype) backend.Type { return ref.Types[slices.Index(dtypes, dt)] }

type array = ref.Array

func dims(s ...int) []int { return s }

func when(condition bool, x, y complex128) complex128 {
	if condition {
		return x
	}
	return y
}

// source draws arrays of one type.
type source struct {
	ref.Source
	dt tensor.Dtype
}

func newSource(dt tensor.Dtype, seed uint64) source {
	return source{ref.NewSource(typeOf(dt), seed), dt}
}

func backingOf(a array, dt tensor.Dtype) any {
	host := a.Host(typeOf(dt))
	switch dt {
	case f32:
		return backend.Slice[float32](host)
	case f64:
		return backend.Slice[float64](host)
	case c64:
		return backend.Slice[complex64](host)
	}
	return backend.Slice[complex128](host)
}

func denseOf(a array, dt tensor.Dtype) *tensor.Dense {
	return tensor.New(tensor.WithShape(a.Shape...), tensor.WithBacking(backingOf(a, dt)))
}

func valueOf(a array, dt tensor.Dtype) G.Value {
	switch {
	case len(a.Shape) > 0:
		return denseOf(a, dt)
	case dt == f32:
		return G.NewF32(float32(real(a.Data[0])))
	case dt == f64:
		return G.NewF64(real(a.Data[0]))
	}
	return denseOf(a.As(1), dt)
}

// read returns a value's elements, by the tensor package's own indexing if they are not in order.
func read(t tester, v G.Value) array {
	t.Helper()
	if v == nil {
		t.Fatal("the node has no value")
	}
	s := slices.Clone(v.Shape())
	if shape.Size(s) == 0 {
		return ref.Zeros(s...)
	}
	if d, ok := v.(*tensor.Dense); ok && (d.RequiresIterator() || d.DataOrder().IsColMajor() && !d.IsVector()) {
		return ref.Tabulate(s, func(i []int) complex128 { return widen(must(d.At(i...))) })
	}
	switch data := v.Data().(type) {
	case []float32:
		return readSlice(data, s)
	case []float64:
		return readSlice(data, s)
	case []complex64:
		return readSlice(data, s)
	case []complex128:
		return readSlice(data, s)
	case []int, []int32, []int64:
		return ref.Tabulate(dims(shape.Size(s)), func(i []int) complex128 { return widen(reflect.ValueOf(data).Index(i[0]).Interface()) }).As(s...)
	default:
		return ref.Of(s, widen(data))
	}
}

func readSlice[T backend.Number](data []T, s []int) array {
	return ref.FromHost(backend.FromSlice(data[:shape.Size(s)], s))
}

func widen(x any) complex128 {
	v := reflect.ValueOf(x)
	if v.CanFloat() {
		return complex(v.Float(), 0)
	}
	if v.CanInt() {
		return complex(float64(v.Int()), 0)
	}
	return v.Complex()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// near fails unless got has want's shape and is within tolerance of it, relative to its largest element.
func near(t tester, what string, got, want array, tolerance float64) {
	t.Helper()
	if !slices.Equal(got.Shape, want.Shape) {
		t.Fatalf("%s has shape %v, want %v", what, got.Shape, want.Shape)
	}
	if gap := got.Minus(want).Largest(); !(gap <= tolerance*want.Largest()) {
		n := min(len(got.Data), 9)
		t.Errorf("%s is off by %.3g in %.3g:\ngot  %v\nwant %v", what, gap, want.Largest(), got.Data[:n], want.Data[:n])
	}
}
