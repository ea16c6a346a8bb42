package ops

import (
	"errors"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Explain returns f(), and lets a model word the failures of the ops that f calls. If one of them meets a matrix
// that is singular or not positive definite, the run fails with the name, and the reason for that member of the
// batch and that pivot. The error wraps the op's own, with the name for its Op. An inner Explain has the last word.
//
// Only f's result may be used outside it, and the body of a loop needs an Explain of its own.
// The ops still merge with equal ones, and then either wording may appear.
func Explain(name string, reason func(batch []int, pivot int) string, f func() *Expr) *Expr {
	w := wording{name, reason}
	start := formula.TermOf(formula.Input(Float32, nil))
	result := f()
	formula.CheckResults([]*Expr{result})

	copies := map[*formula.Term]*formula.Term{}
	copyOf := func(x *Expr) *Expr {
		if t := copies[formula.TermOf(x)]; t != nil {
			return t.Expr().As(x.Shape()...)
		}
		return x
	}
	inside := func(t *formula.Term) bool { return !t.Before(start) && t.Primitive() != nil }
	for _, t := range formula.Sorted([]*Expr{result}, inside) {
		if inside(t) {
			operands := slices.Clone(t.Operands())
			for i, x := range operands {
				operands[i] = copyOf(x)
			}
			copies[t] = w.term(t, operands)
		}
	}
	return copyOf(result)
}

type wording struct {
	name   string
	reason func(batch []int, pivot int) string
}

// term returns t on other operands, with its errors reworded.
func (w wording) term(t *formula.Term, operands []*Expr) *formula.Term {
	k := *t.Primitive()
	run := k.Run
	if run == nil || k.Identity || t.Tuple() != nil {
		return t.With(operands)
	}
	k.Run = func(b backend.Backend, in []backend.Array) (backend.Array, error) {
		out, err := run(b, in)
		return out, w.reword(err)
	}
	if bind := k.Bind; bind != nil {
		k.Bind = func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return formula.Reporting(bind(b, in, out), func(err error, _ string, _ []int) error { return w.reword(err) }, w.name, nil)
		}
	}
	return formula.TermOf(formula.New(&k, t.Expr().Type(), t.Expr().Shape(), operands...))
}

func (w wording) reword(err error) error {
	if _, done := errors.AsType[*explainedError](err); done {
		return err
	}
	if e, ok := errors.AsType[*backend.SingularError](err); ok {
		e.Op = w.name
		return &explainedError{w.name + ": " + w.reason(e.Batch, e.Pivot), e}
	}
	if e, ok := errors.AsType[*backend.NotPositiveDefiniteError](err); ok {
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
