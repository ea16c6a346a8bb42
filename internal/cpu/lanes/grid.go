package lanes

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A grid is a matrix of cells in each block. Its strides, in bytes, turn the
// transposed and the upper case of an algorithm into the plain, lower one.
type grid struct {
	at                uintptr
	down, right, next int
}

// address is for memory on the heap, which does not move.
func address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }

// view returns the same memory as elements of another type.
func view[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(*new(T))))
}

func (g grid) cell(i, j int) uintptr { return g.at + uintptr(i*g.down+j*g.right) }

// row, column and diagonal start at cell (i, j).
func (g grid) row(i, j int) kernel.Line {
	return kernel.Line{At: g.cell(i, j), Step: g.right, Next: g.next}
}

func (g grid) column(i, j int) kernel.Line {
	return kernel.Line{At: g.cell(i, j), Step: g.down, Next: g.next}
}

func (g grid) diagonal() kernel.Line {
	return kernel.Line{At: g.at, Step: g.down + g.right, Next: g.next}
}

// from is the part of g that starts at cell (i, j).
func (g grid) from(i, j int) grid { return grid{g.cell(i, j), g.down, g.right, g.next} }

func (g grid) transposed() grid { return grid{g.at, g.right, g.down, g.next} }

func (g grid) transposedIf(transpose bool) grid {
	if transpose {
		return g.transposed()
	}
	return g
}

// upsideDown reverses g's n rows.
func (g grid) upsideDown(n int) grid { return grid{g.cell(n-1, 0), -g.down, g.right, g.next} }

// reversed reverses the rows and the columns of an n×n grid, which makes an upper triangle a lower one.
func (g grid) reversed(n int) grid { return grid{g.cell(n-1, n-1), -g.down, -g.right, g.next} }

// A layout says where in a block the elements of a matrix go.
type layout struct {
	member int // bytes in a matrix that is not interleaved
	down   int // bytes between rows of cells
	block  int // bytes
	quads  []kernel.Quad
	pace   int // bytes of a block's members for each quad
}

// layout covers the part t of a matrix, and a little more, with quads.
func (e *Engine) layout(rows, cols int, t backend.Triangle) layout {
	size := e.typ.Size()
	l := layout{member: rows * cols * size, down: cols * e.cell}
	// A quad may span rows, unless they are padded so that a column does not crowd into a few cache sets.
	span := l.member
	if l.down%crowdedStride == 0 {
		span = cols * size
		l.down += e.cell
	}
	l.block = max(rows*l.down, kernel.QuadBytes*e.width)

	lo, hi := t.Band(max(rows, cols))
	l.quads = make([]kernel.Quad, 0, l.member/kernel.QuadBytes+rows)
	covered := 0
	for i := range rows {
		row := i * cols * size
		spanStart := row / span * span
		for at := max(covered, row+max(0, i+lo)*size); at < row+min(cols, i+hi+1)*size; at = covered {
			at = max(spanStart, min(at, spanStart+span-kernel.QuadBytes))
			l.quads = append(l.quads, kernel.Quad{Member: uint32(at), Block: uint32(i*l.down + (at-row)*e.width)})
			covered = at + kernel.QuadBytes
		}
	}
	l.pace = l.member * e.width / max(1, len(l.quads))
	return l
}

const crowdedStride = 1024

// grid is the matrix that l lays out in the blocks at the given address.
func (e *Engine) grid(l *layout, at uintptr) grid { return grid{at, l.down, e.cell, l.block} }
