package ops

import (
	"errors"

	"github.com/backsolve/backsolve/internal/formula"
)

// Explain returns f(), and lets a model word the failures of the ops that f calls. If one of them meets a matrix
// that is singular or not positive definite, the run fails with the name, and the reason for that member of the
// batch and that pivot. The error wraps the op's own, with the name for its Op. An inner Explain has the last word.
//
// Only f's result may be used outside it.
// The ops still merge with equal ones, and then either wording may appear.
func Explain(name string, reason func(batch []int, pivot int) string, f func() *Expr) *Expr {
	return formula.Reworded(wording{name, reason}.reword, f)
}

type wording struct {
	name   string
	reason func(batch []int, pivot int) string
}

func (w wording) reword(err error) error {
	if _, done := errors.AsType[*explainedError](err); done {
		return err
	}
	if e, ok := errors.AsType[*SingularError](err); ok {
		e.Op = w.name
		return &explainedError{w.name + ": " + w.reason(e.Batch, e.Pivot), e}
	}
	if e, ok := errors.AsType[*NotPositiveDefiniteError](err); ok {
		e.Op = w.name
		return &explainedError{w.name + ": " + w.reason(e.Batch, e.Pivot), e}
	}
	return err
}

type explainedError struct {
	message string
	cause   error
}

func (e *explainedError) Error() string { return "backsolve: " + e.message }

func (e *explainedError) Unwrap() error { return e.cause }

// After returns x, but a run that needs x, or a gradient through it, computes the checks too, and so fails if one of them does.
// The checks get no gradient. Without it, nothing is computed that no result depends on.
func After(x *Expr, checks ...*Expr) *Expr {
	defer formula.In("ops.After")
	return formula.After(x, checks...)
}
