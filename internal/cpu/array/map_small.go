package array

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// fewElements is the length up to which a Go loop beats a vector kernel. The kernel's masked
// store also stalls the next load of its result.
const fewElements = 8

// A constant is a number repeated.
type constant struct {
	bits uint64
	n    int
}

// A smallStep is a step of a program with its registers.
type smallStep[T backend.Number] struct {
	inline       backend.Fn // is NumFns unless run has a loop for it
	fn           elementwise.Func[T]
	dst, x, y, z []T
	list         []int32 // of a load
}

func (b *small[T]) Map(out backend.Array, p *backend.Program, operands ...backend.Array) func() error {
	n, result := shape.Size(p.Over), backend.Slice[T](out)
	if n*out.Type.Size() > stripBytes {
		return nil
	}
	// The summed axes go last, so that each element of the result is the sum of a run.
	var order []int
	for _, summed := range []bool{false, true} {
		for axis, length := range shape.Pad(p.Shape, len(p.Over)) {
			if summed == (length != p.Over[axis]) {
				order = append(order, axis)
			}
		}
	}
	width := scalar.RoundUp(n, b.kernels.Lanes)
	memory, registers := b.scratch.Take(width*len(p.Steps)), make([][]T, len(p.Steps))
	steps := make([]smallStep[T], 0, len(p.Steps))
	for i, s := range p.Steps {
		last := i == len(p.Steps)-1 && n == len(result)
		step := smallStep[T]{inline: backend.Load, dst: memory[i*width:][:n]}
		if last {
			step.dst = result
		}
		switch s.Fn {
		case backend.Const:
			step.x = b.constant(s.Value, n)
		case backend.Load:
			step.x, step.list = b.load(operands[s.Args[0]], p.Over, order)
		default:
			step.inline, step.fn = inlined(s.Fn, n), b.fns.Fn[s.Fn]
			step.x, step.y, step.z = registers[s.Args[0]], registers[s.Args[1]], registers[s.Args[2]]
		}
		if registers[i] = step.dst; step.fn == nil && step.list == nil && !last {
			registers[i] = step.x // It is read where it is.
		} else {
			steps = append(steps, step)
		}
	}
	if n == len(result) {
		return func() error { runSteps(steps); return nil }
	}
	terms, fold := registers[len(registers)-1], b.fns.Sum
	if p.Greatest {
		fold = b.fns.Greatest
	} else if n <= fewElements {
		fold = sumFew[T]
	}
	return func() error {
		runSteps(steps)
		fold(result, terms)
		return nil
	}
}

func (b *small[T]) constant(value float64, n int) []T {
	key := constant{math.Float64bits(value), n}
	if b.constants == nil {
		b.constants = map[constant][]T{}
	}
	if b.constants[key] == nil {
		b.constants[key] = slices.Repeat([]T{b.fns.FromFloat(value)}, n)
	}
	return b.constants[key]
}

// load returns x's elements, and where each step of the loop finds its own, or nil if that is in order.
func (b *small[T]) load(x backend.Array, over, order []int) (elements []T, list []int32) {
	var v backend.View
	strides := shape.Strides(x.Shape, over)
	for _, axis := range order {
		v.Shape, v.Strides = append(v.Shape, over[axis]), append(v.Strides, strides[axis])
	}
	if list = positions(v); inSequence(list) {
		list = nil
	}
	return backend.Slice[T](x), list
}

func inlined(f backend.Fn, n int) backend.Fn {
	if n <= fewElements && slices.Contains([]backend.Fn{backend.Neg, backend.Add, backend.Sub, backend.Mul, backend.Chain}, f) {
		return f
	}
	return backend.NumFns
}

func runSteps[T backend.Number](steps []smallStep[T]) {
	for i := range steps {
		s := &steps[i]
		dst, x, y := s.dst, s.x, s.y
		switch s.inline {
		case backend.Load:
			if s.list == nil {
				copy(dst, x)
			} else {
				pick(dst, x, s.list)
			}
		case backend.Neg:
			for j := range dst {
				dst[j] = -x[j]
			}
		case backend.Add:
			for j := range dst {
				dst[j] = x[j] + y[j]
			}
		case backend.Sub:
			for j := range dst {
				dst[j] = x[j] - y[j]
			}
		case backend.Mul:
			for j := range dst {
				dst[j] = x[j] * y[j]
			}
		case backend.Chain:
			for j := range dst {
				if dst[j] = 0; x[j] != 0 {
					dst[j] = x[j] * y[j]
				}
			}
		default:
			s.fn(dst, x, y, s.z)
		}
	}
}

func sumFew[T backend.Number](dst, x []T) {
	for i, run := 0, len(x)/len(dst); i < len(dst); i++ {
		sum := x[i*run]
		for _, term := range x[i*run+1:][:run-1] {
			sum += term
		}
		dst[i] = sum
	}
}
