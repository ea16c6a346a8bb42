package linalg

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/shape"
)

// A rig compares a device with the CPU back end, on one type.
type rig struct {
	*testing.T
	*rand.Rand
	typ backend.Type
	gpu Backend
}

type (
	array = backend.Array
	call  func(b backend.Backend, in []array) (array, error)
)

var host = cpu.New(kernel.Sets()[0])

func newRig(t *testing.T, typ backend.Type, target cudatest.Target, ordinal int) rig {
	d, err := device.Open(device.Options{Ordinal: ordinal, Unpooled: true, LibraryDir: target.LibraryDir, CacheDir: target.CacheDir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{t, rand.New(rand.NewPCG(1, uint64(typ))), typ, Backend{d}}
}

func eachType(t *testing.T, body func(rig)) {
	target := cudatest.Find(t)
	for typ := range backend.Complex128 + 1 {
		t.Run(typ.String(), func(t *testing.T) {
			t.Parallel()
			body(newRig(t, typ, target, 0))
		})
	}
}

// overflowing is the least order at which a matrix outweighs the shared memory of some blocks.
func (r rig) overflowing(blocks int) int {
	return int(math.Sqrt(float64(blocks*r.gpu.Device.Limits.Shared/r.typ.Size()))) + 1
}

type size struct{ count, n int }

// sizes reach every width of group, shared memory, its spill, and the libraries alone and in a batch.
func (r rig) sizes() []size {
	return []size{
		{3, 1}, {101, 3}, {9, 4}, {51, 7}, {9, 13}, {14, 17}, {3, 32}, {4, 33}, {2, r.overflowing(1) - 2},
		{4, r.overflowing(1)}, {1, r.overflowing(1)}, {2, r.overflowing(2)},
	}
}

// A tensor is an array in the widest type.
type tensor struct {
	shape []int
	data  []complex128
}

func (r rig) random(s ...int) tensor {
	x := tensor{s, make([]complex128, shape.Size(s))}
	for i := range x.data {
		x.data[i] = complex(2*r.Float64()-1, float64(flag(r.typ.IsComplex()))*(2*r.Float64()-1))
	}
	return x
}

// edit returns a copy of x with f applied to each element of each matrix.
func (x tensor) edit(f func(member, i, j int, v complex128) complex128) tensor {
	_, rows, cols := members(x.shape)
	y := tensor{x.shape, slices.Clone(x.data)}
	for k, v := range x.data {
		y.data[k] = f(k/(rows*cols), k/cols%rows, k%cols, v)
	}
	return y
}

// dominant returns well-conditioned matrices whose diagonal is near 1, and whose determinant is in range.
func (r rig) dominant(s ...int) tensor {
	return r.random(s...).edit(func(_, i, j int, v complex128) complex128 {
		return v*complex(0.25/math.Sqrt(float64(s[len(s)-1])), 0) + complex(float64(flag(i == j)), 0)
	})
}

// shuffled permutes each member's rows, so that it needs pivoting.
func (r rig) shuffled(x tensor) tensor {
	count, rows, cols := members(x.shape)
	orders := make([][]int, count)
	for i := range orders {
		orders[i] = r.Perm(rows)
	}
	return x.edit(func(member, i, j int, _ complex128) complex128 { return x.data[(member*rows+orders[member][i])*cols+j] })
}

// only puts NaN outside a triangle.
func (x tensor) only(t backend.Triangle) tensor {
	lo, hi := t.Band(x.shape[len(x.shape)-1])
	return x.edit(func(_, i, j int, v complex128) complex128 {
		if j-i < lo || j-i > hi {
			return cmplx.NaN()
		}
		return v
	})
}

func convert[From, To any](in []From, f func(From) To) []To {
	out := make([]To, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}

func (r rig) array(x tensor) array {
	switch r.typ {
	case backend.Float32:
		return backend.FromSlice(convert(x.data, func(v complex128) float32 { return float32(real(v)) }), x.shape)
	case backend.Float64:
		return backend.FromSlice(convert(x.data, func(v complex128) float64 { return real(v) }), x.shape)
	case backend.Complex64:
		return backend.FromSlice(convert(x.data, func(v complex128) complex64 { return complex64(v) }), x.shape)
	}
	return backend.FromSlice(x.data, x.shape)
}

func elements(a array) []complex128 {
	switch a.Type {
	case backend.Float32:
		return convert(backend.Slice[float32](a), func(v float32) complex128 { return complex(float64(v), 0) })
	case backend.Float64:
		return convert(backend.Slice[float64](a), func(v float64) complex128 { return complex(v, 0) })
	case backend.Complex64:
		return convert(backend.Slice[complex64](a), func(v complex64) complex128 { return complex128(v) })
	}
	return backend.Slice[complex128](a)
}

func (r rig) must(a array, err error) array {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return a
}

// on runs f on a back end, and checks that its operands are left as they were.
func (r rig) on(b backend.Backend, f call, operands ...tensor) (array, error) {
	r.Helper()
	in := convert(operands, func(x tensor) array { return r.must(b.Upload(r.array(x))) })
	out, err := f(b, in)
	for i, x := range operands {
		if !bytes.Equal(r.must(b.Download(in[i])).Host, r.array(x).Host) {
			r.Errorf("operand %d changed", i)
		}
	}
	if err != nil {
		return out, err
	}
	return r.must(b.Download(out)), nil
}

// agree requires the same error from both back ends, or the same result: NaN and
// Inf in the same places, and the rest within 30·√n·ε of the largest element.
func (r rig) agree(what any, n int, f call, operands ...tensor) []complex128 {
	r.Helper()
	label := fmt.Sprint(what, convert(operands, func(x tensor) []int { return x.shape }))
	want, wantErr := r.on(host, f, operands...)
	got, err := r.on(r.gpu, f, operands...)
	if !reflect.DeepEqual(err, wantErr) {
		r.Fatalf("%s: got error %v, want %v", label, err, wantErr)
	}
	if err != nil {
		return nil
	}
	if got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
		r.Fatalf("%s: got %v%v, want %v%v", label, got.Type, got.Shape, want.Type, want.Shape)
	}
	gotten, wanted, scale := elements(got), elements(want), 0.0
	for _, w := range wanted {
		if size := cmplx.Abs(w); size > scale && !math.IsInf(size, 0) {
			scale = size
		}
	}
	tolerance := 30 * math.Sqrt(float64(n)) * r.typ.Epsilon() * scale
	for i, w := range wanted {
		if g := gotten[i]; !near(real(g), real(w), tolerance) || !near(imag(g), imag(w), tolerance) {
			r.Fatalf("%s: element %v is %v, want %v", label, shape.Unravel(i, want.Shape), g, w)
		}
	}
	return gotten
}

func near(a, b, tolerance float64) bool {
	return a == b || math.Abs(a-b) <= tolerance || math.IsNaN(a) && math.IsNaN(b)
}
