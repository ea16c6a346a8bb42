package host

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// EachMember calls body for count members that take cost nanoseconds each. A thread
// gets whole members; only when they are too few is body offered more workers than one.
func EachMember(count, cost int, body func(member, workers int)) {
	workers := parallel.Workers(count * cost)
	if count == 1 {
		body(0, workers)
		return
	}
	workers = scalar.CeilDiv(workers, count)
	parallel.For(count, cost, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			body(i, workers)
		}
	})
}

// A Grouping sorts the members of a broadcast batch by the member of its first operand
// that they share: the right-hand sides of one matrix, or the terms of one sum.
type Grouping struct {
	Groups, Each int
	loops        *[2]shape.Loop // across groups and within one; nil if nothing is broadcast
}

// NewGrouping groups the batch that three batch shapes broadcast to.
func NewGrouping(first, second, third []int) Grouping {
	if slices.Equal(first, second) && slices.Equal(first, third) {
		return Grouping{Groups: shape.Size(first), Each: 1}
	}
	over, _ := shape.Broadcast(first, second, third)
	across, within := shape.NewLoop(over, first, second, third).Partition(0)
	return Grouping{across.Size(), within.Size(), &[2]shape.Loop{across, within}}
}

// Member returns which of an operand's members is the i-th of a group.
// The first operand's is the group's own number.
func (g Grouping) Member(operand, group, i int) int {
	if g.loops == nil {
		return group
	}
	return g.loops[0].Offset(operand, group) + g.loops[1].Offset(operand, i)
}

// Step returns the distance between an operand's members within a group, if it is constant.
func (g Grouping) Step(operand int) (step int, ok bool) {
	if g.loops == nil {
		return 0, true
	}
	return g.loops[1].Strides[operand][0], len(g.loops[1].Dims) == 1
}

// MemberFinder returns a function that gives the member of one of the arrays at a position in a batch.
func MemberFinder[T backend.Number](batch []int, arrays []backend.Array) func(array, position int) []T {
	batches := make([][]int, len(arrays))
	for i, a := range arrays {
		batches[i], _, _ = shape.Split(a.Shape)
	}
	loop := shape.NewLoop(batch, batches...)
	return func(array, position int) []T {
		size := Elements(arrays[array])
		return backend.Slice[T](arrays[array])[loop.Offset(array, position)*size:][:size]
	}
}

// ResultShape is the shape of the result, with the given rows, of applying a to the columns of b.
func ResultShape(a, b backend.Array, rows int) []int {
	return shape.Join(JointBatch(a, b), rows, Columns(b))
}

// BatchSize is the number of matrices in an array of shape s.
func BatchSize(s []int) int { return shape.Size(s[:len(s)-2]) }

// Columns is the length of a's last axis.
func Columns(a backend.Array) int { return a.Shape[len(a.Shape)-1] }

// Elements is the number of elements in one of a's matrices.
func Elements(a backend.Array) int { return shape.Size(a.Shape[len(a.Shape)-2:]) }

// JointBatch is the shape that the batches of a and b broadcast to.
func JointBatch(a, b backend.Array) []int {
	batch, _ := shape.Broadcast(a.Shape[:len(a.Shape)-2], b.Shape[:len(b.Shape)-2])
	return batch
}
