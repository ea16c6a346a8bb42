package machine

import (
	"slices"
	"unsafe"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// A result is an output of a machine's program, and the node that gets it.
type result struct {
	node     *G.Node
	gradient bool            // It is the node's gradient, not its value.
	also     *G.Node         // is the gradient's own node, which gets it too
	template *value.Template // is nil for the value of another library's op

	value G.Value // is what the last run bound
	lent  []byte  // is the memory of that value, if it is the program's
	fresh bool    // Each run gives it new memory, because the caller feeds it back.
}

// deliver binds an output. On the CPU one tensor serves every run, so that nothing is allocated.
func (m *Machine) deliver(i int) {
	r, b := &m.results[i], m.backend
	a := m.instance.Output(i)
	dense, isDense := r.value.(*tensor.Dense)
	switch {
	case r.template == nil:
		if v := a.Handle.(box).Value; v != nil {
			node.Bind(r.node, v)
		}
	case a.Handle != nil: // The engine keeps results.
		m.instance.Take(i)
		if earlier, ok := r.value.(*value.Resident); ok {
			earlier.Release()
		}
		r.bind(r.template.Resident(a, b))
	case r.fresh:
		r.bind(r.template.Value(m.instance.Take(i)))
	case r.lent != nil && r.isBound() && (isDense && r.template.Fits(dense) || !isDense && &r.lent[0] == &a.Host[0]):
		if r.lent = a.Host; isDense {
			dense.Raw = slices.Clip(a.Host)
		}
	default:
		r.lent = a.Host
		r.bind(r.template.Shared(a))
	}
}

// isBound reports whether the last run's value is still where it was put.
func (r *result) isBound() bool {
	if !r.gradient {
		return r.node.Value() == r.value
	}
	v, _ := r.node.Grad()
	return v == r.value && (r.also == nil || r.also.Value() == r.value)
}

// bind gives a gradient to the parameter itself. Parameters may share their gradient's node,
// and Gorgonia's solvers clear each gradient as they use it.
func (r *result) bind(v G.Value) {
	if r.value = v; !r.gradient {
		node.Bind(r.node, v)
		return
	}
	if r.node.Value() == nil {
		formula.Failf("no value is bound to %s", r.node.Name())
	}
	node.SetGrad(r.node, r.likeParameter(v))
	if r.also != nil {
		node.Bind(r.also, v)
	}
}

// likeParameter returns the gradient g, or a copy if the parameter's value is column-major or has
// another shape than its node. Gorgonia's solvers take the two to be laid out alike.
func (r *result) likeParameter(g G.Value) G.Value {
	w, ok := r.node.Value().(*tensor.Dense)
	if _, dense := g.(*tensor.Dense); !ok || !dense || w.IsView() || !w.DataOrder().IsColMajor() && slices.Equal(w.Shape(), g.Shape()) {
		return g
	}
	like := w.Clone().(*tensor.Dense)
	like.Zero()
	value.AddInto(like, formula.Must(value.ArrayOf(g)))
	return like
}

// withdraw takes back a result after a run has failed, when its memory may be in other hands.
// The node is left without a value, or with a gradient of zeros.
func (r *result) withdraw() {
	if dense, ok := r.value.(*tensor.Dense); ok && r.lent != nil {
		dense.Raw = make([]byte, len(r.lent))
	}
	if zeroer, ok := r.value.(G.Zeroer); ok && r.gradient && r.lent != nil {
		zeroer.Zero()
	}
	r.lent = nil
	if r.also != nil {
		node.Bind(r.also, nil)
	}
	if !r.gradient {
		node.Bind(r.node, nil)
	}
}

// A watched is an input, with where its value was in the last run.
type watched struct {
	node    *G.Node
	address uintptr
}

// noticeFeedback lets the caller keep a result that is now, in whole or part, an input's value.
func (m *Machine) noticeFeedback() {
	for i := range m.watched {
		w := &m.watched[i]
		v := w.node.Value()
		address := addressOf(v)
		if address == w.address {
			continue
		}
		w.address = address
		for j := range m.results {
			if r := &m.results[j]; r.lent == nil && r.value == v {
				r.value = nil
			} else if address-uintptr(unsafe.Pointer(unsafe.SliceData(r.lent))) < uintptr(len(r.lent)) {
				r.fresh = true
				_ = m.Close() // It cannot fail.
			}
		}
	}
}

func addressOf(v G.Value) uintptr {
	switch v := v.(type) {
	case *value.Resident:
		return uintptr(unsafe.Pointer(v))
	case *tensor.Dense:
		if v != nil {
			return uintptr(unsafe.Pointer(unsafe.SliceData(v.Raw)))
		}
	case *G.F32, *G.F64, *G.I:
		return v.Uintptr()
	}
	return 0
}
