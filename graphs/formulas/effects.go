package formulas

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Effects describes the random effects of one [Group].
type Effects struct {
	Deviations   *ops.Expr // the standard deviation of each effect over the levels, of shape (..., k)
	Correlations *ops.Expr // of the effects, (..., k, k); they are 0 beside a deviation of 0
	Modes        *ops.Expr // each level's most probable effects, given the data and the parameters, (..., levels, k)
	Variances    *ops.Expr // of those, (..., levels, k)
}

// factors returns each group's Λ, of shape (..., k, k).
//
// With m rows to a level, an effect's deviation is sinh(t)/√m, for any real t. So a variance of 0 lies inside the range, where the loss is
// smooth, and a large one is on a logarithmic scale. In a balanced design the loss's curvature in t is twice the levels, times tanh² t. It is half that
// in the rest of Λ's row, in units of cosh(t)/√m. The parameters are scaled to have about equal curvatures, which saves an optimizer most of its steps.
func (all groups) factors(params *ops.Expr) []*ops.Expr {
	checkReal(params)
	vectors("the parameters", params, all.params())
	most := slices.MaxFunc(all, func(g, h group) int { return g.used - h.used }).used
	lambdas := make([]*ops.Expr, len(all))
	for i, g := range all {
		own := ops.FillTril(ops.Scale(ops.Slice(params, -1, g.firstParam, g.firstParam+g.k*(g.k+1)/2), 0.25*math.Sqrt(float64(most)/float64(g.used))))
		t := ops.Add(ops.Diagonal(own), literal(params, g.start))
		up, down := ops.Expm1(t), ops.Expm1(ops.Neg(t))
		rest := ops.Mul(ops.Scale(ops.Tril(own, -1), math.Sqrt2), column(ops.Shift(ops.Add(up, down), 2)))
		lambdas[i] = ops.Scale(ops.AddDiagonal(rest, ops.Sub(up, down)), 0.5/math.Sqrt(g.rowsPerLevel()))
	}
	return lambdas
}

func (g group) rowsPerLevel() float64 { return float64(len(g.levels)) / float64(g.used) }

// leastStart is the least t to start from. The loss is level at t = 0, so this is no round distance from there, lest a step land on it.
const leastStart = 0.6180339887

// effects describes a group, given its Λ and the mode of u. Blocks is the gradient of log det H in the group's diagonal blocks, (..., levels, k, k), where H is
// the precision of u. That is the lower triangle of u's covariance, doubled off the diagonal. Λ and H are in units of a deviation, of shape (...).
func (g group) effects(lambda, u, blocks, deviation *ops.Expr) Effects {
	l := trsm.Solve(literal(lambda, g.r, g.k, g.k), lambda, ops.Upper, ops.Matrix)
	lengths := column(ops.Norm(l, -1))
	unit := ops.Div(l, ops.Where(lengths, lengths, constant(l, 1)))
	u = lastAxes(ops.Slice(u, -1, g.first, g.first+g.k*g.count), 1, g.k, g.count)
	each := lastAxes(l, 2, 1, g.k, g.k)
	return Effects{
		Deviations:   ops.Mul(flat(lengths), column(deviation)),
		Correlations: ops.Where(ops.Identity(l.Type(), g.k), constant(l, 1), ops.MatMul(unit, ops.MatrixTranspose(unit))),
		Modes:        ops.MatrixTranspose(ops.MatMul(l, u)),
		Variances:    ops.Mul(dot(ops.MatMul(each, blocks), each), perMatrix(square(deviation))),
	}
}

// literal returns data as a constant of x's type.
func literal(x *ops.Expr, data []float64, shape ...int) *ops.Expr {
	return ops.Cast(ops.Literal(data, shape...), x.Type())
}

// lastAxes reads so many of x's last axes in another shape.
func lastAxes(x *ops.Expr, count int, shape ...int) *ops.Expr {
	return ops.Reshape(x, append(x.Shape()[:x.Rank()-count], shape...)...)
}
