package kernel

import "github.com/backsolve/backsolve/internal/backend"

//go:generate go run -C _asm ./grids

// Grids holds the kernels that take whole matrices of real cells, laid out as [Lanes] describes.
type Grids struct {
	// Move sets Y = X, bit for bit.
	Move func(*GridArgs)
	// Multiply[m−1][n−1] sets the m×n matrix Y to Scale·X·M, or with Add, adds that to it. It ignores Rows and Cols.
	Multiply [][TileCols]func(*GridArgs)
}

// TileCols is the greatest number of columns that one call of Multiply sets.
const TileCols = 4

// A Grid is a matrix of cells in each block. Its memory is as a [Line]'s.
type Grid struct {
	At                uintptr
	Down, Right, Next int // bytes to the next row, column and block
}

// GridArgs holds the operands of a Grids kernel. No count may be 0.
type GridArgs struct {
	Y, X, M                   Grid
	Rows, Cols, Depth, Blocks int
	Scale                     float64
	Add                       bool
}

// grids is filled in by generated code, by set and element type.
var grids [NEON + 1][4]*Grids

// Grids returns the set's kernels for an element type, or nil if it has none.
func (s Set) Grids(t backend.Type) *Grids { return grids[s][t] }
