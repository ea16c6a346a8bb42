package graphs

import (
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
)

// LocalLinear returns the local linear regression of y on x at each row a of at: the c of
//
//	min over c, s of Σᵢ wᵢ·(yᵢ − c − sᵀ(xᵢ − a))²,  wᵢ = exp(−r²/2),  r² = Σⱼ ((xᵢⱼ − aⱼ)/hⱼ)²
//
// The bandwidth h is per feature. Shapes (..., n, d), (..., n) and (..., m, d) give
// (..., m), by a batch of m least-squares problems that takes memory in m·n·d.
//
// So that a point many bandwidths from the data still has a fit, √wᵢ is raised by
// √ε/(1 + r²), where ε is the type's precision.
func LocalLinear(x, y, bandwidth, at *G.Node) (*G.Node, error) {
	return build("LocalLinear", func(in []*ops.Expr) *ops.Expr {
		x, at := in[0], in[3]
		return localFit(x, in[1], at, rootWeights(x, in[2], at, 0))
	}, x, y, bandwidth, at)
}

// LocalLinearLeaveOneOut returns the mean squared error, of shape (...), with which
// [LocalLinear] predicts each target from all the other rows. Minimise it to learn the bandwidth.
func LocalLinearLeaveOneOut(x, y, bandwidth *G.Node) (*G.Node, error) {
	return build("LocalLinearLeaveOneOut", func(in []*ops.Expr) *ops.Expr {
		x, y := in[0], in[1]
		roots := rootWeights(x, in[2], x, 1)
		others := ops.Where(ops.Identity(x.Type(), x.Dim(-2)), ops.Constant(x.Type(), 0), roots)
		return meanSquare(ops.Sub(y, localFit(x, y, x, others)))
	}, x, y, bandwidth)
}

// rootWeights returns √w, of shape (..., m, n), if x can spare the given number of rows.
func rootWeights(x, bandwidth, at *ops.Expr, spare int) *ops.Expr {
	samePoints(x, at)
	n, d := points("x", x)
	if n-spare <= d {
		ops.Failf("%d features need %d rows or more; got x of shape %v", d, d+1+spare, x)
	}
	r2 := distances(at, x, perFeature("the bandwidth", bandwidth, d), ops.Constant(x.Type(), 1))
	tail := ops.Div(ops.Constant(x.Type(), math.Sqrt(x.Type().Epsilon())), ops.Shift(r2, 1))
	return ops.Add(ops.Exp(ops.Scale(r2, -0.25)), tail)
}

// localFit solves by QR: weights span so many orders that normal equations would fail.
func localFit(x, y, at, roots *ops.Expr) *ops.Expr {
	vectors("y", y, x.Dim(-2))
	// Each design is built transposed, (..., m, 1+d, n), so that loops run along the data.
	data := ops.MatrixTranspose(prepend(1, x))
	data = data.As(slices.Insert(data.Shape(), data.Rank()-2, 1)...)
	design := ops.Mul(ops.Sub(data, column(prepend(0, at))), row(roots))
	return ops.Index(qr.Lstsq(ops.MatrixTranspose(design), ops.Mul(row(y), roots), ops.Vector), -1, 0)
}

// prepend returns x with a first column of the given value.
func prepend(value float64, x *ops.Expr) *ops.Expr {
	return ops.Concat(-1, column(ops.BroadcastTo(constant(x, value), x.Shape()[:x.Rank()-1]...)), x)
}
