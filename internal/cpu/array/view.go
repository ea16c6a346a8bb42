package array

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/shape"
)

// Gather implements backend.Structure.
func (b *Routines) Gather(x backend.Array, v backend.View) (backend.Array, error) {
	out, err := host.Alloc(x.Type, v.Shape)
	if err != nil {
		return out, err
	}
	if loop := shape.NewStridedLoop(v.Shape, v.Strides); len(loop.Dims) == 2 && loop.Strides[0][1] == 1 && loop.Dims[0] >= 16 {
		// It is a slice of many rows.
		size := x.Type.Size()
		width, step := loop.Dims[1]*size, loop.Strides[0][0]*size
		parallel.For(loop.Dims[0], 1+width/bytesPerNanosecond, func(lo, hi int) {
			kernel.CopyRows(b.set, hi-lo, width, out.Host[lo*width:], width, x.Host[v.Offset*size+lo*step:], step, nil)
		})
	} else {
		b.byType[x.Type].gatherView(out, x, v)
	}
	return out, nil
}

func (engine[T]) gatherView(out, x backend.Array, v backend.View) {
	dst, src := backend.Slice[T](out), backend.Slice[T](x)[v.Offset:]
	loop := shape.NewStridedLoop(v.Shape, v.Strides)
	last, strides := len(loop.Dims)-1, loop.Strides[0]
	const tile = 16
	if last == 0 || strides[last] <= strides[last-1] || loop.Dims[last] <= tile {
		parallel.For(len(dst), 1, func(lo, hi int) { loadSteps(dst[lo:hi], src, loop, 0, lo) })
		return
	}
	// A transpose goes by bands of rows, so that each cache line is fetched once.
	rows, cols := loop.Dims[last-1], loop.Dims[last]
	bands := (rows + tile - 1) / tile
	parallel.For(len(dst)/(rows*cols)*bands, tile*cols, func(lo, hi int) {
		for band := lo; band < hi; band++ {
			top := band % bands * tile
			first := (band/bands*rows + top) * cols
			to, from := dst[first:], src[loop.Offset(0, first):]
			for left := 0; left < cols; left += tile {
				for i := range min(tile, rows-top) {
					loadStrided(to[i*cols+left:][:min(tile, cols-left)], from[i*strides[last-1]+left*strides[last]:], strides[last])
				}
			}
		}
	})
}

// eachRun cuts the steps [start, start+n) of a loop at the ends of its innermost axis.
// It gives each piece's place among those steps, and the operand's offset there.
func eachRun(loop shape.Loop, operand, start, n int, visit func(lo, hi, offset int)) {
	var index [shape.MaxRank + 1]int
	strides, last := loop.Strides[operand], len(loop.Dims)-1
	offset := 0
	for axis := last; axis >= 0; axis-- {
		start, index[axis] = start/loop.Dims[axis], start%loop.Dims[axis]
		offset += index[axis] * strides[axis]
	}
	for lo := 0; lo < n; {
		hi := min(n, lo+loop.Dims[last]-index[last])
		visit(lo, hi, offset)
		lo = hi
		offset -= index[last] * strides[last]
		index[last] = 0
		for axis := last - 1; axis >= 0; axis-- {
			index[axis]++
			offset += strides[axis]
			if index[axis] < loop.Dims[axis] {
				break
			}
			offset -= index[axis] * strides[axis]
			index[axis] = 0
		}
	}
}

// loadSteps fills dst with an operand's elements at the steps of a loop from start on.
func loadSteps[T backend.Number](dst, src []T, loop shape.Loop, operand, start int) {
	if outer, size := smallPattern(loop.Dims, len(dst)); outer > 0 {
		head := (size - start%size) % size
		end := head + (len(dst)-head)/size*size
		loadPatterns(dst[head:end], src, loop, operand, (start+head)/size, outer)
		loadRuns(dst[:head], src, loop, operand, start)
		dst, start = dst[end:], start+end
	}
	loadRuns(dst, src, loop, operand, start)
}

func loadRuns[T backend.Number](dst, src []T, loop shape.Loop, operand, start int) {
	stride := loop.Strides[operand][len(loop.Dims)-1]
	eachRun(loop, operand, start, len(dst), func(lo, hi, offset int) { loadStrided(dst[lo:hi], src[offset:], stride) })
}

const (
	shortRun     = 16  // is the longest that costs more to find than to copy
	patternSteps = 256 // in a table of offsets, at most
)

