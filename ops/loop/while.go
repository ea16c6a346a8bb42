package loop

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
)

// While computes
//
//	carry := init
//	for cond(carry) != 0 {
//		carry = body(carry)
//	}
//
// and returns the last carry. The condition is a real scalar, and NaN is not 0. A run that would pass limit steps fails with a [LimitError].
//
// The body is called once, here, and cond twice. Both may use formulas from outside, as under [Scan]. A device is waited for
// at each test of the condition. A gradient through the loop is an error: iterative.Root and iterative.Implicit give one to its result.
func While(cond func(carry []*ops.Expr) *ops.Expr, body func(carry []*ops.Expr) []*ops.Expr, init []*ops.Expr, limit int) []*ops.Expr {
	defer formula.In("loop.While")
	return until(1, cond, body, init, limit)
}

// deviceSteps is the number of steps that Settle queues on a device before it waits.
const deviceSteps = 8

// Settle is [While] for a body that leaves the carry as it is once the condition is 0.
// Spare steps then change nothing, so a device is waited for only after every eighth.
func Settle(cond func(carry []*ops.Expr) *ops.Expr, body func(carry []*ops.Expr) []*ops.Expr, init []*ops.Expr, limit int) []*ops.Expr {
	defer formula.In("loop.Settle")
	return until(deviceSteps, cond, body, init, limit)
}

// until writes a scan whose last carry is the condition, so that one program takes a step and tests its result.
func until(looksEvery int, cond func([]*ops.Expr) *ops.Expr, body func([]*ops.Expr) []*ops.Expr, init []*ops.Expr, limit int) []*ops.Expr {
	if cond == nil || body == nil || limit < 0 {
		ops.Failf("need a condition, a body, and a limit of 0 or more; got the limit %d", limit)
	}
	checkValues("init", init)
	tested := func(carry []*ops.Expr) []*ops.Expr {
		var c *ops.Expr
		formula.Trace(func() { c = cond(slices.Clone(carry)) })
		if c == nil {
			ops.Failf("the condition is nil")
		} else if c.Size() != 1 || c.Type() != ops.Float32 && c.Type() != ops.Float64 {
			ops.Failf("the condition must be a real scalar; got %v of shape %v (see Max and Sum)", c.Type(), c)
		}
		return append(slices.Clip(carry), c.As())
	}
	n := len(init)
	// No carry needs a history, so all count as sums.
	final, _ := (&scan{steps: limit, looksEvery: looksEvery, sums: n + 1}).apply(func(carry, _ []*ops.Expr) (next, _ []*ops.Expr) {
		formula.Trace(func() { next = body(carry[:n:n]) })
		checkCarries(next, init)
		return tested(next), nil
	}, tested(init), nil)
	return final[:n:n]
}

// A LimitError (a pointer to one) fails a run in which the condition of a [While] still holds at its limit.
type LimitError struct{ Limit int }

func (e *LimitError) Error() string {
	return fmt.Sprintf("backsolve: While: the condition is not 0 after %d steps; raise the limit, or look for NaN", e.Limit)
}
