package system

import (
	"errors"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A Check says whether a member that cannot be solved or factored is an error, and of which call.
// A rule keeps its primitive's check, because a program may need a gradient and not the result.
type Check struct {
	On   bool
	Call string
}

// Unchecked lets every member through.
var Unchecked Check

// Singular gives a kernel's bad pivot, in the stack of matrices a, the form of an ops.SingularError.
func (c Check) Singular(k backend.Kernel, a *backend.Array) backend.Kernel {
	return reporting(c, k, func(e *backend.PivotError) error {
		return &ops.SingularError{Op: c.Call, Batch: member(a, e.Member), Pivot: e.Pivot}
	})
}

// Definite is Singular for an ops.NotPositiveDefiniteError.
func (c Check) Definite(k backend.Kernel, a *backend.Array) backend.Kernel {
	return reporting(c, k, func(e *backend.PivotError) error {
		return &ops.NotPositiveDefiniteError{Op: c.Call, Batch: member(a, e.Member), Pivot: e.Pivot}
	})
}

// Spectral is Singular for an ops.SpectralError.
func (c Check) Spectral(k backend.Kernel, a *backend.Array) backend.Kernel {
	return reporting(c, k, func(e *backend.MemberError) error {
		return &ops.SpectralError{Op: c.Call, Batch: member(a, e.Member), NotFinite: e.Fault == backend.NotFinite}
	})
}

// Equation gives a kernel's fault, in the stack of solutions x, the form of an ops.EquationError.
func (c Check) Equation(k backend.Kernel, x *backend.Array) backend.Kernel {
	return reporting(c, k, func(e *backend.MemberError) error {
		return &ops.EquationError{Op: c.Call, Batch: member(x, e.Member), Fault: ops.EquationFault(e.Fault)}
	})
}

func reporting[E error](c Check, k backend.Kernel, public func(E) error) backend.Kernel {
	if !c.On {
		return k
	}
	return backend.Rewording(k, func(err error) error {
		if e, ok := errors.AsType[E](err); ok {
			return public(e)
		}
		return err
	})
}

func member(a *backend.Array, position int) []int {
	return shape.Unravel(position, a.Shape[:len(a.Shape)-2])
}

// Through returns f(options), for an op that is written with another family's. The options ask for the
// check, and what then fails in f has c's call for its Op.
func (c Check) Through(f func(options ...ops.Option) *ops.Expr) *ops.Expr {
	if !c.On {
		return f(ops.NoCheck)
	}
	return formula.Reworded(func(err error) error {
		if e, ok := errors.AsType[*ops.SingularError](err); ok {
			e.Op = c.Call
		} else if e, ok := errors.AsType[*ops.NotPositiveDefiniteError](err); ok {
			e.Op = c.Call
		} else if e, ok := errors.AsType[*ops.SpectralError](err); ok {
			e.Op = c.Call
		}
		return err
	}, func() *ops.Expr { return f() })
}