// smallPattern finds the innermost axes that n steps cross often enough to repay a table of their offsets,
// as with a batch of small matrices. It returns the number of other axes, or 0, and the table's size.
func smallPattern(dims []int, n int) (outer, size int) {
	outer, size = len(dims)-1, dims[len(dims)-1]
	if size > shortRun || 4*size > n {
		return 0, 0
	}
	for outer > 1 && size*dims[outer-1] <= min(patternSteps, n/4) {
		outer, size = outer-1, size*dims[outer-1]
	}
	return outer, size
}

// loadPatterns fills dst from whole steps of a loop's outer axes, starting at the given one.
func loadPatterns[T backend.Number](dst, src []T, loop shape.Loop, operand, start, outer int) {
	var table [patternSteps]int
	offsets, strides := table[:1], loop.Strides[operand]
	for axis := len(loop.Dims) - 1; axis >= outer; axis-- {
		for i := range (loop.Dims[axis] - 1) * len(offsets) {
			offsets = append(offsets, offsets[i]+strides[axis])
		}
	}
	size := len(offsets)
	eachRun(shape.Loop{Dims: loop.Dims[:outer], Strides: loop.Strides}, operand, start, len(dst)/size, func(lo, hi, offset int) {
		pickEach(dst[lo*size:hi*size], src[offset:], offsets, strides[outer-1])
	})
}

// pickEach fills dst with the elements of src at the offsets, then at those a stride further on, and so on.
func pickEach[T backend.Number](dst, src []T, offsets []int, stride int) {
	for first := 0; len(dst) > 0; first, dst = first+stride, dst[len(offsets):] {
		to := dst[:len(offsets)]
		for i, offset := range offsets {
			to[i] = src[first+offset]
		}
	}
}

func loadStrided[T backend.Number](dst, src []T, stride int) {
	switch stride {
	case 0:
		spread(dst, src[0])
	case 1:
		copy(dst, src)
	default:
		for i := range dst {
			dst[i] = src[i*stride]
		}
	}
}

// spread sets every element of dst to x, at the speed of copy.
func spread[T backend.Number](dst []T, x T) {
	n := min(len(dst), 16)
	for i := range dst[:n] {
		dst[i] = x
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

// Scatter implements backend.Structure.
func (b *Routines) Scatter(base, x backend.Array, v backend.View) (backend.Array, error) {
	out, err := host.Alloc(base.Type, base.Shape)
	if err != nil {
		return out, err
	}
	parallel.For(len(out.Host)/16+1, 1, func(lo, hi int) {
		part := out.Host[lo*16 : min(hi*16, len(out.Host))]
		if base.Host == nil {
			clear(part)
		} else {
			copy(part, base.Host[lo*16:])
		}
	})
	b.byType[x.Type].addToView(out, x, v)
	return out, nil
}

func (engine[T]) addToView(out, x backend.Array, v backend.View) {
	dst, src := backend.Slice[T](out)[v.Offset:], backend.Slice[T](x)
	loop := shape.NewStridedLoop(v.Shape, v.Strides)
	stride := loop.Strides[0][len(loop.Dims)-1]
	parallel.For(len(src), 2, func(start, end int) {
		eachRun(loop, 0, start, end-start, func(lo, hi, offset int) {
			for i, term := range src[start+lo : start+hi] {
				dst[offset+i*stride] += term
			}
		})
	})
}

// Band implements backend.Structure.
func (*Routines) Band(x backend.Array, lo, hi int) (backend.Array, error) {
	out, err := host.Alloc(x.Type, x.Shape)
	if err != nil {
		return out, err
	}
	_, rows, cols := shape.Split(x.Shape)
	size := x.Type.Size()
	parallel.For(x.Size()/cols, 4+cols/2, func(first, end int) {
		for row := first; row < end; row++ {
			i := row % rows
			left := min(max(i+lo, 0), cols) * size
			right := max(min(i+hi+1, cols)*size, left)
			dst := out.Host[row*cols*size:][:cols*size]
			clear(dst[:left])
			copy(dst[left:right], x.Host[row*cols*size+left:])
			clear(dst[right:])
		}
	})
	return out, nil
}

// Convert implements backend.Structure. A complex array is a real one with a last axis of two.
func (b *Routines) Convert(x backend.Array, to backend.Type) (out backend.Array, err error) {
	n := x.Size()
	realParts := backend.View{Shape: []int{n}, Strides: []int{2}}
	if to.IsComplex() {
		out, err = b.Scatter(backend.Array{Type: x.Type, Shape: []int{n, 2}}, x, realParts)
	} else {
		out, err = b.Gather(backend.Array{Type: to, Shape: []int{n, 2}, Host: x.Host}, realParts)
	}
	out.Type, out.Shape = to, x.Shape
	return out, err
}
