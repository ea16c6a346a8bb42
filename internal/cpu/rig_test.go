package cpu

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// tinyBlocking sends matrices of modest size down every blocked path.
var tinyBlocking = blocking{whole: 12, tile: 5, depth: 20, width: 256}

// A rig is one set of algorithms under test.
type rig struct {
	ref.Rig
	typed
}

func newRig(t *testing.T, e typed, typ backend.Type) rig { return rig{ref.NewRig(t, typ), e} }

func eachRig(t *testing.T, b blocking, body func(rig)) {
	for i, set := range kernel.Sets() {
		if set == kernel.Portable && i > 0 && b != tinyBlocking {
			continue // slow, and the noasm tag covers it
		}
		for typ, e := range []typed{
			newBlocked[float32](set, b), newBlocked[float64](set, b), newBlocked[complex64](set, b), newBlocked[complex128](set, b),
		} {
			t.Run(fmt.Sprint(set, "/", backend.Type(typ)), func(t *testing.T) {
				t.Parallel()
				body(newRig(t, e, backend.Type(typ)))
			})
		}
	}
}

// stack returns the members as an array with the given batch axes.
func (r rig) stack(batch []int, members ...ref.Array) backend.Array {
	return r.Host(ref.Stack(batch, members...))
}

// randoms returns a batch of random matrices, as an array and one by one.
func (r rig) randoms(batch []int, m, n int) (backend.Array, []ref.Array) {
	a := r.Normal(shape.Join(batch, m, n)...)
	return r.Host(a), a.Members()
}
