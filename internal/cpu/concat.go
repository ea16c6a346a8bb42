package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/shape"
)

// Concat implements backend.Indexer.
func (*Backend) Concat(xs []backend.Array, axis int) (backend.Array, error) {
	out, err := alloc(xs[0].Type, backend.Joined(xs, axis))
	if err == nil {
		[...]func(out backend.Array, xs []backend.Array, rows int){
			joinRows[float32], joinRows[float64], joinRows[complex64], joinRows[complex128],
		}[out.Type](out, xs, shape.Size(out.Shape[:axis]))
	}
	return out, err
}

// joinRows reads every array as a matrix of the given number of rows, and lays xs side by side in out.
func joinRows[T backend.Number](out backend.Array, xs []backend.Array, rows int) {
	const tile = 2048 // elements that stay in the first cache while each operand adds its share
	dst := backend.Slice[T](out)
	width := len(dst) / rows
	if width > tile {
		joinLongRows(dst, xs, rows)
		return
	}
	step := tile / width
	parallel.For(ceilDiv(rows, step), tile/2, func(lo, hi int) {
		for top := lo * step; top < hi*step; top += step {
			count, left := min(step, rows-top), 0
			for _, x := range xs {
				src := backend.Slice[T](x)
				cols := len(src) / rows
				storeRows(dst[top*width+left:], width, src[top*cols:][:count*cols], cols)
				left += cols
			}
		}
	})
}

// storeRows copies the rows of src to places in dst that are stride apart.
func storeRows[T backend.Number](dst []T, stride int, src []T, cols int) {
	if cols == 1 {
		for i, v := range src {
			dst[i*stride] = v
		}
		return
	}
	for to, from := 0, 0; from < len(src); to, from = to+stride, from+cols {
		copy(dst[to:], src[from:from+cols])
	}
}

// joinLongRows lets threads share a row, of which there may be only one.
func joinLongRows[T backend.Number](dst []T, xs []backend.Array, rows int) {
	width, ends, end := len(dst)/rows, make([]int, len(xs)), 0
	for i, x := range xs {
		end += x.Size() / rows
		ends[i] = end
	}
	const line = 16 // elements, so that threads write cache lines of their own
	parallel.For(ceilDiv(len(dst), line), line/4, func(lo, hi int) {
		for at, stop := lo*line, min(hi*line, len(dst)); at < stop; {
			row, column := at/width, at%width
			i, _ := slices.BinarySearch(ends, column+1)
			src := backend.Slice[T](xs[i])
			last := (row + 1) * (len(src) / rows)
			at += copy(dst[at:stop], src[last-(ends[i]-column):last])
		}
	})
}
