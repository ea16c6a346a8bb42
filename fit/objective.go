package fit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/descent"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/internal/gorgonia/machine"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// A derived is a machine that computes derivatives of a node. It runs a copy of the node's graph,
// so the caller's gets neither new nodes nor trial values.
type derived struct {
	machine  *machine.Machine
	params   parameters
	of       *G.Node
	results  G.Nodes
	resident []*value.Resident // holds the data that were sent to a device
}

// derive compiles f of a node and the parameters. With keep, the machine computes the node too.
func (r *Result) derive(of *G.Node, keep bool, f func(of *ops.Expr, params []*ops.Expr) []*ops.Expr) *derived {
	copies := build.Extract(append(G.Nodes{of}, r.params...)...)
	results, err := builtin.Differentiate("its derivatives", func(in []*ops.Expr) []*ops.Expr { return f(in[0], in[1:]) }, copies...)
	if err != nil {
		formula.Check(errors.Unwrap(err))
	}
	d := &derived{params: parameters(copies[1:]), of: copies[0], results: results}
	if keep {
		results = append(G.Nodes{d.of}, results...)
	}
	d.machine = machine.New(copies[1].Graph(), results, nil, r.engine, machine.Evaluation)
	if b := value.EnvOf(value.EngineFor(r.engine)).Backend; b.OnDevice() {
		d.uploadData(b)
	}
	return d
}

// uploadData leaves on a device the inputs that never change, unless one of Gorgonia's ops reads them.
func (d *derived) uploadData(b backend.Backend) {
	nodes, onHost := d.params[0].Graph().AllNodes(), map[*G.Node]bool{}
	for _, p := range d.params {
		onHost[p] = true
	}
	for _, n := range nodes {
		for _, child := range node.Children(n) {
			onHost[child] = onHost[child] || vm.OpOf(n) == nil
		}
	}
	for _, n := range nodes {
		if !n.IsVar() || onHost[n] || vm.IsProbe(n) {
			continue
		}
		if a, err := value.ArrayOf(n.Value()); err == nil && a.Size() > 0 { // Indices stay on the host.
			h := value.NewTemplate(a.Type, a.Shape).Resident(formula.Must(b.Upload(a)), b)
			d.resident = append(d.resident, h)
			node.Bind(n, h)
		}
	}
}

// run returns the elements of all the results at x, which it rounds to the parameters' types.
func (d *derived) run(ctx context.Context, x []float64) ([]float64, error) {
	d.params.write(x)
	if err := d.machine.Run(ctx); err != nil {
		return nil, err
	}
	return parameters(d.results).read(), nil
}

func (d *derived) close() {
	_ = d.machine.Close() // It cannot fail.
	for _, h := range d.resident {
		h.Release()
	}
}

// An objective is the loss and its gradient, as a function of the parameters' elements.
type objective struct {
	*derived
	ctx         context.Context
	evaluations int
	failure     error // is why the last point without a value had none
}

func newObjective(ctx context.Context, r *Result) *objective {
	return &objective{ctx: ctx, derived: r.derive(r.loss, true, func(loss *ops.Expr, params []*ops.Expr) []*ops.Expr {
		return vjp.Grad(loss, params...)
	})}
}

// evaluate is a descent.Func.
func (o *objective) evaluate(x []float64) (descent.Point, error) {
	if err := o.ctx.Err(); err != nil {
		return descent.Point{}, err
	}
	o.evaluations++
	grad, err := o.run(o.ctx, x)
	if err != nil && !outOfDomain(err) {
		return descent.Point{}, err
	} else if err == nil {
		p := descent.Point{X: x, Loss: appendReals(nil, o.of)[0], Grad: grad}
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

// epsilon returns the machine epsilon of the loss or a parameter, whichever is the coarsest.
func (r *Result) epsilon() float64 {
	eps := typeOf(r.loss).Epsilon()
	for _, p := range r.params {
		eps = max(eps, typeOf(p).Epsilon())
	}
	return eps
}
