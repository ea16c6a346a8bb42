package backsolve

import (
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/ops"
)

// Slice returns a copy of x at the positions from start up to but not including end along an axis.
//
// Here and in the other ops, a negative axis counts from the end. Positions do not:
// they run from 0, and one that is out of range is an error.
func Slice(x *G.Node, axis, start, end int) (*G.Node, error) {
	return unaryOnAny("Slice", func(x expr) expr { return ops.Slice(x, axis, start, end) }, x)
}

// Index returns a copy of x at position i along an axis, which the result lacks.
func Index(x *G.Node, axis, i int) (*G.Node, error) {
	return unaryOnAny("Index", func(x expr) expr { return ops.Index(x, axis, i) }, x)
}

// Take returns x at the given positions along an axis, which the axes of the indices replace. The indices
// are integers, and may be bound anew before each run; one that is out of range fails the run. The gradients
// of repeated positions add up in a fixed order, so they repeat bit for bit, on a GPU too.
func Take(x *G.Node, axis int, indices *G.Node) (*G.Node, error) {
	return build.Node("Take", func(in []expr) expr { return ops.Take(in[0], axis, in[1]) }, x, indices)
}

// TakeAlong picks from each line of x along an axis the positions in the same line of the indices,
// as NumPy's take_along_axis does. The two have one rank, and their other axes broadcast.
func TakeAlong(x *G.Node, axis int, indices *G.Node) (*G.Node, error) {
	return build.Node("TakeAlong", func(in []expr) expr { return ops.TakeAlong(in[0], axis, in[1]) }, x, indices)
}

// SegmentSum adds slice i of x, along an axis, into place indices[i] of n. It is the adjoint of [Take].
// Indices of another rank than 1 stand for as many axes of x, which become one; that axis is numbered as in the result.
func SegmentSum(x *G.Node, axis int, indices *G.Node, n int) (*G.Node, error) {
	return build.Node("SegmentSum", func(in []expr) expr { return ops.SegmentSum(numbers(in[0]), axis, in[1], n) }, x, indices)
}

// Concat joins xs along an axis. Their other axes must agree.
func Concat(axis int, xs ...*G.Node) (*G.Node, error) {
	return join("Concat", ops.Concat, axis, xs)
}

// Stack joins xs, which have one shape, along a new axis. That axis is numbered as in the result.
func Stack(axis int, xs ...*G.Node) (*G.Node, error) {
	return join("Stack", ops.Stack, axis, xs)
}

func join(name string, op func(int, ...expr) expr, axis int, xs G.Nodes) (*G.Node, error) {
	if len(xs) == 0 {
		return nil, fmt.Errorf("backsolve: %s: need at least one operand", name)
	}
	return build.Node(name, func(in []expr) expr { return op(axis, in...) }, xs...)
}

// Permute reorders the axes of x: axis i of the result is axes[i] of x.
func Permute(x *G.Node, axes ...int) (*G.Node, error) {
	return unaryOnAny("Permute", func(x expr) expr { return ops.Permute(x, axes...) }, x)
}

// Flip reverses x along an axis.
func Flip(x *G.Node, axis int) (*G.Node, error) {
	return unaryOnAny("Flip", func(x expr) expr { return ops.Flip(x, axis) }, x)
}

// ArgMax returns the position of the greatest element along an axis, which the result lacks. It has type int,
// and x is real or holds integers. The first of equal elements wins, and NaN counts as larger than any number.
func ArgMax(x *G.Node, axis int) (*G.Node, error) {
	return unaryOnAny("ArgMax", func(x expr) expr { return ops.ArgMax(x, axis) }, x)
}

// ArgMin is [ArgMax] for the least element. So it picks a NaN only where there is nothing else.
func ArgMin(x *G.Node, axis int) (*G.Node, error) {
	return unaryOnAny("ArgMin", func(x expr) expr { return ops.ArgMin(x, axis) }, x)
}

// ArgSort returns the positions that put x in ascending order along an axis, for [TakeAlong].
// Equal elements keep their order, and NaN comes last. The types are those of [ArgMax].
func ArgSort(x *G.Node, axis int) (*G.Node, error) {
	return unaryOnAny("ArgSort", func(x expr) expr { return ops.ArgSort(x, axis) }, x)
}
