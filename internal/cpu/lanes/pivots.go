package lanes

import (
	"math"
	"math/bits"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// eachBad calls found with each member of the group that has a zero or non-finite
// element on a's diagonal, and with the first such element's index.
func (w *worker) eachBad(a grid, n int, found func(member, pivot int)) {
	if w.badLanes(a.diagonal(), n, w.blocks) == 0 {
		return
	}
	for block := range w.blocks {
		first := block * w.width
		left := uint64(1)<<min(w.width, w.members-first) - 1
		for i := range n {
			bad := left & w.badLanes(kernel.Line{At: a.cell(i, i) + uintptr(block*a.next)}, 1, 1)
			for left &^= bad; bad != 0; bad &= bad - 1 {
				found(w.first+first+bits.TrailingZeros64(bad), i)
			}
		}
	}
}

func (w *worker) badLanes(y kernel.Line, n, blocks int) uint64 {
	a := &w.args
	a.Y, a.Width, a.Blocks = y, n, blocks
	w.call(w.kernels.Check)
	a.Blocks = w.blocks
	return a.Bad
}

// spoil notes the members that have a bad pivot in a, and fills their results with NaN.
func (w *worker) spoil(result *operand, a grid, n int, bad *backend.FirstFailure) {
	w.eachBad(a, n, func(member, pivot int) {
		bad.NotePivot(member, pivot)
		w.spoilMember(result, member)
	})
}

func (w *worker) spoilMember(result *operand, member int) {
	if x := result.at(member); w.typ.Real() == backend.Float32 {
		fillNaN(view[float32](x))
	} else {
		fillNaN(view[float64](x))
	}
}

func fillNaN[R float32 | float64](x []R) {
	for i := range x {
		x[i] = R(math.NaN())
	}
}

// discard reports the members whose flag, a cell, is zero or not finite, and fills their results with NaN.
func (w *worker) discard(flag grid, fault backend.Fault, fail func(int, backend.Fault), results ...*operand) {
	w.eachBad(flag, 1, func(member, _ int) {
		fail(member, fault)
		for _, result := range results {
			w.spoilMember(result, member)
		}
	})
}
