package linalg

import (
	"math"
	"math/bits"
	"slices"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// The types here have the same layout as their namesakes in grid.cuh.

type loop struct{ first, end, size int }

type divisor struct {
	value      int
	reciprocal uint64
}

func newDivisor(value int) divisor { return divisor{value, math.MaxUint64 / uint64(value)} }

// axes has room for a full rank of batch axes and the three of a product.
type axes[S [2]int | [3]int | [4]int | [2 + backend.MaxOperands]int] [shape.MaxRank + 4]struct {
	length divisor
	stride S
}

// add stores the axes of l behind those of an earlier loop.
func (t *axes[S]) add(after loop, l shape.Loop) loop {
	added := loop{first: after.end, end: after.end, size: l.Size()}
	for i, length := range l.Dims {
		if length > 1 {
			t[added.end].length = newDivisor(length)
			for operand, strides := range l.Strides {
				t[added.end].stride[operand] = strides[i]
			}
			added.end++
		}
	}
	return added
}

// addOne is add for a loop of one axis.
func (t *axes[S]) addOne(after loop, length int, stride S) loop {
	t[after.end].length, t[after.end].stride = newDivisor(length), stride
	return loop{first: after.end, end: after.end + 1, size: length}
}

type strides struct{ row, col int }

func rowMajor(cols int) strides { return strides{cols, 1} }

func (s strides) transposed(really bool) strides {
	if really {
		return strides{s.col, s.row}
	}
	return s
}

// The two operands of columns.
const (
	sideB = iota
	sideX
)

// columns lines up the columns of B and X with the members of a batch of matrices.
type columns struct {
	members, columns loop
	rowStride        [2]int
	axes             axes[[2]int]
}

// newColumns returns the layout and the shape of a row-major X of the given number
// of rows. With flipped, each square member of B stands for its transpose.
func newColumns(batch, b []int, rows int, flipped bool) (*columns, []int) {
	bBatch, bRows, cols := shape.Split(b)
	within := rowMajor(cols).transposed(flipped)
	c := &columns{rowStride: [2]int{within.row, cols}}
	if slices.Equal(batch, bBatch) { // which is usual, and needs no sorting of axes
		c.members = c.axes.addOne(loop{}, shape.Size(batch), [2]int{bRows * cols, rows * cols})
		c.columns = c.axes.addOne(c.members, cols, [2]int{within.col, 1})
		return c, shape.Join(batch, rows, cols)
	}
	over, _ := shape.Broadcast(batch, bBatch)
	moving, still := shape.NewStridedLoop(over,
		batchStrides(bBatch, over, bRows*cols), batchStrides(over, over, rows*cols), shape.Strides(batch, over)).Partition(2)
	c.members = c.axes.add(loop{}, shape.NewStridedLoop(moving.Dims, moving.Strides[:2]...))
	c.columns = c.axes.add(c.members, shape.NewStridedLoop(shape.Join(still.Dims, cols),
		shape.Join(still.Strides[sideB], within.col), shape.Join(still.Strides[sideX], 1)))
	return c, shape.Join(over, rows, cols)
}

// ownColumns returns the layout of an array whose batch is not broadcast, so that each matrix has only its own columns.
func ownColumns(s []int) *columns {
	batch, rows, _ := shape.Split(s)
	c, _ := newColumns(batch, s, rows, false)
	return c
}

// batchStrides returns the strides, in elements, of a batch of matrices of the given size when it is broadcast to over.
func batchStrides(batch, over []int, size int) []int {
	s := shape.Strides(batch, over)
	for i := range s {
		s[i] *= size
	}
	return s
}

// members returns the number and size of the matrices in an array.
func members(s []int) (count, rows, cols int) {
	batch, rows, cols := shape.Split(s)
	return shape.Size(batch), rows, cols
}

// A folding is a copy between the caller's layout, at spread, and column-major matrices, at folded. It is the twin of Args in fold.cu.
type folding struct {
	folded, spread       ptr
	side, rows, ld       int
	order, bad           ptr
	conjugate, hermitian int
	logHeight, logWidth  int
	down, columns        divisor
	layout               columns
}

// fold copies spread to folded, or folded to spread if the side is sideX.
func (r run) fold(f folding) {
	const tile, columnBytes = 1024, 32
	total := f.layout.members.size * f.layout.columns.size
	height := max(4, min(ceilPow2(f.ld), tile/min(ceilPow2(total), warp)))
	width := tile / height
	f.logHeight, f.logWidth = bits.TrailingZeros(uint(height)), bits.TrailingZeros(uint(width))
	f.down, f.columns = newDivisor(ceilDiv(f.ld, height)), newDivisor(f.layout.columns.size)
	grid := device.Grid{Blocks: f.down.value * ceilDiv(total, width), Threads: maxThreads, Shared: width*columnBytes + r.bytes(tile+width)}
	launch(r, foldKernel, grid, f)
}

// lowerTriangles is the folding of one triangle of each member into the lower triangle of a new matrix.
func (r run) lowerTriangles(a ptr, n, count int, upper bool) folding {
	s := rowMajor(n).transposed(upper)
	f := folding{folded: r.temporary(count * n * n), spread: a, rows: n, ld: n, hermitian: 1}
	f.layout.rowStride = [2]int{s.row, s.row}
	f.layout.members = f.layout.axes.addOne(loop{}, count, [2]int{n * n, n * n})
	f.layout.columns = f.layout.axes.addOne(f.layout.members, n, [2]int{s.col, s.col})
	return f
}

// columnMajor copies each member of a to out in column-major order.
func (r run) columnMajor(out ptr, a backend.Array) {
	_, rows, _ := shape.Split(a.Shape)
	r.fold(folding{folded: out, spread: r.address(a), rows: rows, ld: rows, layout: *ownColumns(a.Shape)})
}
