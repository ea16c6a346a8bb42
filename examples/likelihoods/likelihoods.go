// Package likelihoods has three regressions as formulas to copy and change. Each returns a negative log
// likelihood, for a matrix x with a row for each case and the coefficients beta. Its examples fit them to published data.
package likelihoods

import "github.com/backsolve/backsolve/ops"

// NegativeBinomial is for counts y of mean μ = exp(x·beta) and variance μ + μ²/r.
func NegativeBinomial(beta, logR, x, y *ops.Expr) *ops.Expr {
	r, logOdds := ops.Exp(logR), ops.Sub(ops.MatMul(x, beta), logR)
	ways := ops.Sub(ops.Lgamma(ops.Add(y, r)), ops.Add(ops.Lgamma(r), ops.Lgamma(ops.Shift(y, 1))))
	odds := ops.Sub(ops.Mul(ops.Add(y, r), ops.Softplus(logOdds)), ops.Mul(y, logOdds))
	return ops.Sum(ops.Sub(odds, ways))
}

// OrderedProbit is for grades y, of type int, that count how many of the rising cuts lie below x·beta plus normal noise.
// An interval on the right is mirrored to the left, where its probability keeps its digits however far out it is.
func OrderedProbit(beta, cuts, x, y *ops.Expr) *ops.Expr {
	eta, end := ops.MatMul(x, beta), ops.BroadcastTo(ops.Constant(x.Type(), 1e9), 1) // Infinity would make the Hessian NaN.
	low := ops.Sub(ops.Take(ops.Concat(0, ops.Neg(end), cuts), 0, y), eta)
	high := ops.Sub(ops.Take(ops.Concat(0, cuts, end), 0, y), eta)
	right := ops.Less(ops.Neg(low), high)
	inner := ops.LogNormalCDF(ops.Where(right, ops.Neg(low), high))
	outer := ops.LogNormalCDF(ops.Where(right, ops.Neg(high), low))
	return ops.Neg(ops.Sum(ops.Add(inner, ops.Log(ops.Neg(ops.Expm1(ops.Sub(outer, inner)))))))
}

// Cox is the partial likelihood of proportional hazards, with Breslow's rule for ties. The rows go from the longest
// time to the shortest. Event is 0 where that is censored and 1 elsewhere, and last[i] is the last row with row i's time.
func Cox(beta, x, event, last *ops.Expr) *ops.Expr {
	eta := ops.MatMul(x, beta)
	atRisk := ops.Take(ops.LogCumSumExp(eta, 0), 0, last)
	return ops.Sum(ops.Mul(event, ops.Sub(atRisk, eta)))
}
