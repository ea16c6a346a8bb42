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
	member  int // bytes in a matrix that is not interleaved
	down    int // bytes between rows of cells
	block   int // bytes
	pieces  []kernel.Piece
	squares int // they come first; the other pieces are quads
}

// layout covers the part t of a matrix, and a little more, with pieces.
func (e *Solver) layout(rows, cols int, t backend.Triangle) layout {
	size := e.typ.Size()
	l := layout{member: rows * cols * size, down: cols * e.cell}
	// A piece may span rows, unless they are padded so that a column does not crowd into a few cache sets.
	span := l.member
	if l.down%crowdedStride == 0 {
		span = cols * size
		l.down += e.cell
	}
	l.block = max(rows*l.down, kernel.QuadBytes*e.width)

	lo, hi := t.Band(max(rows, cols))
	l.pieces = make([]kernel.Piece, 0, l.member/kernel.QuadBytes+rows)
	covered := 0
	for i := range rows {
		row := i * cols * size
		spanStart := row / span * span
		end := row + min(cols, i+hi+1)*size
		if t == backend.Full {
			end = spanStart + span
		}
		for at := max(covered, row+max(0, i+lo)*size); at < end; at = covered {
			bytes := kernel.QuadBytes
			if end-at > e.vector/2 && span >= e.vector {
				bytes = e.vector
			}
			at = max(spanStart, min(at, spanStart+span-bytes))
			l.add(kernel.Piece{Member: uint32(at), Block: uint32(i*l.down + (at-row)*e.width)}, bytes == e.vector)
			covered = at + bytes
		}
	}
	return l
}

func (l *layout) add(p kernel.Piece, square bool) {
	l.pieces = append(l.pieces, p)
	if square {
		l.pieces[len(l.pieces)-1], l.pieces[l.squares] = l.pieces[l.squares], p
		l.squares++
	}
}

const crowdedStride = 1024

// grid is the matrix that l lays out in the blocks at the given address.
func (e *Solver) grid(l *layout, at uintptr) grid { return grid{at, l.down, e.cell, l.block} }
