package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A view is a step's result that lies in its operand's memory, so that the step copies nothing.
type view struct{ offset, bytes int }

func (v view) of(whole []byte) []byte { return slices.Clip(whole[v.offset:][:v.bytes]) }

// findViews returns the views by their slots, and the steps with each slot kept until its views are dead too.
//
// The caller may write to an output and keep it, so none is a view. A view holds on to no more than
// twice its own size, unless that is small or would be alive anyway.
func (x *Instance) findViews() (map[int]view, []step) {
	if x.env.Backend.OnDevice() {
		return nil, x.steps
	}
	never := len(x.steps)
	death := slices.Repeat([]int{never}, len(x.slots)) // holds the step after which each slot is dead
	for i, s := range x.steps {
		for _, dead := range s.dead {
			death[dead] = i
		}
	}
	views, owners := map[int]view{}, map[int]int{}
	for _, s := range x.steps {
		slicer, ok := s.primitive.(formula.Slicer)
		if !ok {
			continue
		}
		part, whole := s.results[0], s.operands[0]
		owner, shared := owners[whole]
		if !shared {
			owner = whole
		}
		first, contiguous := slicer.Contiguous()
		bytes := x.slots[part].Bytes()
		if !contiguous || bytes == 0 || death[part] == never || x.small(part) != x.small(whole) {
			continue
		}
		if x.small(owner) || death[owner] >= death[part] || 2*bytes >= x.slots[owner].Bytes() {
			views[part], owners[part] = view{first * x.slots[part].Type.Size(), bytes}, owner
			death[owner] = max(death[owner], death[part])
		}
	}
	steps := slices.Clone(x.steps)
	for i := range steps {
		steps[i].dead = nil
	}
	for s, i := range death {
		if i != never {
			steps[i].dead = append(steps[i].dead, s)
		}
	}
	return views, steps
}

// prepare is the Prepare of a step whose result is the view, and has no place.
func (v view) prepare(out, in []*backend.Array) backend.Kernel {
	return func() error {
		out[0].Host = v.of(in[0].Host)
		return nil
	}
}
