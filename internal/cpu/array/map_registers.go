package array

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// registers holds one strip of each step of a program, for one thread.
// One more strip serves loadRepeated, and the spares follow.
type registers[T backend.Number] struct {
	*mapper[T]
	memory  []T
	values  [backend.MaxSteps][]T
	uniform [backend.MaxSteps]bool // the same at every step of the loop, so filled once
	// dense is, for each operand, how many steps of the innermost axes it lies along in order.
	dense [backend.MaxOperands]int
	// fetches is, for each step, the one whose next strip it brings into the cache while it computes.
	fetches [backend.MaxSteps]uint8
	pair    [2]T
}

func (m *mapper[T]) newRegisters() *registers[T] {
	r := &registers[T]{mapper: m, memory: pool.Get[T]((len(m.steps) + 1 + m.spares) * m.strip)}
	for i := range m.operands {
		r.dense[i] = 1
		for axis := len(m.loop.Dims) - 1; axis >= 0 && m.loop.Strides[i][axis] == r.dense[i]; axis-- {
			r.dense[i] *= m.loop.Dims[axis]
		}
	}
	for i, s := range m.steps {
		switch {
		case s.Fn == backend.Const:
			spread(r.own(i), m.fns.FromFloat(s.Value))
		case s.Fn == backend.Load && slices.Max(m.loop.Strides[s.Args[0]]) == 0:
			spread(r.own(i), m.operands[s.Args[0]][0])
		default:
			continue
		}
		r.values[i], r.uniform[i] = r.own(i), true
	}
	r.shareFetches()
	return r
}

// shareFetches hands out the operands that are read in order, and the result, to the steps that
// have the most time to fetch them. Otherwise memory would rest while those steps compute.
func (r *registers[T]) shareFetches() {
	wanted := make([]int, 0, backend.MaxSteps+1)
	for i, s := range r.steps {
		r.fetches[i] = uint8(i)
		if s.Fn == backend.Load && r.dense[s.Args[0]] > r.strip {
			wanted = append(wanted, i)
		}
	}
	wanted = append(wanted, len(r.steps)-1)
	for _, costly := range [...]bool{true, false} {
		for i, s := range slices.Backward(r.steps) {
			if arity := s.Fn.Arity(); len(wanted) > 0 && arity > 0 && arity < 3 && s.Fn.Costly() == costly {
				r.fetches[i], wanted = uint8(wanted[0]), wanted[1:]
			}
		}
	}
}

func (r *registers[T]) own(step int) []T { return r.memory[step*r.strip:][:r.strip] }

// eval returns the program's value at n steps of the loop from start on.
// It is valid until the next call, and may be an operand's own memory.
func (r *registers[T]) eval(start, n int) []T {
	return r.run(r.own(len(r.steps) - 1)[:n], start)
}

// evalInto is eval with a place for the result.
func (r *registers[T]) evalInto(dst []T, start int) {
	if values := r.run(dst, start); &values[0] != &dst[0] {
		copy(dst, values)
	}
}

// run offers last to the last step as the place for its result.
func (r *registers[T]) run(last []T, start int) []T {
	if !r.uniform[len(r.steps)-1] {
		r.values[len(r.steps)-1] = last
	}
	for i, s := range r.steps {
		dst := r.own(i)[:len(last)]
		if i == len(r.steps)-1 {
			dst = last
		}
		switch {
		case r.uniform[i]:
		case s.Fn == backend.Load:
			r.values[i] = r.load(dst, s.Args[0], start)
		default:
			r.values[i] = dst
			z := r.values[s.Args[2]]
			if s.Fn.Arity() < 3 {
				z = r.values[r.fetches[i]]
				z = z[len(z):cap(z)]
			}
			r.fns.Fn[s.Fn](dst, r.values[s.Args[0]], r.values[s.Args[1]], z)
		}
	}
	return r.values[len(r.steps)-1][:len(last)]
}

// load returns an operand's elements where they lie, if they are in order there, or else in spare.
func (r *registers[T]) load(spare []T, operand, start int) []T {
	switch dense := r.dense[operand]; {
	case start%dense+len(spare) <= dense:
		return r.operands[operand][r.loop.Offset(operand, start):][:len(spare)]
	case r.loop.Strides[operand][len(r.loop.Dims)-1] == 0:
		r.loadRepeated(spare, operand, start)
	default:
		loadSteps(spare, r.operands[operand], r.loop, operand, start)
	}
	return spare
}

// loadRepeated loads an operand that stands still along the innermost axis, and moves along some other.
func (r *registers[T]) loadRepeated(dst []T, operand, start int) {
	inner := len(r.loop.Dims) - 1
	length, outer := r.loop.Dims[inner], shape.Loop{Dims: r.loop.Dims[:inner], Strides: r.loop.Strides}
	head := min(len(dst), length-start%length)
	whole, tail := (len(dst)-head)/length, (len(dst)-head)%length
	values := r.own(len(r.steps))[:1+whole+min(tail, 1)]
	loadSteps(values, r.operands[operand], outer, operand, start/length)
	r.fns.Repeat(dst[:head], values[:1])
	if whole > 0 {
		r.fns.Repeat(dst[head:len(dst)-tail], values[1:1+whole])
	}
	if tail > 0 {
		r.fns.Repeat(dst[len(dst)-tail:], values[1+whole:])
	}
}
