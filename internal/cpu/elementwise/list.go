package elementwise

import (
	"slices"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Call sets Dst to Fn of Args, or under Load copies the first. Its slices are as a [Func]'s, but Dst is whole vectors, and all are on the heap.
// Under Sub too, Dst may be one of Args.
type Call[T backend.Number] struct {
	Fn backend.Fn
	// Product makes the second operand of Add or Sub the product of the last two Args.
	Product bool
	Dst     []T
	Args    [3][]T
}

// A call is a Call as the list kernel reads it.
type call struct {
	kind, bytes int
	dst         unsafe.Pointer
	args        [3]unsafe.Pointer
}

// Bind returns functions that make the calls, if they run in order. The table must be one of a set with vectors.
// A run of cheap calls is one kernel, because on a few vectors a call from Go takes several times as long as its arithmetic.
func (t *Table[T]) Bind(calls []Call[T]) (steps []func()) {
	var list []call
	flush := func() {
		if len(list) > 0 {
			first, run := &append(list, call{})[0], t.list
			steps, list = append(steps, func() { run(first) }), nil
		}
	}
	for _, c := range calls {
		if kind := slices.Index(t.listed, c.Fn); kind >= 0 {
			if c.Product {
				kind = len(t.listed) + slices.Index([]backend.Fn{backend.Add, backend.Sub}, c.Fn)
			}
			at := func(x []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x)) }
			list = append(list, call{kind, len(c.Dst) * int(unsafe.Sizeof(c.Dst[0])), at(c.Dst), [...]unsafe.Pointer{at(c.Args[0]), at(c.Args[1]), at(c.Args[2])}})
			continue
		}
		flush()
		fn := t.Fn[c.Fn]
		steps = append(steps, func() { fn(c.Dst, c.Args[0], c.Args[1], c.Args[2]) })
	}
	flush()
	return steps
}
