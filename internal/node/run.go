package node

import (
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Do runs the kernel on the VM's back end.
func (o *op) Do(values ...G.Value) (result G.Value, err error) {
	defer formula.Catch(o.kernel.Name, &err)
	p := o.plans.current.Load()
	if !p.wanted || o.isSink() {
		for i, v := range values[:len(o.operands)] {
			if h, ok := v.(*held); ok && o.kernel.Reads(i) && o.operands[i].input == "" {
				h.doneReading()
			}
		}
		return G.NewF64(0), nil
	}
	r := runOf(values)
	in := append(r.operands[:0], make([]backend.Array, len(o.operands))...)
	defer clear(in)
	borrowed := make([]*held, 0, 4)
	for i := range o.operands {
		if !o.kernel.Reads(i) {
			continue
		}
		var h *held
		if in[i], h, err = r.fetch(o, i, values[i], p); err != nil {
			return nil, fmt.Errorf("backsolve: %s: operand %d: %w", o.kernel.Name, i+1, err)
		}
		if h != nil {
			borrowed = append(borrowed, h)
		}
	}
	out, err := o.kernel.Apply(r.backend, o.typ, o.shape, in)
	if err != nil {
		return nil, err // the operands stay, because TapeMachine can resume here
	}
	for _, h := range borrowed {
		h.doneReading()
	}
	return r.deliver(o, out, p)
}

// fetch returns an operand's value in the back end's memory, and its holder if that counts readers.
func (r *run) fetch(o *op, i int, v G.Value, p *plan) (backend.Array, *held, error) {
	in := &o.operands[i]
	if r.Engine == host || in.typ == backend.Int {
		if a, ok := plainArray(v, in); ok {
			return a, nil, nil
		}
	}
	if in.input != "" {
		if err := checkBound(v, in); err != nil {
			return backend.Array{}, nil, err
		}
	}
	if in.typ == backend.Int {
		a, err := hostArray(v, in.typ, in.shape)
		return a, nil, err
	}
	h, _ := v.(*held)
	if h == nil || h.backend != r.backend {
		if h = r.uploads[in.id]; h == nil || h.released.Load() {
			a, err := toBackend(r.backend, v, in.typ, in.shape)
			if err != nil || a.Handle == nil {
				return a, nil, err
			}
			h = r.keepUpload(in.id, a, p.operandReaders[i])
		}
	} else if in.input != "" {
		a, err := h.read(in.shape) // bound by the caller, so not counted in this run
		return a, nil, err
	}
	a, err := h.read(in.shape)
	return a, h, err
}

// keepUpload holds the device copy of a host value for its readers in this run.
func (r *run) keepUpload(id int64, a backend.Array, readers int32) *held {
	h := &held{array: a, backend: r.backend, private: true}
	h.readers.Store(readers)
	if r.uploads == nil {
		r.uploads = map[int64]*held{}
	}
	r.uploads[id] = h
	return h
}

// deliver gives a result the form that its plan calls for. LispMachine copies every
// value to make its gradient and reads it again on the way back, so under it all but
// factorizations are plain tensors.
func (r *run) deliver(o *op, out backend.Array, p *plan) (G.Value, error) {
	out.Shape = o.declared
	onDevice := r.backend.OnDevice()
	comesBack := !r.tape || p.foreign || (p.unread || p.gradient) && !r.keepResults
	asView := p.foreign || !p.gradient // BindDualValues would copy a view, element by element
	switch {
	case out.Size() == 0 || o.typ == backend.Int:
		return o.mould.dense(out), nil
	case o.kernel.Opaque || r.tape && !p.visible || onDevice && !comesBack:
		h := o.mould.hold(out, r.backend)
		h.opaque, h.private = o.kernel.Opaque, r.tape && !p.visible
		h.readers.Store(p.readers)
		if !h.private && !h.opaque {
			o.last.Swap(h).supersede()
		}
		return h, nil
	case !onDevice:
		return r.stamp(o.mould.value(out, asView)), nil
	}
	copied, err := r.backend.Download(out)
	if err != nil {
		return nil, err
	}
	if p.realReaders > 0 {
		r.keepUpload(p.id, out, p.realReaders)
	} else {
		r.backend.Free(out)
	}
	return r.stamp(o.mould.value(copied, asView)), nil
}
