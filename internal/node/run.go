package node

import (
	"cmp"
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Do runs the primitive on the back end of one of Gorgonia's VMs.
func (o *op) Do(values ...G.Value) (result G.Value, err error) {
	defer formula.Catch(o.primitive.Name, &err)
	r, p := o.probe.runOf(values), &unplanned
	if r.err != nil {
		return nil, fmt.Errorf("backsolve: %w", r.err)
	}
	if r.schedule != nil {
		p = &r.schedule.plans[o.number]
	}
	if !p.wanted || o.isSink() {
		for i, v := range values[:len(o.operands)] {
			if h, ok := v.(*held); ok && o.primitive.Reads(i) && o.operands[i].input == "" {
				h.doneReading()
			}
		}
		return G.NewF64(0), nil
	}

	earlier := len(p.left)
	in := append(r.operands[:0], make([]backend.Array, len(o.operands))...)
	defer clear(in)
	borrowed := make([]*held, 0, 4)
	for i := range o.operands {
		if !o.primitive.Reads(i) {
			continue
		}
		var h *held
		if in[i], h, err = r.fetch(o, i, values[i], p); err != nil {
			return nil, fmt.Errorf("backsolve: %s: operand %d: %w", o.primitive.Name, i+1, err)
		}
		if h != nil {
			borrowed = append(borrowed, h)
		}
	}
	out, err := cmp.Or(p.primitive, o.primitive).Apply(r.backend, o.typ, o.shape, in)
	if err != nil {
		return nil, err // The operands stay, because TapeMachine can resume here.
	}
	for _, h := range borrowed {
		h.doneReading()
	}
	p.releaseLeft(earlier)
	return r.deliver(o, out, p)
}

// leave notes what a run has put in the back end's memory.
func (p *plan) leave(h *held) {
	if p != &unplanned {
		p.left = append(p.left, h)
	}
}

// releaseLeft frees the first n things that were left, which are those of earlier runs.
func (p *plan) releaseLeft(n int) {
	if n > 0 {
		for _, h := range p.left[:n] {
			h.release()
		}
		p.left = slices.Delete(p.left, 0, n)
	}
}

// fetch returns an operand's value in the back end's memory, and its holder if that counts readers.
func (r *run) fetch(o *op, i int, v G.Value, p *plan) (backend.Array, *held, error) {
	in := &o.operands[i]
	h, _ := v.(*held)
	if h != nil && h.backend == r.backend && in.input == "" {
		a, err := h.read(in.shape)
		return a, h, err
	}
	if h = r.uploads[in.id]; h != nil && !h.released.Load() {
		a, err := h.read(in.shape)
		return a, h, err
	}
	a, uploaded, err := in.load(r.backend, v)
	switch {
	case !uploaded:
		return a, nil, err
	case p == &unplanned:
		return a, r.keepUpload(p, in.id, a, 1), nil
	}
	return a, r.keepUpload(p, in.id, a, p.operandReaders[i]), nil
}

// keepUpload holds the device copy of a host value for its readers in this run.
func (r *run) keepUpload(p *plan, id int64, a backend.Array, readers int32) *held {
	h := &held{array: a, backend: r.backend, private: true}
	h.readers.Store(readers)
	if r.uploads == nil {
		r.uploads = map[int64]*held{}
	}
	r.uploads[id] = h
	p.leave(h)
	return h
}

// deliver gives a result the form that its plan calls for.
func (r *run) deliver(o *op, out backend.Array, p *plan) (G.Value, error) {
	out.Shape = o.declared
	onDevice := r.backend.OnDevice()
	comesBack := p.foreign || (p.final || p.gradient) && !r.keepResults
	asView := p.foreign || !p.gradient // BindDualValues would copy a view, element by element.
	switch {
	case out.Size() == 0 || o.typ == backend.Int:
		return o.mould.dense(out), nil
	case o.primitive.Opaque || !p.visible || onDevice && !comesBack:
		h := o.mould.hold(out, r.backend)
		h.opaque, h.private = o.primitive.Opaque, !p.visible
		h.readers.Store(p.readers)
		p.leave(h)
		return h, nil
	case !onDevice:
		return r.stamp(o.mould.value(out, asView)), nil
	}
	copied, err := r.backend.Download(out)
	if err != nil {
		return nil, err
	}
	if p.realReaders > 0 {
		r.keepUpload(p, p.id, out, p.realReaders)
	} else {
		r.backend.Free(out)
	}
	return r.stamp(o.mould.value(copied, asView)), nil
}
