package formulas

import (
	"fmt"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Ridge returns the weights w that minimise ‖X·w − y‖² + Σⱼ λⱼ·wⱼ².
//
// Shapes (..., n, d) and (..., n) give (..., d); several targets for one x are a batch
// of y, and share a factorization. The penalty λ is per feature, and 0 or more.
// For an intercept, give x a column of ones whose penalty is 0.
//
// It is as accurate as QR on X stacked on diag(√λ). With more features than rows it takes
// the dual form, so time grows as max(n, d)·min(n, d)² and memory as n·d.
func Ridge(x, y, penalty *ops.Expr) *ops.Expr {
	return flat(onRidgeOperands("Ridge", ridge, x, y, penalty))
}

// RidgeLeaveOneOut returns the mean squared error, of shape (...), with which [Ridge]
// predicts each target from all the other rows. Minimise it to learn the penalty.
//
// It takes one fit and not n: leaving out row i divides its residual by 1 − hᵢ,
// where hᵢ = xᵢᵀ(XᵀX + diag(λ))⁻¹xᵢ.
func RidgeLeaveOneOut(x, y, penalty *ops.Expr) *ops.Expr {
	return meanSquare(onRidgeOperands("RidgeLeaveOneOut", leaveOneOut, x, y, penalty))
}

// onRidgeOperands checks the operands, and calls f with y and a penalty for each feature as columns.
func onRidgeOperands(model string, f func(x, y, penalty *ops.Expr) *ops.Expr, x, y, penalty *ops.Expr) *ops.Expr {
	checkReal(x, y, penalty)
	n, d := points("x", x)
	vectors("y", y, n)
	penalty = perFeature("the penalty", nonNegative(model, "the penalty", penalty), d)
	penalty = ops.BroadcastTo(penalty, append(penalty.Shape()[:penalty.Rank()-1], d)...)
	return ops.Explain(model, func(batch []int, _ int) string {
		return indexed("the fit", batch) + " is not determined: features with little or no penalty are collinear, or x is not finite; raise the penalty"
	}, func() *ops.Expr { return f(x, column(y), column(penalty)) })
}

// leaveOneOut returns the residual of each row from the fit to the others, up to its sign.
func leaveOneOut(x, y, penalty *ops.Expr) *ops.Expr {
	if x.Dim(-2) <= x.Dim(-1) {
		return wideLeaveOneOut(x, y, penalty)
	}
	p := newPrimal(x, penalty)
	residuals := flat(ops.Sub(y, ops.MatMul(x, p.weights(y))))
	leverages := ops.Sum(ops.Mul(p.z, solve.Solve(p.gram, p.z, ops.Right, ops.Matrix, ops.NoCheck)), -1)
	lost := ops.Less(constant(x, 1-100*x.Type().Epsilon()), leverages)
	leverages = ifNone("RidgeLeaveOneOut", leverages, lost, func(index []int, _ int) string {
		return fmt.Sprintf("the other rows do not determine the fit at row %v, whose leverage is 1 but for rounding; raise the penalty", index)
	})
	return ops.Div(residuals, ops.Shift(leverages, -1))
}

// ridge returns a column of weights for each column of y.
func ridge(x, y, penalty *ops.Expr) *ops.Expr {
	if n := x.Dim(-2); 0 < n && n < x.Dim(-1) {
		return dual(x, y, penalty)
	}
	return newPrimal(x, penalty).weights(y)
}

// A primal is a ridge problem in the variables R·w, where Q·R is X stacked on diag(√λ). In those the
// normal equations' matrix is I but for rounding, so that forming it loses nothing. Since any R gives
// the same w, R is held constant, and no derivative passes through √λ, which has none at 0.
type primal struct {
	x, penalty *ops.Expr
	stacked, r *ops.Expr
	z, inverse *ops.Expr // X·R⁻¹ and R⁻¹
	gram       *ops.Expr // ZᵀZ + R⁻ᵀ·diag(λ)·R⁻¹
}

func newPrimal(x, penalty *ops.Expr) primal {
	p := primal{x: x, penalty: penalty}
	p.stacked = ops.StopGradient(stack(x, ops.DiagEmbed(ops.Sqrt(flat(penalty)))))
	_, p.r = qr.Factor(p.stacked)
	p.z = trsm.Solve(p.r, x, ops.Upper, ops.Right, ops.Matrix, ops.NoCheck)
	p.inverse = trsm.Solve(p.r, ops.Identity(x.Type(), x.Dim(-1)), ops.Upper, ops.Right, ops.Matrix, ops.NoCheck)
	p.gram = p.project(p.z, p.inverse)
	return p
}

// project returns R⁻ᵀ·(Xᵀ·u + diag(λ)·v).
func (p primal) project(u, v *ops.Expr) *ops.Expr {
	return ops.Add(ops.MatMul(ops.MatrixTranspose(p.z), u), ops.MatMul(ops.MatrixTranspose(p.inverse), ops.Mul(p.penalty, v)))
}

// weights takes a Newton step, which is exact from any start, from the solution by QR. The
// step carries the derivatives, and Lstsq refuses features that are collinear and not penalised.
func (p primal) weights(y *ops.Expr) *ops.Expr {
	zeros := ops.BroadcastTo(constant(y, 0), p.x.Dim(-1), y.Dim(-1))
	start := ops.StopGradient(qr.Lstsq(p.stacked, stack(y, zeros), ops.Matrix))
	step := solve.Solve(p.gram, p.project(ops.Sub(y, ops.MatMul(p.x, start)), ops.Neg(start)), ops.Matrix)
	return ops.Add(start, trsm.Solve(p.r, step, ops.Upper, ops.Matrix))
}

// dual solves with matrices of order n. The plain dual form divides by λ, so the n least penalised features, among
// them any intercept, stay in primal form. Let U hold those, let V hold each of the others divided by its √λ, and let
// RᵀR = I + V·Vᵀ. Then U's weights w are the ridge regression of R⁻ᵀ·y on R⁻ᵀ·U. The other weights, times √λ,
// and the residuals are together the solution z of least norm of [V I]·z = y − U·w.
func dual(x, y, penalty *ops.Expr) *ops.Expr {
	n, d := x.Dim(-2), x.Dim(-1)
	pick := largest(ops.Div(ops.Max(ops.Abs(x), -2), ops.Sqrt(ops.Abs(flat(penalty)))), n)
	scale := ops.Where(column(ops.Sum(pick, -2)), constant(x, 0), ops.Div(constant(x, 1), ops.Sqrt(penalty)))
	tall := stack(ops.Mul(ops.MatrixTranspose(x), scale), ops.Identity(x.Type(), n))
	q, r := qr.Factor(tall)
	whiten := func(b *ops.Expr) *ops.Expr { return trsm.Solve(r, b, ops.Upper, ops.Transpose, ops.Matrix) }

	u, y := whiten(ops.MatMul(x, ops.MatrixTranspose(pick))), whiten(y)
	picked := newPrimal(u, ops.MatMul(pick, penalty)).weights(y)
	rest := ops.Slice(ops.MatMul(q, ops.Sub(y, ops.MatMul(u, picked))), -2, 0, d)
	return ops.Add(ops.MatMul(ops.MatrixTranspose(pick), picked), ops.Mul(scale, rest))
}

// largest returns the k rows of the identity that select the k largest elements of v, none of which may be negative.
func largest(v *ops.Expr, k int) *ops.Expr {
	one := constant(v, 1)
	isMax := func(v *ops.Expr) *ops.Expr { return ops.Sub(one, ops.Less(v, column(ops.Max(v, -1)))) }
	places := ops.Literal(count[float64](v.Dim(-1)))
	if v.Type() == ops.Float32 {
		places = ops.Literal(count[float32](v.Dim(-1)))
	}
	_, rows := loop.Scan(func(left, _ []*ops.Expr) (next, row []*ops.Expr) {
		last := isMax(ops.Where(isMax(left[0]), places, ops.Neg(one)))
		return []*ops.Expr{ops.Where(last, ops.Neg(one), left[0])}, []*ops.Expr{last}
	}, []*ops.Expr{ops.StopGradient(v)}, []*ops.Expr{ops.BroadcastTo(one, k)})
	return ops.StopGradient(moveAxis(rows[0], 0, v.Rank()-1))
}

// wideLeaveOneOut returns the leave-one-out residuals where the fit may be almost exact, so that y − X·w and 1 − hᵢ
// would cancel. Both come from I − X·W = EᵀE + Wᵀ·diag(λ)·W, in which W is the fit to the identity and E its residual.
func wideLeaveOneOut(x, y, penalty *ops.Expr) *ops.Expr {
	identity := ops.Identity(x.Type(), x.Dim(-2))
	w := ridge(x, identity, penalty)
	e := ops.Sub(identity, ops.MatMul(x, w))
	m := ops.Add(ops.MatMul(ops.MatrixTranspose(e), e), ops.MatMul(ops.MatrixTranspose(w), ops.Mul(penalty, w)))
	return ops.Div(flat(ops.MatMul(m, y)), ops.Diagonal(m))
}

// stack puts each matrix of top above that of bottom, with broadcasting.
func stack(top, bottom *ops.Expr) *ops.Expr {
	batch := commonBatch(top, bottom)
	return ops.Concat(-2, broadcastBatch(top, batch), broadcastBatch(bottom, batch))
}
