package node

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// DoDiff is LispMachine's backward step. It evaluates the kernel's rule on the values
// of the forward pass, and adds the results to the children's gradients.
func (o *op) DoDiff(_ G.ExecutionContext, children G.Nodes, output *G.Node) (err error) {
	defer catch("gradient of "+o.kernel.Name, &err)
	if o.kernel.Rule == nil || !o.plans.current.Load().wanted {
		return nil
	}
	cotangent := must(hostArray(must(output.Grad()), o.typ, o.shape))
	if !slices.ContainsFunc(cotangent.Host, func(b byte) bool { return b != 0 }) {
		return nil // no cost depends on it, and 0·NaN must not reach the operands
	}
	values := make([]G.Value, len(children))
	for i, child := range children {
		values[i] = child.Value()
	}
	ev := evaluator{backend: runOf(values).backend, arrays: map[*Term]backend.Array{}}
	defer ev.free()

	out := newScope(output.Graph()).Expr(output).Term()
	g := Zeros(out.Expr())
	ev.keep(g.term, must(ev.backend.Upload(cotangent)), ev.backend.OnDevice())
	for i, e := range o.kernel.Rule(out.Operands(), out.Expr(), g) {
		if e != nil && e.Size() > 0 && o.kernel.Differentiable(i) {
			addInto(must(children[i].Grad()), must(ev.backend.Download(ev.value(e))))
		}
	}
	return nil
}

// must hands an error to the enclosing catch.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An evaluator computes formulas at once, from the values bound to nodes.
type evaluator struct {
	backend backend.Backend
	arrays  map[*Term]backend.Array
	owned   []backend.Array
}

func (ev *evaluator) value(e *Expr) backend.Array {
	t := e.term
	if _, ok := ev.arrays[t]; !ok {
		ev.compute(t)
	}
	a := ev.arrays[t]
	a.Shape = e.Shape
	return a
}

func (ev *evaluator) compute(t *Term) {
	if t.node == nil {
		in := make([]backend.Array, len(t.operands))
		for i, operand := range t.operands {
			if t.kernel.reads(i) {
				in[i] = ev.value(operand)
			}
		}
		ev.keep(t, must(t.kernel.apply(ev.backend, t.typ, t.shape, in)), true)
	} else if h, ok := t.node.Value().(*held); ok && h.backend == ev.backend {
		ev.keep(t, must(h.read(t.shape)), false)
	} else {
		ev.keep(t, must(toBackend(ev.backend, t.node.Value(), t.typ, t.shape)), ev.backend.OnDevice())
	}
}

func (ev *evaluator) keep(t *Term, a backend.Array, owned bool) {
	ev.arrays[t] = a
	if owned && a.Size() > 0 {
		ev.owned = append(ev.owned, a)
	}
}

func (ev *evaluator) free() {
	for _, a := range ev.owned {
		ev.backend.Free(a)
	}
}

// addInto adds x to a gradient, which has the strides of the value it was cloned from.
func addInto(gradient G.Value, x backend.Array) {
	memory, view, err := storage(gradient, x.Type)
	if err != nil {
		panic(err)
	}
	if shape.Size(view.Shape) != x.Size() {
		Failf("a gradient has shape %s but its node has %s", shape.String(view.Shape), shape.String(x.Shape))
	}
	memory.Shape, x.Shape = []int{len(memory.Host) / x.Type.Size()}, view.Shape
	sum := must(host.backend.Scatter(memory, x, view))
	copy(memory.Host, sum.Host)
	host.backend.Free(sum)
}
