package tests

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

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

// array is a row-major array of any of the four types, held in the widest.
type array struct {
	shape []int
	data  []complex128
}

func zeros(s ...int) array { return array{s, make([]complex128, shape.Size(s))} }

func of(s []int, data ...complex128) array { return array{s, data} }

func dims(s ...int) []int { return s }

// tabulate returns the array with f(index) at each index.
func tabulate(s []int, f func(index []int) complex128) array {
	a := zeros(s...)
	for i := range a.data {
		a.data[i] = f(shape.Unravel(i, s))
	}
	return a
}

// at returns an element, broadcasting a to the index.
func (a array) at(index ...int) complex128 {
	offset := 0
	for i, n := range a.shape {
		offset = offset*n + index[len(index)-len(a.shape)+i]%n
	}
	return a.data[offset]
}

func (a array) as(s ...int) array { return array{s, a.data} }

func (a array) apply(f func(complex128) complex128) array {
	b := zeros(a.shape...)
	for i, x := range a.data {
		b.data[i] = f(x)
	}
	return b
}

func zip(a, b array, f func(x, y complex128) complex128) array {
	if slices.Equal(a.shape, b.shape) {
		c := zeros(a.shape...)
		for i := range c.data {
			c.data[i] = f(a.data[i], b.data[i])
		}
		return c
	}
	s, _ := shape.Broadcast(a.shape, b.shape)
	return tabulate(s, func(i []int) complex128 { return f(a.at(i...), b.at(i...)) })
}

func (a array) plus(b array) array {
	return zip(a, b, func(x, y complex128) complex128 { return x + y })
}
func (a array) minus(b array) array {
	return zip(a, b, func(x, y complex128) complex128 { return x - y })
}

func (a array) scaled(c float64) array {
	return a.apply(func(x complex128) complex128 { return complex(real(x)*c, imag(x)*c) })
}

// largest is the greatest magnitude, or NaN if there is one.
func (a array) largest() (m float64) {
	for _, x := range a.data {
		m = max(m, cmplx.Abs(x))
	}
	return m
}

// dot is Σ Re(conj(a)·b).
func (a array) dot(b array) (sum float64) {
	for i, x := range a.data {
		sum += real(cmplx.Conj(x) * b.data[i])
	}
	return sum
}

// identical allows no error, but takes any two NaNs as equal.
func (a array) identical(b array) bool {
	return slices.EqualFunc(a.data, b.data, func(x, y complex128) bool {
		return cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0 || cmplx.IsNaN(x) && cmplx.IsNaN(y)
	})
}

// rounded returns the array that a becomes in type dt.
func (a array) rounded(dt tensor.Dtype) array {
	return a.apply(func(x complex128) complex128 {
		if dt != double(dt) {
			x = complex128(complex64(x))
		}
		if !isComplex(dt) {
			x = complex(real(x), 0)
		}
		return x
	})
}

// source draws arrays of one type.
type source struct {
	*rand.Rand
	dt tensor.Dtype
}

func newSource(dt tensor.Dtype, seed uint64) source {
	return source{rand.New(rand.NewPCG(seed, 1)), dt}
}

func (r source) normal(s ...int) array {
	return zeros(s...).apply(func(complex128) complex128 { return complex(r.NormFloat64(), r.NormFloat64()) }).rounded(r.dt)
}

// unit returns a number of magnitude between 1 and 2, of any sign or phase.
func (r source) unit() complex128 {
	x := r.normal().data[0]
	return x * complex((1+r.Float64())/cmplx.Abs(x), 0)
}

func convert[T any](data []complex128, f func(complex128) T) []T {
	out := make([]T, len(data))
	for i, x := range data {
		out[i] = f(x)
	}
	return out
}

func (a array) backing(dt tensor.Dtype) any {
	switch dt {
	case f32:
		return convert(a.data, func(x complex128) float32 { return float32(real(x)) })
	case f64:
		return convert(a.data, func(x complex128) float64 { return real(x) })
	case c64:
		return convert(a.data, func(x complex128) complex64 { return complex64(x) })
	}
	return slices.Clone(a.data)
}

func (a array) dense(dt tensor.Dtype) *tensor.Dense {
	return tensor.New(tensor.WithShape(a.shape...), tensor.WithBacking(a.backing(dt)))
}

func (a array) value(dt tensor.Dtype) G.Value {
	switch {
	case len(a.shape) > 0:
		return a.dense(dt)
	case dt == f32:
		return G.NewF32(float32(real(a.data[0])))
	case dt == f64:
		return G.NewF64(real(a.data[0]))
	}
	return a.as(1).dense(dt)
}

// read returns a value's elements, by the tensor package's own indexing if they are not in order.
func read(t tester, v G.Value) array {
	t.Helper()
	if v == nil {
		t.Fatal("the node has no value")
	}
	a := zeros(slices.Clone(v.Shape())...)
	if len(a.data) == 0 {
		return a
	}
	if d, ok := v.(*tensor.Dense); ok && (d.RequiresIterator() || d.DataOrder().IsColMajor() && !d.IsVector()) {
		return tabulate(a.shape, func(i []int) complex128 { return widen(must(d.At(i...))) })
	}
	data := reflect.ValueOf(v.Data())
	if data.Kind() != reflect.Slice {
		return of(a.shape, widen(v.Data()))
	}
	for i := range a.data {
		if e := data.Index(i); e.CanFloat() {
			a.data[i] = complex(e.Float(), 0)
		} else {
			a.data[i] = e.Complex()
		}
	}
	return a
}

func widen(x any) complex128 {
	v := reflect.ValueOf(x)
	if v.CanFloat() {
		return complex(v.Float(), 0)
	}
	return v.Complex()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var nan = complex(math.NaN(), math.NaN())

// near fails unless got has want's shape and is within tolerance of it, relative to its largest element.
func near(t tester, what string, got, want array, tolerance float64) {
	t.Helper()
	if !slices.Equal(got.shape, want.shape) {
		t.Fatalf("%s has shape %v, want %v", what, got.shape, want.shape)
	}
	if gap := got.minus(want).largest(); !(gap <= tolerance*want.largest()) {
		n := min(len(got.data), 9)
		t.Errorf("%s is off by %.3g in %.3g:\ngot  %v\nwant %v", what, gap, want.largest(), got.data[:n], want.data[:n])
	}
}
