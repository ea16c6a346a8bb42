package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/shape"
)

// A buffer is scratch memory. It may share its place with those that are not in use while it is.
type buffer struct {
	cells int
	// fixed marks what is the same for every group, and so is computed once.
	fixed       bool
	made        int // counts the instructions that were written before it
	first, last int // are the instructions that first and last use it
	offset      int
	home        *buffer // whose place it has, if any
}

// owner returns the buffer that was given b's place.
func (b *buffer) owner() *buffer {
	for b.home != nil {
		b = b.home
	}
	return b
}

// A view is an array of cells in a buffer.
type view struct {
	*buffer
	at             int
	shape, strides []int
}

func dense(b *buffer, s []int) view { return view{b, 0, s, shape.Strides(s, s)} }

func (v view) size() int { return shape.Size(v.shape) }

func (v view) isDense() bool { return slices.Equal(v.strides, shape.Strides(v.shape, v.shape)) }

func (v view) isUniform() bool { return len(v.strides) == 0 || slices.Max(v.strides) == 0 }

// strided returns a view of v's buffer, with the stride 0 along each axis of length 1, so that equal views look equal.
func (v view) strided(offset int, s, strides []int) view {
	strides = slices.Clone(strides)
	for axis, n := range s {
		if n == 1 {
			strides[axis] = 0
		}
	}
	return view{v.buffer, v.at + offset, s, strides}
}

// broadcast returns v in a shape that it broadcasts to.
func (v view) broadcast(s []int) view {
	return v.strided(0, s, slices.Concat(make([]int, max(0, len(s)-len(v.shape))), v.strides[max(0, len(v.shape)-len(s)):]))
}

// reshaped returns v in another shape of its size, if strides can express that.
func (v view) reshaped(s []int) (view, bool) {
	runs := shape.NewStridedLoop(v.shape, v.strides)
	strides, run, taken := make([]int, len(s)), len(runs.Dims)-1, 1
	for axis, n := range slices.Backward(s) {
		if taken == runs.Dims[run] && run > 0 {
			run, taken = run-1, 1
		}
		if strides[axis], taken = runs.Strides[0][run]*taken, taken*n; runs.Dims[run]%taken != 0 {
			return v, false
		}
	}
	return v.strided(0, s, strides), true
}

// slice returns n places along an axis, from start on.
func (v view) slice(axis, start, n int) view {
	return v.strided(start*v.strides[axis], shape.With(v.shape, axis, n), v.strides)
}

func (v view) permuted(axes []int) view {
	s, strides := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		s[i], strides[i] = v.shape[axis], v.strides[axis]
	}
	return view{v.buffer, v.at, s, strides}
}

func (v view) transposedIf(transpose bool) view {
	if r := len(v.shape); transpose {
		v.shape, v.strides = shape.Join(v.shape[:r-2], v.shape[r-1], v.shape[r-2]), shape.Join(v.strides[:r-2], v.strides[r-1], v.strides[r-2])
	}
	return v
}

// A nest walks several views of one shape together. A kernel takes its longest axes, and Go the rest.
type nest struct {
	dims    []int   // of the kernel's axes, the longest first
	strides [][]int // by view, and then as dims
	starts  [][]int // by call, and then by view
}

func newNest(kernelAxes int, over []int, strides ...[]int) nest {
	loop := shape.NewStridedLoop(over, strides...)
	n := nest{strides: make([][]int, len(strides))}
	for range kernelAxes {
		axis := slices.Index(loop.Dims, slices.Max(loop.Dims))
		n.dims, loop.Dims[axis] = append(n.dims, loop.Dims[axis]), 1
		for i := range strides {
			n.strides[i] = append(n.strides[i], loop.Strides[i][axis])
		}
	}
	for call := range loop.Size() {
		starts := make([]int, len(strides))
		for i := range starts {
			starts[i] = loop.Offset(i, call)
		}
		n.starts = append(n.starts, starts)
	}
	return n
}
