package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// eachMember calls body for count members that take cost nanoseconds each. A thread
// gets whole members; only when they are too few is body offered more workers than one.
func eachMember(count, cost int, body func(member, workers int)) {
	workers := parallel.Workers(count * cost)
	if count == 1 {
		body(0, workers)
		return
	}
	workers = ceilDiv(workers, count)
	parallel.For(count, cost, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			body(i, workers)
		}
	})
}

// A grouping sorts the members of a broadcast batch by the member of its first operand
// that they share: the right-hand sides of one matrix, or the terms of one sum.
type grouping struct {
	groups, each int
	loops        *[2]shape.Loop // across groups and within one; nil if nothing is broadcast
}

func newGrouping(first, second, third []int) grouping {
	if slices.Equal(first, second) && slices.Equal(first, third) {
		return grouping{groups: shape.Size(first), each: 1}
	}
	over, _ := shape.Broadcast(first, second, third)
	across, within := shape.NewLoop(over, first, second, third).Partition(0)
	return grouping{across.Size(), within.Size(), &[2]shape.Loop{across, within}}
}

// member returns which of an operand's members is the i-th of a group.
// The first operand's is the group's own number.
func (g grouping) member(operand, group, i int) int {
	if g.loops == nil {
		return group
	}
	return g.loops[0].Offset(operand, group) + g.loops[1].Offset(operand, i)
}

// step returns the distance between an operand's members within a group, if it is constant.
func (g grouping) step(operand int) (step int, ok bool) {
	if g.loops == nil {
		return 0, true
	}
	return g.loops[1].Strides[operand][0], len(g.loops[1].Dims) == 1
}

const noPivot = -1

// checked returns x, or under check the first bad pivot if there was one.
func checked(x backend.Array, bad *backend.FirstBad, check bool) (backend.Array, error) {
	if err := bad.Err(check); err != nil {
		pool.Put(x.Host)
		return backend.Array{}, err
	}
	return x, nil
}
