package formulas

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
)

// LocalLinear returns the local linear regression of y on x at each row a of at: the c of
//
//	min over c, s of Σᵢ wᵢ·(yᵢ − c − sᵀ(xᵢ − a))²,  wᵢ = exp(−r²/2),  r² = Σⱼ ((xᵢⱼ − aⱼ)/hⱼ)²
//
// The bandwidth h is positive and per feature. Shapes (..., n, d), (..., n) and (..., m, d) give
// (..., m), by a batch of m least-squares problems that takes memory in m·n·d.
//
// So that a point many bandwidths from the data still has a fit, √wᵢ is raised by
// 2⁻²⁶/(1 + r²). Float32 operands are computed with in float64, since a raise that float32 could feel would bend every fit.
func LocalLinear(x, y, bandwidth, at *ops.Expr) *ops.Expr {
	checkReal(x, y, bandwidth, at)
	t := x.Type()
	x, y, bandwidth, at = widened(x), widened(y), widened(bandwidth), widened(at)
	return ops.Cast(localFit("LocalLinear", x, y, at, rootWeights("LocalLinear", x, bandwidth, at, 0)), t)
}

// LocalLinearLeaveOneOut returns the mean squared error, of shape (...), with which
// [LocalLinear] predicts each target from all the other rows. Minimise it to learn the bandwidth.
func LocalLinearLeaveOneOut(x, y, bandwidth *ops.Expr) *ops.Expr {
	const model = "LocalLinearLeaveOneOut"
	checkReal(x, y, bandwidth)
	t := x.Type()
	x, y, bandwidth = widened(x), widened(y), widened(bandwidth)
	roots := rootWeights(model, x, bandwidth, x, 1)
	others := ops.Where(ops.Identity(x.Type(), x.Dim(-2)), constant(x, 0), roots)
	return ops.Cast(meanSquare(ops.Sub(y, localFit(model, x, y, x, others))), t)
}

// rootWeights returns √w, of shape (..., m, n). It checks that x has enough rows for a fit without the given number of them.
func rootWeights(model string, x, bandwidth, at *ops.Expr, spare int) *ops.Expr {
	samePoints(x, at)
	n, d := points("x", x)
	if n-spare <= d {
		ops.Failf("%d features need %d rows or more; got x of shape %v", d, d+1+spare, x)
	}
	r2 := distances(at, x, perFeature("the bandwidth", lengthScale(model, "the bandwidth", bandwidth), d), constant(x, 1))
	tail := ops.Div(constant(x, 0x1p-26), ops.Shift(r2, 1))
	return ops.Add(ops.Exp(ops.Scale(r2, -0.25)), tail)
}

// localFit solves by QR, because the weights span so many orders of magnitude that the normal equations would fail.
func localFit(model string, x, y, at, roots *ops.Expr) *ops.Expr {
	vectors("y", y, x.Dim(-2))
	// Each design is built transposed, (..., m, 1+d, n), so that loops run along the data.
	data := ops.MatrixTranspose(prepend(1, x))
	data = data.As(slices.Insert(data.Shape(), data.Rank()-2, 1)...)
	design := ops.Mul(ops.Sub(data, column(prepend(0, at))), row(roots))
	planes := ops.Explain(model, func(batch []int, _ int) string {
		return fmt.Sprintf("no plane fits at point %v: the features are collinear around it, or not finite; drop a feature or widen the bandwidth", batch)
	}, func() *ops.Expr { return qr.Lstsq(ops.MatrixTranspose(design), ops.Mul(row(y), roots), ops.Vector) })
	return ops.Index(planes, -1, 0)
}

// prepend returns x with a first column of the given value.
func prepend(value float64, x *ops.Expr) *ops.Expr {
	return ops.Concat(-1, column(ops.BroadcastTo(constant(x, value), x.Shape()[:x.Rank()-1]...)), x)
}
