package spectral

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// tinyBlocking sends matrices of modest size down every blocked path.
var tinyBlocking = dense.Blocking{Whole: 12, Tile: 5, Depth: 20, Width: 256}

// A rig is one set of algorithms under test.
type rig struct {
	ref.Rig
	typed
}

func eachRig(t *testing.T, b dense.Blocking, body func(rig)) {
	for i, set := range kernel.Sets() {
		if set == kernel.Portable && i > 0 && b != tinyBlocking {
			continue // slow, and the noasm tag covers it
		}
		for typ, e := range newRoutines(set, kernel.Portable, b).byType {
			t.Run(fmt.Sprint(set, "/", backend.Type(typ)), func(t *testing.T) {
				t.Parallel()
				body(newRig(t, e, backend.Type(typ)))
			})
		}
	}
}

func newRig(t *testing.T, e typed, typ backend.Type) rig { return rig{ref.NewRig(t, typ), e} }

// backend returns routines that have only the rig's algorithms.
func (r rig) backend() *Routines {
	c := &Routines{}
	c.byType[r.Type] = r.typed
	return c
}
