// Package lanes computes on batches of small matrices, with one matrix in each vector lane.
//
// A worker interleaves as many members as fit its cache, runs the textbook algorithm
// on all of them at once, and writes them back. Lanes never mix, and every member meets the
// same instructions, so its result does not depend on its neighbours or its place in the batch.
// See [kernel.Lanes] for cells and blocks.
//
// Methods mean what those of [backend.Backend] do, but write to results that the caller has
// allocated. Which shapes are worth sending here is for the caller to decide.
package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// MaxOrder is the greatest order of a matrix to be factored, whose pivots must fit a byte.
const MaxOrder = 255

// A Solver computes on one element type with one set of kernels.
type Solver struct {
	kernels *kernel.Lanes
	typ     backend.Type
	width   int     // lanes
	vector  int     // bytes
	cell    int     // bytes
	real    *Solver // for the real type of the same precision, whose lanes are the same
}

// New returns the solver for a set that this CPU can run, or nil if the set has no vectors.
func New(set kernel.Set, t backend.Type) *Solver {
	kernels := set.Lanes(t)
	if kernels == nil {
		return nil
	}
	width := set.VectorBytes() / t.Real().Size()
	e := &Solver{kernels: kernels, typ: t, width: width, vector: set.VectorBytes(), cell: width * t.Size()}
	if e.real = e; t.IsComplex() {
		e.real = New(set, t.Real())
	}
	return e
}

// Width is the number of members that take as long as one.
func (e *Solver) Width() int { return e.width }

// LeastBatch is the number of members that repays setting up the lanes.
func (e *Solver) LeastBatch() int { return 2 * e.width }

// IsFilledBy reports whether an array of shape s has that many. It is false for a nil Solver.
func (e *Solver) IsFilledBy(s []int) bool {
	return e != nil && shape.Size(s[:len(s)-2]) >= e.LeastBatch()
}
