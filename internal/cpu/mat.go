package cpu

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A mat locates the elements of a matrix. As in the BLAS, its size travels beside it; that
// keeps it to the four words that the compiler holds in registers. The offset is kept
// apart from the base so that an empty corner is never a pointer out of its array.
type mat[T backend.Number] struct {
	base     *T
	offset   int
	down, by int // steps to the next row and to the next column
}

func rowMajor[T backend.Number](data []T, offset, stride int) mat[T] {
	return mat[T]{&data[0], offset, stride, 1}
}

func (a mat[T]) at(i, j int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(a.base), (a.offset+i*a.down+j*a.by)*int(unsafe.Sizeof(*a.base))))
}

// from is the submatrix whose first element is (i, j).
func (a mat[T]) from(i, j int) mat[T] {
	return mat[T]{a.base, a.offset + i*a.down + j*a.by, a.down, a.by}
}

func (a mat[T]) transposed() mat[T] { return mat[T]{a.base, a.offset, a.by, a.down} }

func (a mat[T]) transposedIf(yes bool) mat[T] {
	if yes {
		return mat[T]{a.base, a.offset, a.by, a.down}
	}
	return a
}

// row returns the first n > 0 elements of a contiguous row.
func (a mat[T]) row(i, n int) []T { return unsafe.Slice(a.at(i, 0), n) }

// copy sets the m×n matrix dst to src. Each has contiguous rows or contiguous columns.
func (e *blocked[T]) copy(m, n int, dst, src mat[T]) {
	if dst.by != 1 || n == 1 && dst.down == 1 {
		m, n, dst, src = n, m, dst.transposed(), src.transposed()
	}
	switch {
	case m == 0 || n == 0:
	case dst.by == 1 && src.by == 1 && dst.down == n && src.down == n:
		e.scale(1, m*n, dst, src, 1)
	case dst.by == 1 && src.by == 1:
		e.scale(m, n, dst, src, 1)
	case min(m, n) >= 4:
		e.kernels.Transpose(n, m, dst.at(0, 0), dst.down, src.at(0, 0), src.by)
	default:
		if m > n {
			m, n, dst, src = n, m, dst.transposed(), src.transposed()
		}
		for i := range m {
			for j := range n {
				*dst.at(i, j) = *src.at(i, j)
			}
		}
	}
}

// scale sets dst to a multiple of src. Both have contiguous rows.
func (e *blocked[T]) scale(m, n int, dst, src mat[T], factor float64) {
	e.kernels.Copy(m, n, dst.at(0, 0), dst.down, e.kernels.TileCols, src.at(0, 0), src.down, factor)
}

const upperStrip = 4 * kernel.TileRows

// copyUpper is copy for the upper triangle of a square, and the blocks of side upperStrip on its diagonal.
func (e *blocked[T]) copyUpper(n int, dst, src mat[T]) {
	byRows := dst.by == 1 && src.by == 1
	for lo := 0; lo < n; lo += upperStrip {
		if size := min(upperStrip, n-lo); byRows {
			e.copy(size, n-lo, dst.from(lo, lo), src.from(lo, lo))
		} else {
			e.copy(lo+size, size, dst.from(0, lo), src.from(0, lo))
		}
	}
}

// copyOn is copy on several threads.
func (e *blocked[T]) copyOn(workers, m, n int, dst, src mat[T]) {
	if workers = min(workers, parallel.Workers(e.nanoseconds(0, m*n))); workers == 1 {
		e.copy(m, n, dst, src)
		return
	}
	parts := 4 * workers
	parallel.Each(parts, workers, func(i int) {
		lo, hi := share(m, 16, parts, i)
		e.copy(hi-lo, n, dst.from(lo, 0), src.from(lo, 0))
	})
}

// permute swaps row i of an X of k columns with row pivots[i], for i from one row to another.
func (e *blocked[T]) permute(from, to int, pivots []int, k int, x mat[T], workers int) {
	if workers > 1 {
		workers = min(workers, parallel.Workers(e.nanoseconds(0, 2*len(pivots)*k)))
	}
	if workers == 1 {
		e.kernels.Permute(from, to, k, x.at(0, 0), x.down, &pivots[0])
		return
	}
	unit, blocks := e.columnBlocks(k, workers)
	parallel.Each(blocks, workers, func(i int) {
		left, right := share(k, unit, blocks, i)
		e.permute(from, to, pivots, right-left, x.from(0, left), 1)
	})
}

// The methods below need contiguous rows.

func (a mat[T]) clear(m, n int) {
	for i := 0; i < m && n > 0; i++ {
		clear(a.row(i, n))
	}
}

// keep clears the elements of an m×n matrix whose column − row is outside [lo, hi].
func (a mat[T]) keep(m, n, lo, hi int) {
	for i := range m {
		row := a.row(i, n)
		if end := min(i+lo, n); end > 0 {
			clear(row[:end])
		}
		if start := max(i+hi+1, 0); start < n {
			clear(row[start:])
		}
	}
}

func (a mat[T]) conjugate(m, n int) {
	for i := 0; i < m && scalar.IsComplex[T](); i++ {
		row := a.row(i, n)
		for j, x := range row {
			row[j] = scalar.Conj(x)
		}
	}
}

// badPivot returns the first of n diagonal elements that is zero or not finite, or noPivot.
func (a mat[T]) badPivot(n int) int {
	for i := range n {
		if isBadPivot(*a.at(i, i)) {
			return i
		}
	}
	return noPivot
}

func fillNaN[T backend.Number](x []T) {
	nan := scalar.NaN[T]()
	for i := range x {
		x[i] = nan
	}
}

// conjIf returns the mode if yes, and no mode otherwise.
func conjIf(yes bool, mode kernel.Mode) kernel.Mode {
	if yes {
		return mode
	}
	return 0
}
