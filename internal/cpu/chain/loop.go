package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// looksEvery is the work, in cells, after which a runner in a loop looks whether it should go on.
const looksEvery = 1 << 14

// loop takes the group through all the steps of a scan.
func (l *lowering[T]) loop(how backend.Looping, in, out []backend.Value) {
	body, operands := how.Body, make([]view, len(in))
	for i, v := range in {
		if v.ID != backend.Unused {
			operands[i] = l.read(v)
		}
	}
	results := make([]view, len(out))
	for i, v := range body.Outputs {
		switch {
		case v.ID == backend.Unused:
		case i >= how.Carries:
			results[i] = l.reserve(append([]int{how.Steps}, l.shapeOf(v)...))
		case body.Inputs[i].ID == backend.Unused:
			results[i] = l.reserve(l.shapeOf(v))
		case v.Summed:
			results[i] = l.startSum(l.dense(operands[i]))
			operands[i] = results[i]
		default:
			results[i] = l.assign(l.variable(l.shapeOf(v)), l.reshape(operands[i], l.shapeOf(v)))
			operands[i] = results[i]
		}
	}
	sequences := body.Inputs[how.Carries:][:how.Sequences]
	for i, v := range sequences {
		if v.ID != backend.Unused {
			operands[how.Carries+i] = l.dense(operands[how.Carries+i])
		}
	}

	head, clock := new(instruction[T]), new(clock)
	l.body = append(l.body, head)
	outside, keys, start, work := l.values, len(l.keys), len(l.body), l.work
	l.values, l.trips = map[int]view{}, l.trips*how.Steps
	for i, v := range body.Inputs {
		if l.values[v.ID] = operands[i]; v.ID != backend.Unused && i >= how.Carries && i < how.Carries+how.Sequences {
			l.values[v.ID] = l.variable(l.shapeOf(v))
			l.moveSlice(l.values[v.ID], operands[i], clock, false)
		}
	}
	for _, link := range body.Links {
		l.link(link)
	}
	l.carryOver(how, results, clock, start)
	stepWork := 1 + (l.work-work)/l.trips
	for _, key := range l.keys[keys:] { // A step's terms do not outlive it.
		delete(l.known, key)
	}
	l.values, l.keys, l.trips = outside, l.keys[:keys], l.trips/how.Steps

	head.repeats, head.repeat = len(l.body)-start, func(r *runner[T], steps []func()) func() {
		t := r.time(clock)
		return func() {
			for taken := range how.Steps {
				if r.spent += stepWork; r.spent >= looksEvery {
					if !r.goesOn() {
						return // The count stands, so the loops around this one end too.
					}
					r.spent = 0
				}
				if *t = taken; how.Backwards {
					*t = how.Steps - 1 - taken
				}
				for _, step := range steps {
					step()
				}
			}
		}
	}
	for i, v := range out {
		if v.Summed && i >= how.Carries {
			results[i] = results[i].permuted([]int{1, 0, 2})
		}
		l.values[v.ID] = results[i]
	}
}

// carryOver ends a step: it keeps the ys, and then sets the carries. The step's instructions begin at start.
func (l *lowering[T]) carryOver(how backend.Looping, results []view, clock *clock, start int) {
	next, carries := make([]view, how.Carries), results[:how.Carries]
	for i, v := range how.Body.Outputs {
		if v.ID == backend.Unused {
			continue
		}
		switch x := l.read(v); {
		case i >= how.Carries:
			l.moveSlice(l.dense(x), results[i], clock, true)
		case slices.ContainsFunc(carries, func(c view) bool { return c.buffer == x.buffer }): // That carry is about to change.
			next[i] = l.copyOf(x, x)
		default:
			next[i] = x
		}
	}
	for i, x := range next {
		switch {
		case x.buffer == nil:
		case l.fitsInPlace(carries[i], x, start):
			x.home = carries[i].buffer
			l.emit(0, 0, nil, carries[i], x)
		default:
			l.move(carries[i], x)
		}
	}
}

// fitsInPlace reports whether a step can compute x where its carry lies: x is the whole result of one of the step's
// sums, differences or products, after which nothing reads the carry.
func (l *lowering[T]) fitsInPlace(carry, x view, start int) bool {
	uses := func(b *buffer) func(*instruction[T]) bool {
		return func(in *instruction[T]) bool { return slices.Contains(in.uses, b) }
	}
	if x.fixed || x.made < start || x.home != nil || !x.isDense() || x.size() != x.cells || x.size() != carry.size() {
		return false
	}
	first := x.made + slices.IndexFunc(l.body[x.made:], uses(x.buffer))
	t := l.body[first].term
	return t != nil && slices.Contains([]backend.Fn{backend.Add, backend.Sub, backend.Mul}, t.fn) && !slices.ContainsFunc(l.body[first+1:], uses(carry.buffer))
}

// startSum returns a sum over the members that equals x: the first member's part is x, and every other part is 0.
func (l *lowering[T]) startSum(x view) view {
	sum := l.variable([]int{l.blocks, x.size()})
	l.emit(1, sum.size(), func(r *runner[T]) func() {
		to, from := r.elements(sum), r.elements(x)
		return func() {
			clear(to)
			for i := 0; i < len(from) && r.first == 0; i += r.width {
				to[i] = from[i]
			}
		}
	}, sum, x)
	return sum
}

// A clock names the time of one loop by its address, which the byte makes unique.
type clock struct{ _ byte }

// reserve returns a variable that a loop is about to write, and that must keep its place from step to step.
func (l *lowering[T]) reserve(s []int) view {
	v := l.variable(s)
	l.emit(0, 0, nil, v)
	return v
}

// moveSlice copies the slice of a dense sequence at the clock's time to a dense view, or with store, from it.
func (l *lowering[T]) moveSlice(slice, sequence view, clock *clock, store bool) {
	views := []view{slice, sequence}
	if store {
		slices.Reverse(views)
	}
	l.emit(1, slice.size(), func(r *runner[T]) func() {
		one, all, t := r.elements(slice), r.elements(sequence), r.time(clock)
		if store {
			return func() { copy(all[*t*len(one):], one) }
		}
		return func() { copy(one, all[*t*len(one):]) }
	}, views...)
}
