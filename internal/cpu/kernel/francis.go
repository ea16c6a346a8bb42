package kernel

import "github.com/backsolve/backsolve/internal/backend"

//go:generate go run -C _asm ./francis

// Francis holds the kernels of the double-shift QR iteration, on one real Hessenberg matrix H in each lane. See [Lanes] for the layout.
type Francis struct {
	// Deflate clears the negligible elements below the diagonal of H's first Width ≥ 3 rows. In each lane it then finds the
	// last unreduced block of order 3 or more, and writes to State a sweep's start: its row, or −1, and the first column of
	// (H − s₀)·(H − s₁). It lowers Width to the end of the last such block in any lane, or to 0.
	Deflate func(*FrancisArgs)
	// Sweep chases each lane's bulge down its block, and changes no value in a lane that has none.
	Sweep func(*FrancisArgs)
	// ReflectRows is for a single matrix, without lanes. It multiplies three rows of n > 0 elements, which are
	// down bytes apart, by I − τ·v·vᵀ for v = (1, v₁, v₂). No element's rounding depends on n or its place.
	ReflectRows func(n int, x *byte, down int, tau, v1, v2 float64)
}

// FrancisArgs holds the operands of a Francis kernel. Its sizes are in bytes, and its addresses are as a Line's.
type FrancisArgs struct {
	H, Z       uintptr // have contiguous rows
	Down, Next int     // to their next row, and to their next block
	State      uintptr // has FrancisState vectors for each block
	Blocks     int
	Width      int
	Columns    int // of H, that a sweep keeps up
	Rows       int // of Z, and may be 0
}

// FrancisState is the number of vectors that describe the start of a sweep.
const FrancisState = 4

// francis is filled in by generated code, by set and element type.
var francis [NEON + 1][4]*Francis

// Francis returns the set's kernels for an element type, or nil if it has none.
func (s Set) Francis(t backend.Type) *Francis { return francis[s][t] }
