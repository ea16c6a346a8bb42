package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// fixedBytes is the size up to which an array has a fixed place on the CPU. Copying that
// much costs less than a back end takes to choose its algorithm and find memory.
const fixedBytes = 4096

// bind makes each step's function. A primitive whose arrays are all small is offered their fixed
// places, so that it can resolve its shapes, strides and algorithm once.
func (x *Instance) bind() {
	var binder backend.Binder
	if b, ok := x.backend.(backend.Binding); ok {
		binder = b.NewBinder()
	}
	places := places{}
	fix := func(s int) {
		if s != none && x.small(s) {
			x.arrays[s], x.fixed[s] = x.slots[s].array(), true
			x.arrays[s].Host = places.get(x.slots[s].bytes())
		}
	}
	for _, s := range x.inputs {
		fix(s)
	}
	x.calls = make([]func() error, len(x.steps))
	for i := range x.steps {
		s := &x.steps[i]
		for _, result := range s.results {
			fix(result)
		}
		if x.calls[i] = x.bound(binder, s); x.calls[i] == nil {
			x.calls[i] = x.call(s)
		}
		for _, dead := range s.dead {
			if x.fixed[dead] {
				places.put(x.arrays[dead].Host)
			}
		}
	}
	x.loose = slices.DeleteFunc(slices.Clone(x.outputs), func(s int) bool { return x.fixed[s] })
}

func (x *Instance) small(s int) bool {
	slot := x.slots[s]
	return !x.backend.OnDevice() && !slot.opaque && slot.bytes() > 0 && slot.bytes() <= fixedBytes
}

// bound returns a step's function on fixed places, or nil if it has none.
func (x *Instance) bound(b backend.Binder, s *step) func() error {
	loose := func(s int) bool { return s != none && !x.fixed[s] && (!x.slots[s].constant || !x.small(s)) }
	if b == nil || s.primitive.Bind == nil || s.tuple || slices.ContainsFunc(s.operands, loose) {
		return nil
	}
	result := s.results[0]
	if loose(result) && !x.slots[result].opaque {
		return nil
	}
	out := x.slots[result].array()
	out.Host = x.arrays[result].Host
	call := s.primitive.Bind(b, x.operands(s, make([]backend.Array, len(s.operands))), &out)
	if call != nil {
		x.arrays[result], x.fixed[result] = out, true
	}
	return call
}

// places holds idle memory by its size. Reusing it keeps a loop's body in the first cache.
type places map[int][][]byte

func (p places) get(bytes int) []byte {
	idle := p[bytes]
	if len(idle) == 0 {
		return slices.Clip(pool.Get[byte](bytes))
	}
	p[bytes] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (p places) put(place []byte) {
	if place != nil {
		p[len(place)] = append(p[len(place)], place)
	}
}
