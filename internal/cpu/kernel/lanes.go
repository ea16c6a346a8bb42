package kernel

import "github.com/backsolve/backsolve/internal/backend"

//go:generate go run -C _asm ./lanes

// Lanes holds the kernels that work on one matrix in each vector lane.
//
// The layout is interleaved. A block is as many matrices as a vector has lanes, and a cell is the same element
// of each of them: one vector, or for complex numbers a vector of real parts and then one of imaginary parts.
// A kernel does one short step on each of several blocks. The blocks are independent,
// so the CPU overlaps their divisions and other long dependency chains.
//
// Below, j runs over Width and p over Depth; yⱼ is cell j of Y, and d the first cell of D.
type Lanes struct {
	// Pack interleaves the members at X, which are X.Step apart, into cells at Y, scaled if Scaled. M lists
	// the Pieces to move: Depth that are a vector long, and then Width that are QuadBytes long.
	Pack func(*LaneArgs)
	// Unpack is the reverse. It writes the members in order.
	Unpack func(*LaneArgs)
	// Copy sets yⱼ = xⱼ, scaled.
	Copy func(*LaneArgs)
	// Dot sets yⱼ = (yⱼ − Σ xₚ·mₚⱼ)/d. It conjugates x if Im is negative, and does not divide if D.At is 0.
	Dot func(*LaneArgs)
	// Substitute sets yⱼ = (yⱼ − Σ yₚ·mₚⱼ)/mⱼⱼ for each j in turn, with p < j. It does not divide
	// if D.At is 0. X must equal Y.
	Substitute func(*LaneArgs)

	// Pivot writes a byte to D for each lane: the first j with the greatest |Re yⱼ| + |Im yⱼ|, or with NaN.
	Pivot func(*LaneArgs)
	// Swap applies row interchanges. For each p, in the lanes where X holds p + 1, it exchanges Width
	// adjacent vectors at Y with those M[p]·Across bytes further on. M and X are lists of bytes.
	Swap func(*LaneArgs)
	// Eliminate does a step of Gaussian elimination on Width adjacent cells at Y, and on the Depth > 0 rows that follow,
	// Across apart. It exchanges the first row with the one that Pivot wrote to X, and then takes dₚ times it from row p + 1.
	Eliminate func(*LaneArgs)
	// Divide sets yⱼ = yⱼ/d, where d is not 0.
	Divide func(*LaneArgs)
	// Root sets y₀ = √Re y₀, and for j > 0, yⱼ = yⱼ/y₀ and xⱼ = 0.
	Root func(*LaneArgs)
	// Check sets Bad to the lanes in which, in any block, some yⱼ is zero or not finite.
	Check func(*LaneArgs)
	// Det sets d = 2ᵉ·Πyⱼ, scaled to a magnitude near 1, and stores a vector of the integers e after it. X holds
	// Width − 1 lists of bytes, in which each nonzero flips the sign. The product stops at a zero yⱼ.
	Det func(*LaneArgs)

	// The next three apply a backend.Screen to LU factors. They keep a tally at Y for each row and column:
	// a vector for the peak of row j, another for that of column j, and a cell for the probe.

	// Peaks starts the tallies of the square matrix M, whose order is both Width and Depth.
	Peaks func(*LaneArgs)
	// Raise raises the row's peak in yⱼ, and the column's peak in dⱼ, to the size of xⱼ.
	Raise func(*LaneArgs)
	// Screen sets x₀ to 1 where U passes, and to 0 elsewhere. M is U's diagonal, beside which a row has at most
	// Depth elements, Across apart. D holds the exchanges as Pivot wrote them. Re is the Growth and Im the Probe.
	Screen func(*LaneArgs)

	// Householder finds H = I − τ·v·vᴴ with v₀ = 1 and Hᴴ·y = (β, 0, …, 0), for a real β.
	// It overwrites y with (β, v₁, v₂, …) and d with τ.
	Householder func(*LaneArgs)
	// Reflect applies that H, or Hᴴ if Im is negative, to M's columns, given X and D as
	// Householder left them. The columns have Depth + 1 cells.
	Reflect func(*LaneArgs)

	// Normalize multiplies the Depth×Width matrix M by the power of two that brings its greatest real or
	// imaginary part into [¼, ½), and sets d to that. If any part is not finite, it multiplies by NaN.
	Normalize func(*LaneArgs)
	// Scale multiplies M's column j by dⱼ, conjugated if Im is negative.
	Scale func(*LaneArgs)
	// Phase multiplies M's column j by the dⱼ, of modulus 1, that makes one element real and positive:
	// the first whose modulus is at least half the greatest.
	Phase func(*LaneArgs)

	// The next four do the QR iteration on a real symmetric tridiagonal matrix T, or on T = BᵀB for an
	// upper bidiagonal B. The diagonal is Width + 1 adjacent vectors at Y. The off-diagonal is Width
	// adjacent vectors at X, with a zero before and after. D is two vectors: the shift and the bulge.

	// Deflate sets xⱼ to 0 unless |xⱼ| > Re·(|yⱼ| + |yⱼ₊₁|) + Im, and finds Wilkinson's shift at each lane's
	// last nonzero xⱼ. It lowers Width to end at the last xⱼ that is nonzero in any lane.
	// DeflateBidiagonal also raises |yⱼ| to Im where xⱼ is nonzero, since a zero would stop the bulge.
	Deflate, DeflateBidiagonal func(*LaneArgs)
	// Chase does one implicit QR step, and writes the cosine and sine of rotation j to two vectors at
	// M's cell j. ChaseBidiagonal writes that rotation of B's columns, and then one of its rows.
	Chase, ChaseBidiagonal func(*LaneArgs)
	// Rotate applies the Givens rotation whose cosine and sine are at xₚ to M's rows p and p + 1, for each p in turn.
	Rotate func(*LaneArgs)

	// Gaps adds r·(mᵢⱼ − conj mⱼᵢ)/(xⱼ − xᵢ) to each element of a matrix at Y.At that is laid out as the square M is.
	// The xⱼ are vectors, and r is Re or, if Scaled, (Re·xⱼ + (1 − Re)·xᵢ)/(xⱼ + xᵢ). It adds nothing for a gap up to
	// Im·max|x|, but if M's column j is not zero and xⱼ has such a gap to another, it puts NaN in that column.
	Gaps func(*LaneArgs)

	// Order puts the vectors y₀ and x₀ in ascending order, and sets the vector d to 1 where they were not, or else 0.
	Order func(*LaneArgs)
	// Exchange exchanges yⱼ and xⱼ in the lanes where the vector d is positive.
	Exchange func(*LaneArgs)
	// Fill sets the vectors yⱼ to Re.
	Fill func(*LaneArgs)

	// FactorTridiagonal computes the LU factors of a real tridiagonal matrix of order Width > 1, with partial pivoting.
	// M is the diagonal and X the subdiagonal, and the superdiagonal is Across bytes from X. Each step of Y gets four adjacent
	// cells: L's multiplier and the row's three elements of U. D gets a byte for each lane, which is 1 after an interchange.
	// It screens the factors as Screen does, and puts the outcome in place of the first multiplier.
	FactorTridiagonal func(*LaneArgs)
	// FactorLoneTridiagonal does the same for a single matrix, whose cells are scalars.
	// D gets int32s.
	FactorLoneTridiagonal func(*LaneArgs)
	// These two solve for the vector Y in place, given those factors at M and their exchanges at D.
	SolveTridiagonal, SolveTridiagonalTransposed func(*LaneArgs)

	// These four solve op(A)·x = b for a triangular A and a vector b. They read the members directly, without Pack.
	LowerVector, UpperVector, LowerTransposedVector, UpperTransposedVector func(*VectorArgs)

	// Stream copies Width cache lines from X.At to Y.At, which is aligned to one, with non-temporal stores.
	// Those are weakly ordered: another thread or a device is sure to see them only after Fence.
	Stream, Fence func(*LaneArgs)
	// Outer sets each member of C to the masked Σ x·y, for a column x and a row y, with no
	// interleaving. It writes at least DirectBytes for each row, so it overruns a shorter one, and writes rows in order.
	Outer func(*OuterArgs)
}

