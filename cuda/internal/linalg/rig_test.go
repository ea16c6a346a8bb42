package linalg

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"reflect"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// A rig compares a device with the CPU back end, on one type.
type rig struct {
	ref.Rig
	gpu Backend
}

type (
	array = backend.Array
	call  func(b backend.Backend, in []array) (array, error)
)

func newRig(t *testing.T, typ backend.Type, target cudatest.Target, o device.Options) rig {
	o.Unpooled, o.LibraryDir, o.CacheDir = target.Unpooled(), target.LibraryDir, target.CacheDir
	d, err := device.Open(o)
	return adopt(t, typ, d, err)
}

// adopt makes a rig of a device that has just been opened.
func adopt(t *testing.T, typ backend.Type, d *device.Device, err error) rig {
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		noteReached(d)
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{ref.NewRig(t, typ), Backend{d}}
}

func eachType(t *testing.T, body func(rig)) {
	target := cudatest.Find(t)
	for typ := range backend.Complex128 + 1 {
		t.Run(typ.String(), func(t *testing.T) {
			t.Parallel()
			body(newRig(t, typ, target, device.Options{}))
		})
	}
}

// overflowing is the least order at which a matrix outweighs the shared memory of some blocks.
func (r rig) overflowing(blocks int) int {
	return int(math.Sqrt(float64(blocks*r.gpu.Device.Limits.Shared/r.Type.Size()))) + 1
}

type size struct{ count, n int }

// sizes reach every width of group, shared memory, and the libraries alone and in a batch.
func (r rig) sizes() []size {
	return []size{
		{3, 1}, {401, 2}, {101, 3}, {9, 4}, {51, 7}, {9, 13}, {14, 17}, {3, 32}, {4, 33}, {2, r.overflowing(1) - 2},
		{4, r.overflowing(1)}, {1, r.overflowing(1)}, {2, r.overflowing(2)}, {6, r.overflowing(3)},
	}
}

func convert[From, To any](in []From, f func(From) To) []To {
	out := make([]To, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}

// on runs f on a back end, and checks that its operands are left as they were.
func (r rig) on(b backend.Backend, f call, operands ...ref.Array) (array, error) {
	r.Helper()
	in := convert(operands, func(x ref.Array) array { return r.Must(b.Upload(r.Host(x))) })
	out, err := f(b, in)
	for i, x := range operands {
		if !bytes.Equal(r.Must(b.Download(in[i])).Host, r.Host(x).Host) {
			r.Errorf("operand %d changed", i)
		}
	}
	if err != nil {
		return out, err
	}
	return r.Must(b.Download(out)), nil
}

// agree requires the same error from both back ends, or the same result: NaN and
// Inf in the same places, and the rest within 30·√n·ε of the largest element.
func (r rig) agree(what any, n int, f call, operands ...ref.Array) []complex128 {
	r.Helper()
	label := fmt.Sprint(what, convert(operands, func(x ref.Array) []int { return x.Shape }))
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
	gotten, wanted, scale := ref.FromHost(got).Data, ref.FromHost(want).Data, 0.0
	for _, w := range wanted {
		if size := cmplx.Abs(w); size > scale && !math.IsInf(size, 0) {
			scale = size
		}
	}
	tolerance := 30 * math.Sqrt(float64(n)) * r.Type.Epsilon() * scale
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
