package node

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// DoDiff is LispMachine's backward step. It evaluates the kernel's rule on the values
// of the forward pass, and adds the results to the children's gradients.
func (o *op) DoDiff(_ G.ExecutionContext, children G.Nodes, output *G.Node) (err error) {
	defer formula.Catch("gradient of "+o.kernel.Name, &err)
	if o.kernel.Rule == nil || !o.plans.current.Load().wanted {
		return nil
	}
	cotangent := formula.Must(hostArray(formula.Must(output.Grad()), o.typ, o.shape))
	if !slices.ContainsFunc(cotangent.Host, func(b byte) bool { return b != 0 }) {
		return nil // no cost depends on it, and 0·NaN must not reach the operands
	}
	values := make([]G.Value, len(children))
	for i, child := range children {
		values[i] = child.Value()
	}
	ev := evaluator{backend: runOf(values).backend, arrays: map[*formula.Term]backend.Array{}}
	defer ev.free()

	out := formula.TermOf(newScope(output.Graph()).Expr(output))
	g := formula.Input(o.typ, o.shape)
	ev.keep(formula.TermOf(g), formula.Must(ev.backend.Upload(cotangent)), ev.backend.OnDevice())
	for i, e := range o.kernel.Rule(out.Operands(), out.Expr(), g) {
		if e != nil && e.Size() > 0 && o.kernel.Differentiable(i) {
			addInto(formula.Must(children[i].Grad()), formula.Must(ev.backend.Download(ev.value(formula.Simplify([]*formula.Expr{e}, formula.ForGraph)[0]))))
		}
	}
	return nil
}

// An evaluator computes formulas at once, from the values bound to nodes.
type evaluator struct {
	backend backend.Backend
	arrays  map[*formula.Term]backend.Array
	owned   []backend.Array
}

func (ev *evaluator) value(e *formula.Expr) backend.Array {
	t := formula.TermOf(e)
	if _, ok := ev.arrays[t]; !ok {
		ev.compute(t)
	}
	a := ev.arrays[t]
	a.Shape = e.Shape()
	return a
}

func (ev *evaluator) compute(t *formula.Term) {
	n, typ, s := Of(t), t.Expr().Type(), t.Expr().Shape()
	if n == nil {
		in := make([]backend.Array, len(t.Operands()))
		for i, operand := range t.Operands() {
			if t.Kernel().Reads(i) {
				in[i] = ev.value(operand)
			}
		}
		ev.keep(t, formula.Must(t.Kernel().Apply(ev.backend, typ, s, in)), true)
	} else if typ == backend.Int {
		ev.keep(t, formula.Must(hostArray(n.Value(), typ, s)), false)
	} else if h, ok := n.Value().(*held); ok && h.backend == ev.backend {
		ev.keep(t, formula.Must(h.read(s)), false)
	} else {
		ev.keep(t, formula.Must(toBackend(ev.backend, n.Value(), typ, s)), ev.backend.OnDevice())
	}
}

func (ev *evaluator) keep(t *formula.Term, a backend.Array, owned bool) {
	ev.arrays[t] = a
	if owned && a.Size() > 0 {
		ev.owned = append(ev.owned, a)
	}
}

func (ev *evaluator) free() {
	for _, a := range ev.owned {
		formula.Free(ev.backend, a)
	}
}

// addInto adds x to a gradient, which has the strides of the value it was cloned from.
func addInto(gradient G.Value, x backend.Array) {
	memory, view, err := storage(gradient, x.Type)
	if err != nil {
		panic(err)
	}
	if shape.Size(view.Shape) != x.Size() {
		formula.Failf("a gradient has shape %s but its node has %s", shape.String(view.Shape), shape.String(x.Shape))
	}
	memory.Shape, x.Shape = []int{len(memory.Host) / x.Type.Size()}, view.Shape
	sum := formula.Must(host.backend.Scatter(memory, x, view))
	copy(memory.Host, sum.Host)
	host.backend.Free(sum)
}
