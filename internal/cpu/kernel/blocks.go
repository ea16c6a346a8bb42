package kernel

import "github.com/backsolve/backsolve/internal/backend"

//go:generate go run -C _asm ./blocks

// TileRows is the height of the register tile. Kernels run best on multiples of it.
const TileRows = 6

// Mode holds the options of Multiply and Substitute.
type Mode = uint64

// The options.
const (
	Add   Mode = 1 << iota // add to C instead of overwriting it
	Unit                   // assume that A's diagonal is 1, without reading it
	ConjA                  // conjugate A
	ConjB                  // conjugate B
)

// Multiply sets the m×n matrix C to scale·A·B, for A of k columns. A may have any strides.
// Rows of C are contiguous. B is cut into panels of TileCols columns that start
// bPanel apart and have contiguous rows, so bPanel = TileCols is a row-major B.
// No element's rounding depends on m, n or its place in C.
type Multiply[T any] func(m, n, k int, a *T, aRow, aCol int, b *T, bRow, bPanel int, c *T, cRow int, scale float64, mode Mode)

// Substitute continues the forward substitution X ← A⁻¹·X, for a lower triangular A and an
// m×n X whose rows before from are already solved. Negative strides make it a back substitution.
type Substitute[T any] func(from, m, n int, a *T, aRow, aCol int, x *T, xRow int, mode Mode)

// Eliminate factors the m×n panel at a, n ≤ min(m, Lanes), as P·A = L·U. Step j swaps rows j and pivots[j],
// over width columns that start left columns before the panel; both counts are multiples of Lanes.
// A NaN counts as the largest candidate, and the column below a zero pivot is not divided.
// The columns from n to Lanes must exist, and are left with arbitrary content.
type Eliminate[T any] func(m, n int, a *T, aRow, left, width int, pivots *int)

// Permute swaps rows i and pivots[i] of the n columns at x, as LAPACK's LASWP does.
// The index i runs over from, …, to inclusive, and descends if to < from.
type Permute[T any] func(from, to, n int, x *T, xRow int, pivots *int)

// Copy sets the m×n matrix at dst, which is cut into panels as Multiply's B is, to scale
// times the one at src. The two may be the same.
type Copy[T any] func(m, n int, dst *T, dstRow, dstPanel int, src *T, srcRow int, scale float64)

// Transpose copies the m×n matrix at src, m, n ≥ 4, to the n×m one at dst.
type Transpose[T any] func(m, n int, dst *T, dstRow int, src *T, srcRow int)

// Peaks finds the greatest real or imaginary part in each row of a matrix of order n, and sets both parts of rows[i] to it.
// It raises each part of cols[j] to the greatest of that part in column j. Row i starts at column i·skew.
// Cols and the rows of A must have room for a multiple of Lanes. A NaN may be passed over.
type Peaks[T any] func(n int, a *T, aRow, skew int, rows, cols *T)

// Blocks holds the micro-kernels on which the blocked algorithms run. Sizes are
// positive, and strides count elements.
type Blocks[T backend.Number] struct {
	Lanes      int // elements in a vector
	TileCols   int // width of the register tile, a multiple of Lanes
	Multiply   Multiply[T]
	Substitute Substitute[T]
	Eliminate  Eliminate[T]
	Permute    Permute[T]
	Copy       Copy[T]
	Transpose  Transpose[T]
	Peaks      Peaks[T]
	peak       func(rounds int)
}

// BlocksOf returns a set's kernels for T.
func BlocksOf[T backend.Number](s Set) Blocks[T] {
	k := Blocks[T]{
		Lanes: 4, TileCols: portableCols,
		Multiply: multiply[T],
		Permute:  permute[T], Copy: copyRows[T], Transpose: transpose[T], Peaks: peaks[T],
	}
	if s != Portable {
		vectorize(&k, s)
	}
	if k.Substitute == nil { // complex types, and the portable set
		k.Substitute = substituteBy(k.Multiply, k.TileCols)
		k.Eliminate = func(m, n int, a *T, aRow, left, width int, pivots *int) {
			eliminate(k.Permute, m, n, a, aRow, left, width, pivots)
		}
	}
	return k
}

// Peak runs rounds of independent float64 multiply-adds on the calling thread, in
// registers alone, and returns the number of flops. It is the yardstick for Multiply.
func Peak(s Set, rounds int) (flops int) {
	if k := BlocksOf[float64](s); k.peak != nil {
		k.peak(rounds)
		return 2 * TileRows * k.TileCols * rounds
	}
	return portablePeak(rounds)
}
