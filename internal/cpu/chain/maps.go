package chain

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// stripCells is the most copies that are kept of a number. A function of more cells than that takes them in strips.
const stripCells = 64

// evaluate returns the terms of p, before any sum.
func (l *lowering[T]) evaluate(p *backend.Program, in []view, over []int) view {
	values := make([]view, len(p.Steps))
	for i, s := range p.Steps {
		switch s.Fn {
		case backend.Load:
			values[i] = in[s.Args[0]].broadcast(over)
		case backend.Const:
			values[i] = l.constant(s.Value).broadcast(over)
		default:
			args := make([]view, s.Fn.Arity())
			for j := range args {
				args[j] = values[s.Args[j]]
			}
			values[i] = l.apply(s.Fn, args...)
		}
	}
	return values[len(values)-1]
}

func (l *lowering[T]) constant(value float64) view {
	return l.once(func() view {
		host := backend.FromSlice([]T{T(value)}, nil).Host
		return l.shared(nil, func(*runner[T]) []byte { return host })
	}, "constant %x", math.Float64bits(value))
}

// apply returns f of views of one shape.
func (l *lowering[T]) apply(f backend.Fn, args ...view) view {
	return l.once(func() view {
		s, n := args[0].shape, args[0].size()
		for i, x := range args {
			if x.isUniform() {
				x = x.strided(0, []int{min(n, stripCells)}, []int{0})
			}
			args[i] = l.dense(x)
		}
		result := l.fresh(s, args...)
		l.call(f, result, args...)
		return result
	}, "%v %v", f, args)
}

// reduce sums terms, or takes their maximum, down to the shape of a result. Over and inner are theirs in the whole batch.
// A sum over that is left to store, and the blocks are then the first axis of what is returned.
func (l *lowering[T]) reduce(terms view, over []int, inner int, out backend.Value, greatest bool) view {
	to := shape.Pad(l.narrow(out.Shape, out.Inner), len(terms.shape))
	to = to[len(to)-len(terms.shape):]
	var folded, kept []int
	blockAxis := -1
	if out.Summed {
		_, blockAxis, _ = l.batchAxes(over, inner)
		kept = []int{blockAxis}
	}
	for axis, n := range terms.shape {
		switch {
		case axis == blockAxis:
		case n != to[axis]:
			folded = append(folded, axis)
		default:
			kept = append(kept, axis)
		}
	}
	terms = terms.permuted(slices.Concat(folded, kept))
	if len(folded) == 0 {
		return terms
	}
	f := backend.Add
	if greatest {
		f = backend.Maximum
	}
	s := terms.shape[len(folded):]
	return l.reshape(l.fold(f, l.dense(terms), shape.Size(terms.shape[:len(folded)])), s)
}

// fold applies f to the rows of a dense x in pairs, again and again, so that the error of a sum grows as the logarithm of their number.
func (l *lowering[T]) fold(f backend.Fn, x view, rows int) view {
	n := x.size() / rows
	part := func(x view, first, rows int) view { return x.strided(first*n, []int{rows * n}, []int{1}) }
	for ; rows > 1; rows /= 2 {
		half := l.fresh([]int{rows / 2 * n}, x)
		l.call(f, half, part(x, 0, rows/2), part(x, rows/2, rows/2))
		if rows%2 == 1 {
			l.call(f, part(half, 0, 1), part(half, 0, 1), part(x, rows-1, 1))
		}
		x = half
	}
	return x
}
