package vjp

import (
	"github.com/backsolve/backsolve/internal/jacobian"
	"github.com/backsolve/backsolve/ops"
)

// Jacobian is backsolve.Jacobian inside a formula. It takes a wrt as [Pullback] does.
func Jacobian(out, wrt *ops.Expr) *ops.Expr { return jacobian.Of(out, wrt, Pullback) }

// Hessian is backsolve.Hessian inside a formula. It takes a wrt as [Pullback] does.
func Hessian(cost, wrt *ops.Expr) *ops.Expr { return jacobian.Hessian(cost, wrt, Pullback) }
