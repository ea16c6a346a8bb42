package vm

import (
	"cmp"
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Do runs the primitive on the back end of one of Gorgonia's VMs.
func (o *Op) Do(values ...G.Value) (result G.Value, err error) {
	defer formula.Catch(o.Term.Name, &err)
	r, p := o.probe.runOf(values), &unplanned
	if r.err != nil {
		return nil, fmt.Errorf("backsolve: %w", r.err)
	}
	if r.schedule != nil {
		p = &r.schedule.plans[o.number]
	}
	skipped, earlier := !p.wanted || o.IsAnchor(), len(p.left)
	arrays, in := make([]backend.Array, len(o.Operands)), make([]*backend.Array, len(o.Operands))
	borrowed := make([]*value.Resident, 0, 4)
	for i := range o.Operands {
		h, _ := values[i].(*value.Resident)
		switch {
		case !o.Term.Reads(i):
			continue
		case !skipped && (p.reads == nil || p.reads[i]):
			if arrays[i], h, err = r.fetch(o, i, values[i], p); err != nil {
				return nil, fmt.Errorf("backsolve: %s: operand %d: %w", o.Term.Name, i+1, err)
			}
			in[i] = &arrays[i]
		case o.Operands[i].Input != "":
			continue
		}
		if h != nil {
			borrowed = append(borrowed, h)
		}
	}
	var out backend.Array
	if !skipped {
		if out, err = r.compute(o.Term, p, in); err != nil {
			return nil, err // The operands stay, because TapeMachine can resume here.
		}
	}
	for _, h := range borrowed {
		h.DoneReading()
	}
	if skipped {
		return G.NewF64(0), nil
	}
	p.releaseLeft(earlier)
	return r.deliver(o, out, p)
}

// compute prepares t's kernel and calls it once. It packs several results into one array.
func (r *run) compute(t *formula.Term, p *plan, in []*backend.Array) (backend.Array, error) {
	// The kernel is prepared on bare shapes, since no memory here is the operands' for good.
	values := backend.Values(make([]backend.Array, len(in)), in)
	for _, a := range in {
		if a != nil {
			a.Host, a.Handle = nil, nil
		}
	}
	whole := t.Spec().Array()
	out := []*backend.Array{&whole}
	if several := t.Several(); several != nil {
		results := make([]backend.Array, len(several))
		whole.Handle, out = formula.Packed{Results: results, Backend: r.env.Backend}, make([]*backend.Array, len(several))
		for i, s := range several {
			if results[i] = s.Array(); p.needed == nil || p.needed[i] {
				out[i] = &results[i]
			}
		}
	}
	kernel := t.Prepare(cmp.Or(p.pruned, t.Primitive()), &r.env, out, in)
	for i, a := range in {
		if a != nil {
			*a = values[i]
		}
	}
	err := kernel()
	return whole, err
}

// leave notes what a run has put in the back end's memory.
func (p *plan) leave(h *value.Resident) {
	if p != &unplanned {
		p.left = append(p.left, h)
	}
}

// releaseLeft frees the first n things that were left, which are those of earlier runs.
func (p *plan) releaseLeft(n int) {
	if n > 0 {
		for _, h := range p.left[:n] {
			h.Release()
		}
		p.left = slices.Delete(p.left, 0, n)
	}
}

// fetch returns an operand's value in the back end's memory, and its holder if that counts readers.
func (r *run) fetch(o *Op, i int, v G.Value, p *plan) (backend.Array, *value.Resident, error) {
	in, id := &o.Operands[i], o.ids[i]
	if h, ok := v.(*value.Resident); ok && h.Backend() == r.env.Backend && in.Input == "" {
		a, err := h.Read(in.Shape)
		return a, h, err
	}
	if h := r.uploads[id]; h != nil {
		if a, err := h.Read(in.Shape); err == nil {
			return a, h, nil
		}
	}
	a, uploaded, err := in.Load(r.env.Backend, v)
	switch {
	case !uploaded:
		return a, nil, err
	case p == &unplanned:
		return a, r.keepUpload(p, id, a, 1), nil
	}
	return a, r.keepUpload(p, id, a, p.operandReaders[i]), nil
}

// keepUpload holds the device copy of a host value for its readers in this run.
func (r *run) keepUpload(p *plan, id int64, a backend.Array, readers int32) *value.Resident {
	h := value.Uploaded(a, r.env.Backend)
	h.Readers.Store(readers)
	if r.uploads == nil {
		r.uploads = map[int64]*value.Resident{}
	}
	r.uploads[id] = h
	p.leave(h)
	return h
}

// deliver gives a result the form that its plan calls for.
func (r *run) deliver(o *Op, out backend.Array, p *plan) (G.Value, error) {
	b := r.env.Backend
	out.Shape = o.Declared
	comesBack := p.foreign || (p.final || p.gradient) && !value.KeepsResults(r.Engine)
	switch {
	case out.Size() == 0:
		return o.Template.Dense(out), nil
	case out.Type == backend.Int:
		return r.stamp(o.Template.View(out)), nil
	case o.Term.Opaque || !p.visible || b.OnDevice() && !comesBack:
		h := o.Template.Resident(out, b)
		h.Opaque, h.Private = o.Term.Opaque, !p.visible
		h.Readers.Store(p.readers)
		p.leave(h)
		return h, nil
	}
	host, err := b.Download(out)
	switch {
	case err != nil:
		return nil, err
	case b.OnDevice() && p.realReaders > 0:
		r.keepUpload(p, p.id, out, p.realReaders)
	case b.OnDevice():
		b.Free(out)
	}
	if p.gradient && !p.foreign { // BindDualValues would copy a view, element by element.
		return r.stamp(o.Template.Value(host)), nil
	}
	return r.stamp(o.Template.View(host)), nil
}
