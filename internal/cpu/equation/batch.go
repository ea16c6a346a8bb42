package equation

import (
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A batch is the work of one call.
type batch[T backend.Number] struct {
	arrays     []backend.Array // are in the order of their slots
	shape      []int           // of X
	rows, cols int
	loop       shape.Loop
	slots      []lanes.Dims
	products   int                       // is about how many the first try takes
	first      func(*doubling)           // is the first try, or nil
	finish     func(position int, x []T) // amends each solution, or is nil
	lenient    bool                      // lets a solution overflow
}

func newBatch[T backend.Number](arrays []backend.Array, rows, cols int) *batch[T] {
	batches := make([][]int, len(arrays))
	for i, a := range arrays {
		batches[i], _, _ = shape.Split(a.Shape)
	}
	joint, _ := shape.Broadcast(batches...)
	return &batch[T]{arrays: arrays, shape: shape.Join(joint, rows, cols), rows: rows, cols: cols, loop: shape.NewLoop(joint, batches...)}
}

// member returns the matrix that an array has at a position in the batch.
func (b *batch[T]) member(array, position int) []T {
	a := &b.arrays[array]
	size := a.Shape[len(a.Shape)-2] * a.Shape[len(a.Shape)-1]
	return backend.Slice[T](*a)[b.loop.Offset(array, position)*size:][:size]
}

// result returns the solution at a position.
func (b *batch[T]) result(x backend.Array, position int) []T {
	return backend.Slice[T](x)[position*b.rows*b.cols:][:b.rows*b.cols]
}

// widen returns a copy of a member in double precision.
func (e *engine[T, D]) widen(b *batch[T], array, position int) matrix[D] {
	_, rows, cols := shape.Split(b.arrays[array].Shape)
	m := zeros[D](rows, cols)
	convert(m.data, b.member(array, position))
	return m
}

func convert[To, From backend.Number](to []To, from []From) {
	for i, x := range from {
		to[i] = scalar.New[To](scalar.Real(x), scalar.Imag(x))
	}
}

// workingMatrices is about the memory of the Schur method, in matrices of the greatest order among the operands.
const workingMatrices = 24

// solve gives each member the first try, and if that fails the second.
func (e *engine[T, D]) solve(b *batch[T], check bool, second func(c careful[D], position int) (matrix[D], backend.Fault)) (backend.Array, error) {
	order := 0
	for _, a := range b.arrays {
		order = max(order, host.Columns(a))
	}
	if err := host.Fits(backend.TypeOf[T](), []int{len(b.slots), order, order}); err != nil {
		return backend.Array{}, err
	}
	return host.Compute(backend.TypeOf[T](), b.shape, func(x backend.Array) error {
		var failure backend.FirstFailure
		left := e.try(b, x, order)
		if len(left) == 0 {
			return nil
		}
		if err := host.Fits(backend.TypeOf[D](), []int{workingMatrices, order, order}); err != nil {
			return err
		}
		host.EachMember(len(left), 2000+(b.products+16)*order*order*order, func(i, workers int) {
			c, position := e.careful, left[i]
			c.workers = workers
			result := b.result(x, position)
			solution, fault := second(c, position)
			if convert(result, solution.data); fault == 0 && !b.lenient && !finite(result) {
				fault = backend.Overflow
			}
			if fault != 0 {
				scalar.FillNaN(result)
				failure.NoteFault(position, fault)
			} else if b.finish != nil {
				b.finish(position, result)
			}
		})
		return failure.Err(check)
	})
}

// laneOrder is the greatest order that goes to lanes. The blocked kernels are about as fast there.
const laneOrder = 24

// try gives every member the first try, and returns the positions of those that it did not solve.
func (e *engine[T, D]) try(b *batch[T], x backend.Array, order int) (left []int) {
	count, steps := host.BatchSize(b.shape), b.products*order*order*order
	if b.first == nil {
		for position := range count {
			left = append(left, position)
		}
		return left
	}
	var mu sync.Mutex
	run := func(w workspace) {
		d := newDoubling(w, x.Type, b.rows)
		defer d.release()
		b.first(d)
		w.Store(slotX)
		first, members, _ := w.Members()
		for i, failed := range d.failed[:members] {
			if failed != 0 {
				mu.Lock()
				left = append(left, first+i)
				mu.Unlock()
			} else if b.finish != nil {
				b.finish(first+i, b.result(x, first+i))
			}
		}
	}
	if order <= laneOrder && e.lanes.IsFilledBy(b.shape) {
		e.lanes.Iterate(x, b.arrays, b.slots, steps, func(w *lanes.Workspace) { run(w) })
		return left
	}
	host.EachMember(count, 1000+e.blocked.Nanoseconds(steps, 2*b.products*order*order), func(position, workers int) {
		w := newLone(e.blocked, b, position, b.result(x, position), workers)
		defer w.release()
		run(w)
	})
	return left
}
