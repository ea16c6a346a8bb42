package formulas

import (
	"slices"

	"github.com/backsolve/backsolve/ops"
)

// commonBatch returns the batch axes that stacks of matrices broadcast to.
func commonBatch(stacks ...*ops.Expr) []int {
	all := constant(stacks[0], 0)
	for _, x := range stacks {
		all = ops.Add(all, ops.Sum(x, -2, -1)) // Only its shape is used, so it is never computed.
	}
	return all.Shape()
}

// broadcastBatch repeats a stack of matrices up to the given batch axes.
func broadcastBatch(x *ops.Expr, batch []int) *ops.Expr {
	return ops.BroadcastTo(x, append(slices.Clone(batch), x.Dim(-2), x.Dim(-1))...)
}

// moveAxis returns x with one axis put in another place.
func moveAxis(x *ops.Expr, from, to int) *ops.Expr {
	return ops.Permute(x, slices.Insert(slices.Delete(count[int](x.Rank()), from, from+1), to, from)...)
}

// count returns 0, 1, …, n − 1.
func count[T int | float32 | float64](n int) []T {
	numbers := make([]T, n)
	for i := range numbers {
		numbers[i] = T(i)
	}
	return numbers
}
