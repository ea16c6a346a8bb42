package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// placedBytes is the size up to which an array on the CPU has a place of its own for good, so that
// a kernel can resolve its addresses once. Copying that much costs less than finding memory does.
const placedBytes = 4096

func (x *Instance) small(s int) bool {
	_, ok := x.env.Backend.(backend.Specializer)
	slot := x.slots[s]
	return ok && !slot.opaque && slot.Bytes() > 0 && slot.Bytes() <= placedBytes
}

// prepareSteps gives the small arrays their places, and makes each step's kernel.
func (x *Instance) prepareSteps() {
	idle := map[int][][]byte{} // Reusing places, by their size, keeps a loop's body in the first cache.
	place := func(s int) {
		if s == none || !x.small(s) {
			return
		}
		bytes := x.slots[s].Bytes()
		if len(idle[bytes]) == 0 {
			idle[bytes] = append(idle[bytes], slices.Clip(x.allocate(bytes)))
		}
		last := len(idle[bytes]) - 1
		x.arrays[s].Host, x.placed[s], idle[bytes] = idle[bytes][last], true, idle[bytes][:last]
	}
	for _, s := range x.inputs {
		place(s)
	}
	views, steps := x.findViews()
	x.kernels = make([]backend.Kernel, 0, len(steps))
	for _, s := range steps {
		first := s.results[0]
		switch v, isView := views[first]; {
		case isView && x.small(first):
			x.arrays[first].Host, x.placed[first], x.borrowed[first] = v.of(x.arrays[s.operands[0]].Host), true, true
		case isView:
			x.borrowed[first], x.kernels = true, append(x.kernels, x.link(s, v.prepare))
		default:
			for _, result := range s.results {
				place(result)
			}
			x.kernels = append(x.kernels, x.prepare(s))
		}
		for _, dead := range s.dead {
			if host := x.arrays[dead].Host; host != nil && !x.borrowed[dead] {
				idle[len(host)] = append(idle[len(host)], host)
			}
		}
	}
	x.unplaced = slices.DeleteFunc(slices.Clone(x.outputs), func(s int) bool { return x.placed[s] })
}

func (x *Instance) allocate(bytes int) []byte {
	return x.env.Backend.(backend.Specializer).Allocate(bytes)
}

// A link ties a kernel's array to a slot whose memory changes from run to run.
type link struct {
	array *backend.Array
	slot  int
}

// prepare returns a step's kernel.
func (x *Instance) prepare(s step) backend.Kernel {
	return x.link(s, func(out, in []*backend.Array) backend.Kernel { return s.term.Prepare(s.primitive, &x.env, out, in) })
}

// link prepares a kernel on a step's arrays. If any of them has no place, the kernel is wrapped in what moves them.
func (x *Instance) link(s step, prepare func(out, in []*backend.Array) backend.Kernel) backend.Kernel {
	var loads, stores []link
	out, in := make([]*backend.Array, len(s.results)), make([]*backend.Array, len(s.operands))
	for i, slot := range s.operands {
		if slot == none {
			continue
		}
		in[i] = new(formula.SpecOf(s.term.Operands()[i]).Array())
		if a := x.arrays[slot]; x.placed[slot] || x.slots[slot].constant && x.small(slot) {
			in[i].Host, in[i].Handle = a.Host, a.Handle
		} else {
			loads = append(loads, link{in[i], slot})
		}
	}
	for i, slot := range s.results {
		if slot != none {
			out[i] = new(x.arrays[slot])
		}
	}
	kernel := prepare(out, in)
	for i, slot := range s.results {
		switch {
		case slot == none:
		case backend.Placed(out[i]): // A kernel may have given a small factorization its place.
			x.arrays[slot], x.placed[slot] = *out[i], true
		default:
			stores = append(stores, link{out[i], slot})
		}
	}
	if loads == nil && stores == nil {
		return kernel
	}
	return func() error {
		if err := x.env.Err(); err != nil {
			return err
		}
		for _, l := range loads {
			l.array.Host, l.array.Handle = x.arrays[l.slot].Host, x.arrays[l.slot].Handle
		}
		err := kernel()
		for _, l := range loads {
			l.array.Host, l.array.Handle = nil, nil
		}
		for _, l := range stores {
			x.arrays[l.slot] = *l.array
			l.array.Host, l.array.Handle = nil, nil
		}
		for _, dead := range s.dead {
			x.free(dead)
		}
		return err
	}
}

// free gives a slot's memory back, unless it is the slot's for good.
func (x *Instance) free(s int) {
	if x.placed[s] {
		return
	}
	if !x.borrowed[s] {
		backend.Free(x.env.Backend, x.arrays[s])
	}
	x.drop(s)
}

func (x *Instance) drop(s int) { x.arrays[s].Host, x.arrays[s].Handle = nil, nil }

// release frees what a run has computed, and perhaps the constants too.
func (x *Instance) release(constants bool) {
	x.Forget()
	for s := range x.arrays {
		if constants || !x.slots[s].constant {
			x.free(s)
		}
	}
}