// A Line is a run of evenly spaced cells in each block. Its memory must be
// on the heap, and the caller must keep it alive.
type Line struct {
	At         uintptr
	Step, Next int // bytes to the next cell, and to the next block
}

// LaneArgs holds the operands of a Lanes kernel.
type LaneArgs struct {
	Y, X, D      Line
	M            Line // column 0 of a matrix
	Across       int  // bytes to M's next column
	Width, Depth int  // only Depth may be 0, except in Pack and Unpack
	Blocks       int
	Re, Im       float64 // scales for the even and the odd vectors; scaling turns −0 into 0
	Scaled       bool
	Ahead        uintptr // the prefetch cursor: a kernel prefetches FullPace bytes at a time from here
	Pace         int     // bytes that Ahead advances after each prefetch
	Bad          uint64  // a bit for each lane
}

// VectorArgs holds the operands of a solve with one right-hand side, whose blocks have the lanes
// of DirectBytes. Its sizes are in bytes, and its addresses are as a Line's. The kernel advances A, B and X.
//
// The matrix is cut into tiles whose rows hold TileReals real numbers, starting at the end
// where the first unknown is found. A, B and X point to the first element of that tile.
type VectorArgs struct {
	A, B, X               uintptr
	MemberBytes, RowBytes int
	Width, Blocks         int     // Width is the order
	Scratch               uintptr // room for a cell of each unknown
	Ahead                 uintptr // the kernel prefetches from here, as many bytes as its members of A have
	Im                    float64 // negative to conjugate A
	Unit                  bool    // the diagonal is assumed to be 1
	Bad                   uint64  // is made nonzero if some pivot is zero or not finite
}

// TileReals is the number of real numbers in a row of a vector solve's tile.
const TileReals = 4

// OuterArgs holds the operands of Lanes.Outer. Its sizes are in bytes, and its addresses are as a Line's.
type OuterArgs struct {
	C                     uintptr
	X, Y                  [2]uintptr
	Pairs, Members        int
	ColumnBytes, RowBytes int
	NextX, NextY          int
	Mask                  uintptr       // element j − i from here is ANDed with cᵢⱼ
	Scales                [2][2]float64 // for (Re y, Im y) as Re x multiplies it, and for (Im y, Re y) as Im x does
}

// DirectBytes is the size of a vector, in every set, in the kernels that read members directly.
// Wider vectors would not help, since those kernels are memory-bound and their rows are short.
const DirectBytes = 32

// FullPace is the greatest Pace at which the prefetches leave no gaps.
const FullPace = 192

// A Piece says, in bytes, where some adjacent elements lie in a member and in a block.
type Piece struct{ Member, Block uint32 }

// QuadBytes is the size of the smaller Piece.
const QuadBytes = 16

// lanes is filled in by generated code, by set and element type.
var lanes [NEON + 1][4]*Lanes

// Lanes returns the set's kernels for an element type, or nil if it has none.
func (s Set) Lanes(t backend.Type) *Lanes { return lanes[s][t] }
