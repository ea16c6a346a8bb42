package array

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// bytesPerNanosecond is roughly the speed of a copy.
const bytesPerNanosecond = 16

// Concat implements backend.Indexer. It reads every array as a matrix of bytes, and lays them side by side.
func (b *Routines) Concat(xs []backend.Array, axis int) (backend.Array, error) {
	out, err := host.Alloc(xs[0].Type, backend.Joined(xs, axis))
	if err != nil {
		return out, err
	}
	const tile = 16 << 10 // bytes that stay in the first cache while each operand adds its share
	rows := shape.Size(out.Shape[:axis])
	width := len(out.Host) / rows
	if width > tile {
		joinLongRows(out.Host, xs, rows)
		return out, nil
	}
	step := tile / width
	parallel.For(scalar.CeilDiv(rows, step), tile/bytesPerNanosecond, func(lo, hi int) {
		for top := lo * step; top < hi*step; top += step {
			dst := out.Host[top*width:]
			for _, x := range xs {
				part := rowBytes(x, rows)
				kernel.CopyRows(b.set, min(step, rows-top), part, dst, width, x.Host[top*part:], part, nil)
				dst = dst[part:]
			}
		}
	})
	return out, nil
}

func rowBytes(x backend.Array, rows int) int { return x.Size() / rows * x.Type.Size() }

// joinLongRows lets threads share a row, of which there may be only one.
func joinLongRows(dst []byte, xs []backend.Array, rows int) {
	width, starts := len(dst)/rows, make([]int, len(xs)+1)
	for i, x := range xs {
		starts[i+1] = starts[i] + rowBytes(x, rows)
	}
	const line = 64 // Threads write cache lines of their own.
	parallel.For(scalar.CeilDiv(len(dst), line), line/bytesPerNanosecond, func(lo, hi int) {
		for at, stop := lo*line, min(hi*line, len(dst)); at < stop; {
			row, column := at/width, at%width
			i, _ := slices.BinarySearch(starts[1:], column+1)
			part := starts[i+1] - starts[i]
			at += copy(dst[at:stop], xs[i].Host[row*part:][column-starts[i]:part])
		}
	})
}
