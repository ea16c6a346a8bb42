package formulas

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// A metric gives c·r² for each row of a with each row of b.
type metric func(a, b, length, c *ops.Expr) *ops.Expr

// distances returns c·r² for each row of a with each row of b. It subtracts first, which is
// exact for near points, and its sum is fused, so it stores no array of shape (..., d, n, m).
func distances(a, b, length, c *ops.Expr) *ops.Expr {
	length = perMatrix(perFeature("a length", length, a.Dim(-1))) // (..., d, 1, 1), or with 1 for d
	// Measuring in a constant unit near the length keeps every square in range, whatever the data's scale.
	least := leastNormal(a.Type())
	size := ops.Minimum(ops.Maximum(ops.Abs(length), constant(a, least)), constant(a, 1/least))
	unit := ops.StopGradient(ops.Div(constant(a, 1), size))
	squares := square(ops.Mul(ops.Sub(column(ops.MatrixTranspose(a)), row(ops.MatrixTranspose(b))), unit))
	weights := ops.Div(c.As(slices.Insert(c.Shape(), max(0, c.Rank()-2), 1)...), square(ops.Mul(length, unit)))
	if length.Dim(-3) == 1 {
		return ops.Mul(ops.Sum(squares, -3), flat(weights))
	}
	return ops.Sum(ops.Mul(squares, weights), -3)
}

// productDistances is a metric whose gradient costs little more for many features than for few.
// With A and B for the points in units of the length, the rule of r² is
//
//	Ā = 2·(diag(G·1)·A − G·B),  B̄ = 2·(diag(Gᵀ·1)·B − Gᵀ·A)
//
// Those terms cancel as the points leave the origin, and the length's gradient cancels as the square of that distance.
// So the origin is moved to the middle of a, the work is in float64, and a may not reach so far that even those digits run out.
func productDistances(a, b, length, c *ops.Expr) *ops.Expr {
	if a.Dim(-1) == 1 {
		return distances(a, b, length, c)
	}
	middle, length := ops.StopGradient(row(ops.Mean(widened(a), -2))), row(perFeature("a length", widened(length), a.Dim(-1)))
	a, b = ops.Div(ops.Sub(widened(a), middle), length), ops.Div(ops.Sub(widened(b), middle), length)
	tooFar := ops.Sum(ops.Less(constant(a, 1e5), ops.Abs(a)), -2)
	a = ifNone("SparseGP", a, tooFar, func(batch []int, _ int) string {
		return fmt.Sprintf("in feature %d, an inducing point is over 10⁵ lengths from their mean, where the gradient would be lost to rounding; "+
			"raise the length, or drop the outlier", batch[len(batch)-1])
	})
	pull := func(x, sums, product *ops.Expr) *ops.Expr {
		return ops.SumTo(ops.Scale(ops.Sub(ops.Mul(column(sums), x), product), 2), x.Shape())
	}
	squared := vjp.WithRule("productDistances", ops.SquaredDistances(a, b), func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
		a, b := in[0], in[1]
		return []*ops.Expr{pull(a, ops.Sum(g, -1), ops.MatMul(g, b)), pull(b, ops.Sum(g, -2), ops.MatMul(ops.MatrixTranspose(g), a))}
	}, a, b)
	return ops.Mul(c, ops.Cast(squared, c.Type()))
}
