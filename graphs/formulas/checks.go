package formulas

import (
	"fmt"
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
)

// Values arrive only when a formula runs, so they are checked then. Every check here is a Cholesky
// factorization, because each back end has one, and a device reports its failure without being waited for.

// A reason says why a model failed, for one member of a batch and one pivot.
type reason = func(batch []int, pivot int) string

// factorOf returns the Cholesky factor of a, and fails in the model's name if there is none.
func factorOf(model string, a *ops.Expr, why reason) *ops.Expr {
	return ops.Explain(model, why, func() *ops.Expr { return cholesky.Factor(a) })
}

// ifDefinite returns x, but its value and its gradient fail unless each of the matrices is positive definite.
func ifDefinite(model string, x, matrices *ops.Expr, why reason) *ops.Expr {
	return ops.After(x, factorOf(model, ops.StopGradient(matrices), why))
}

// ifPositive is ifDefinite for numbers, which must be finite too.
func ifPositive(model string, x, numbers *ops.Expr, why reason) *ops.Expr {
	return ifDefinite(model, x, perMatrix(numbers), why)
}

// ifNone is ifDefinite for counts of faults, which must be 0.
func ifNone(model string, x, faults *ops.Expr, why reason) *ops.Expr {
	return ifPositive(model, x, ops.Sub(constant(faults, 1), faults), why)
}

// positive returns a parameter that must be positive and finite.
func positive(model, name string, p *ops.Expr) *ops.Expr {
	return ifPositive(model, p, p, mustBe(name, "positive and finite"))
}

// lengthScale returns a parameter that must be positive. It may be infinite, which turns its feature off.
func lengthScale(model, name string, p *ops.Expr) *ops.Expr {
	return ifPositive(model, p, ops.Less(constant(p, 0), p), mustBe(name, "positive"))
}

// nonNegative returns a parameter that must be finite, and 0 or more.
func nonNegative(model, name string, p *ops.Expr) *ops.Expr {
	return ifPositive(model, p, ops.Where(ops.Less(p, constant(p, 0)), p, ops.Shift(p, 1)), mustBe(name, "finite and not negative"))
}

// semidefinite returns a float64 covariance that must have no negative eigenvalue, beyond what rounding in
// type t explains. Each variance is allowed a small part of itself, so that its unit does not matter,
// and a rounding error of the largest, since a variance that stands for 0 may have been computed.
func semidefinite(model, name string, cov *ops.Expr, t ops.Type) *ops.Expr {
	variances, n := ops.Abs(ops.Diagonal(cov)), float64(cov.Dim(-1))
	floor := ops.Shift(ops.Scale(column(ops.Sum(variances, -1)), ops.Float64.Epsilon()), leastNormal(ops.Float64))
	allowance := ops.Add(ops.Scale(variances, n*math.Pow(t.Epsilon(), 0.75)), floor)
	return ifDefinite(model, cov, ops.AddDiagonal(cov, allowance), mustBe(name, "finite and positive semidefinite"))
}

func mustBe(name, requirement string) reason {
	return func(batch []int, _ int) string { return indexed(name, batch) + " must be " + requirement }
}

// indexed names one member of a batch, or the whole if it has no batch axes.
func indexed(name string, batch []int) string {
	if len(batch) == 0 {
		return name
	}
	return fmt.Sprint(name, " at index ", batch)
}
