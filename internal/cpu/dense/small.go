package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// Small returns the kernels for small placed matrices of one type.
func (c *Routines) Small(t backend.Type) backend.SmallMatrices { return c.byType[t].small() }

// small prepares kernels that have resolved their addresses and their algorithm. Each of its methods stands beside the general routine.
type small[T backend.Number] struct {
	e       *Blocked[T]
	scratch host.Scratch[T]
}

func (e *engine[T]) small() backend.SmallMatrices { return &small[T]{e: &e.Blocked} }

// fewTerms is the number of multiplications up to which Go's loops beat a call of a micro-kernel.
const fewTerms = 16

// single returns the matrix that a is, or false if it is a batch.
func single[T backend.Number](a backend.Array) (m Mat[T], rows, cols int, ok bool) {
	batch, rows, cols := shape.Split(a.Shape)
	return RowMajor(backend.Slice[T](a), 0, cols), rows, cols, shape.Size(batch) == 1
}

// failed deals with a bad pivot as the general routines do.
func failed[T backend.Number](out []T, pivot int, check bool) error {
	if check {
		return &backend.PivotError{Pivot: pivot}
	}
	scalar.FillNaN(out)
	return nil
}
