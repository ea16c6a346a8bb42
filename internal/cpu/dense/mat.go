package dense

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// NoPivot stands for the bad pivot of a matrix that has none.
const NoPivot = -1

// A Mat is a strided view of a matrix. As in the BLAS, its size travels beside it; that
// keeps it to the four words that the compiler holds in registers. The offset is kept
// apart from the base so that an empty corner is never a pointer out of its array.
type Mat[T backend.Number] struct {
	Base     *T
	Offset   int
	Down, By int // steps to the next row and to the next column
}

// RowMajor returns the matrix that starts at data[offset], with contiguous rows that are stride apart.
func RowMajor[T backend.Number](data []T, offset, stride int) Mat[T] {
	return Mat[T]{&data[0], offset, stride, 1}
}

// At returns the address of element (i, j). It checks no bounds.
func (a Mat[T]) At(i, j int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(a.Base), (a.Offset+i*a.Down+j*a.By)*int(unsafe.Sizeof(*a.Base))))
}

// From is the submatrix whose first element is (i, j).
func (a Mat[T]) From(i, j int) Mat[T] {
	return Mat[T]{a.Base, a.Offset + i*a.Down + j*a.By, a.Down, a.By}
}

// Transposed is the transpose, in the same memory.
func (a Mat[T]) Transposed() Mat[T] { return Mat[T]{a.Base, a.Offset, a.By, a.Down} }

// TransposedIf is Transposed if yes, and otherwise a.
func (a Mat[T]) TransposedIf(yes bool) Mat[T] {
	if yes {
		return Mat[T]{a.Base, a.Offset, a.By, a.Down}
	}
	return a
}

// Row returns the first n > 0 elements of a contiguous row.
func (a Mat[T]) Row(i, n int) []T { return unsafe.Slice(a.At(i, 0), n) }

// Copy sets the m×n matrix dst to src. Each has contiguous rows or contiguous columns.
func (e *Blocked[T]) Copy(m, n int, dst, src Mat[T]) {
	if dst.By != 1 || n == 1 && dst.Down == 1 {
		m, n, dst, src = n, m, dst.Transposed(), src.Transposed()
	}
	switch {
	case m == 0 || n == 0:
	case dst.By == 1 && src.By == 1 && dst.Down == n && src.Down == n:
		e.Scale(1, m*n, dst, src, 1)
	case dst.By == 1 && src.By == 1:
		e.Scale(m, n, dst, src, 1)
	case min(m, n) >= 4:
		e.Kernels.Transpose(n, m, dst.At(0, 0), dst.Down, src.At(0, 0), src.By)
	default:
		if m > n {
			m, n, dst, src = n, m, dst.Transposed(), src.Transposed()
		}
		for i := range m {
			for j := range n {
				*dst.At(i, j) = *src.At(i, j)
			}
		}
	}
}

// Scale sets dst to a multiple of src. Both have contiguous rows.
func (e *Blocked[T]) Scale(m, n int, dst, src Mat[T], factor float64) {
	e.Kernels.Copy(m, n, dst.At(0, 0), dst.Down, e.Kernels.TileCols, src.At(0, 0), src.Down, factor)
}

const upperStrip = 4 * kernel.TileRows

// copyUpper is Copy for the upper triangle of a square, and the blocks of side upperStrip on its diagonal.
func (e *Blocked[T]) copyUpper(n int, dst, src Mat[T]) {
	byRows := dst.By == 1 && src.By == 1
	for lo := 0; lo < n; lo += upperStrip {
		if size := min(upperStrip, n-lo); byRows {
			e.Copy(size, n-lo, dst.From(lo, lo), src.From(lo, lo))
		} else {
			e.Copy(lo+size, size, dst.From(0, lo), src.From(0, lo))
		}
	}
}

// CopyOn is Copy on several threads.
func (e *Blocked[T]) CopyOn(workers, m, n int, dst, src Mat[T]) {
	if workers = min(workers, parallel.Workers(e.Nanoseconds(0, m*n))); workers == 1 {
		e.Copy(m, n, dst, src)
		return
	}
	parts := 4 * workers
	parallel.Each(parts, workers, func(i int) {
		lo, hi := parallel.Part(m, 16, parts, i)
		e.Copy(hi-lo, n, dst.From(lo, 0), src.From(lo, 0))
	})
}

// Permute swaps row i of an X of k columns with row pivots[i], for each i from from to to, inclusive, in either direction.
func (e *Blocked[T]) Permute(from, to int, pivots []int, k int, x Mat[T], workers int) {
	if workers > 1 {
		workers = min(workers, parallel.Workers(e.Nanoseconds(0, 2*len(pivots)*k)))
	}
	if workers == 1 {
		e.Kernels.Permute(from, to, k, x.At(0, 0), x.Down, &pivots[0])
		return
	}
	unit, blocks := e.ColumnBlocks(k, workers)
	parallel.Each(blocks, workers, func(i int) {
		left, right := parallel.Part(k, unit, blocks, i)
		e.Permute(from, to, pivots, right-left, x.From(0, left), 1)
	})
}

// The methods below need contiguous rows.

// Clear sets an m×n matrix to zero.
func (a Mat[T]) Clear(m, n int) {
	for i := 0; i < m && n > 0; i++ {
		clear(a.Row(i, n))
	}
}

// Keep clears the elements of an m×n matrix whose column − row is outside [lo, hi].
func (a Mat[T]) Keep(m, n, lo, hi int) {
	for i := range m {
		row := a.Row(i, n)
		if end := min(i+lo, n); end > 0 {
			clear(row[:end])
		}
		if start := max(i+hi+1, 0); start < n {
			clear(row[start:])
		}
	}
}

// Conjugate conjugates an m×n matrix in place.
func (a Mat[T]) Conjugate(m, n int) {
	for i := 0; i < m && scalar.IsComplex[T](); i++ {
		row := a.Row(i, n)
		for j, x := range row {
			row[j] = scalar.Conj(x)
		}
	}
}

// BadPivot returns the first of n diagonal elements that is zero or not finite, or NoPivot.
func (a Mat[T]) BadPivot(n int) int {
	for i := range n {
		if scalar.IsBadPivot(*a.At(i, i)) {
			return i
		}
	}
	return NoPivot
}

// ConjIf returns the mode if yes, and no mode otherwise.
func ConjIf(yes bool, mode kernel.Mode) kernel.Mode {
	if yes {
		return mode
	}
	return 0
}

// EveryOther returns the even rows of a.
func EveryOther[T backend.Number](a Mat[T]) Mat[T] { return Mat[T]{a.Base, a.Offset, 2 * a.Down, a.By} }
