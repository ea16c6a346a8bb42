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
	few     int // is the greatest batch whose members are factored or solved one by one
	scratch host.Scratch[T]
}

func (e *engine[T]) small() backend.SmallMatrices {
	b := &small[T]{e: &e.Blocked, few: 15}
	if e.lanes != nil {
		b.few = e.lanes.LeastBatch() - 1
	}
	return b
}

// fewTerms is the number of multiplications up to which Go's loops beat a call of a micro-kernel.
const fewTerms = 16

// A member is one matrix of an array.
type member[T backend.Number] struct {
	data              []T
	index, rows, cols int
}

func (m member[T]) mat() Mat[T] { return RowMajor(m.data, 0, m.cols) }

// eachMember returns the kernel that runs those of prepare in turn, one for each position in the batch that the arrays broadcast to.
// It returns nil if they are more than most. The members of a factorization have no data.
func eachMember[T backend.Number](most int, prepare func(m []member[T]) func() error, arrays ...backend.Array) func() error {
	batches := make([][]int, len(arrays))
	for i, a := range arrays {
		batches[i], _, _ = shape.Split(a.Shape)
	}
	batch, _ := shape.Broadcast(batches...)
	loop := shape.NewLoop(batch, batches...)
	if loop.Size() > most {
		return nil
	}
	kernels := make([]func() error, loop.Size())
	for position := range kernels {
		members := make([]member[T], len(arrays))
		for i, a := range arrays {
			m := &members[i]
			_, m.rows, m.cols = shape.Split(a.Shape)
			if m.index = loop.Offset(i, position); a.Host != nil {
				m.data = backend.Slice[T](a)[m.index*m.rows*m.cols:][:m.rows*m.cols]
			}
		}
		kernels[position] = prepare(members)
	}
	return inTurn(kernels)
}

func inTurn(kernels []func() error) func() error {
	if len(kernels) == 1 {
		return kernels[0]
	}
	return func() error {
		for _, kernel := range kernels {
			if err := kernel(); err != nil {
				return err
			}
		}
		return nil
	}
}

// failed deals with a bad pivot as the general routines do.
func failed[T backend.Number](out []T, member, pivot int, check bool) error {
	if check {
		return &backend.PivotError{Member: member, Pivot: pivot}
	}
	scalar.FillNaN(out)
	return nil
}
