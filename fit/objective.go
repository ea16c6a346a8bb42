package fit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/descent"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// An objective is the loss and its gradient, as a function of the parameters' elements.
type objective struct {
	*derived
	ctx         context.Context
	evaluations int
	failure     error // is why the last point without a value had none
}

func newObjective(ctx context.Context, r *Result) *objective {
	return &objective{ctx: ctx, derived: r.derive(r.fitted, func(loss *ops.Expr, params []*ops.Expr) []*ops.Expr {
		return append(r.gradient(loss, params), loss)
	})}
}

// gradient is vjp.Grad, but refuses a loss on which a fit would succeed without having learnt anything of a parameter that matters.
func (r *Result) gradient(loss *ops.Expr, params []*ops.Expr) []*ops.Expr {
	one := ops.Constant(loss.Type(), 1).As(loss.Shape()...)
	grads, terms, used := reverse.Pullback([]*ops.Expr{loss}, []*ops.Expr{one}, params), termsOf(loss), false
	for i, p := range params {
		read := slices.Contains(terms, formula.TermOf(p))
		if used = used || read; read && grads[i] == nil && p.Size() > 0 {
			formula.Failf("the loss has no derivative in %s, which it reads only through ops such as Less, ArgMax and StopGradient", r.params[i].Name())
		}
	}
	if !used {
		formula.Failf("the loss does not depend on any of the parameters")
	}
	return formula.OrZeros(grads, params)
}

// evaluate is a descent.Func.
func (o *objective) evaluate(x []float64) (descent.Point, error) {
	if err := o.ctx.Err(); err != nil {
		return descent.Point{}, err
	}
	o.evaluations++
	elements, err := o.run(o.ctx, x)
	if err != nil && !outOfDomain(err) {
		return descent.Point{}, err
	} else if err == nil {
		p := descent.Point{X: x, Grad: elements[:len(x)], Loss: elements[len(x)]}
		if err = o.checkFinite(p); err == nil {
			return p, nil
		}
	}
	o.failure = err
	return descent.Point{X: x, Loss: math.Inf(1)}, nil
}

func (o *objective) checkFinite(p descent.Point) error {
	if i := slices.IndexFunc(p.X, notFinite); i >= 0 {
		return fmt.Errorf("%s is %w", element(o.params.locate(i)), ErrNotFinite)
	} else if notFinite(p.Loss) {
		return fmt.Errorf("the loss is %v, which is %w", p.Loss, ErrNotFinite)
	} else if i := slices.IndexFunc(p.Grad, notFinite); i >= 0 {
		return fmt.Errorf("the gradient in %s is %w", element(o.params.locate(i)), ErrNotFinite)
	}
	return nil
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }

// outOfDomain reports whether other values of the parameters could mend err.
func outOfDomain(err error) bool {
	return is[*ops.SingularError](err) || is[*ops.NotPositiveDefiniteError](err) || is[*ops.SpectralError](err) ||
		is[*ops.EquationError](err) || is[*iterative.NotConvergedError](err) || is[*loop.LimitError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
