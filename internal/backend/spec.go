package backend

import "math"

// Op is what is done to a matrix before it is used. Ops compose by exclusive or.
type Op uint8

// The ops. Conjugate does nothing to a real matrix.
const (
	Plain     Op = 0
	Transpose Op = 1
	Conjugate Op = 2
	Adjoint      = Transpose | Conjugate
)

// Transposes reports whether op swaps rows and columns.
func (op Op) Transposes() bool { return op&Transpose != 0 }

// Conjugates reports whether op negates imaginary parts.
func (op Op) Conjugates() bool { return op&Conjugate != 0 }

// On returns the simplest op that does what op does to matrices of type t.
func (op Op) On(t Type) Op {
	if !t.IsComplex() {
		return op &^ Conjugate
	}
	return op
}

// Dims returns the size of op(A) for an A of the given size.
func (op Op) Dims(rows, cols int) (int, int) {
	if op.Transposes() {
		return cols, rows
	}
	return rows, cols
}

// Triangle is a part of a square matrix as it is stored.
type Triangle uint8

// The parts. Strict combines with Lower or Upper and leaves out the diagonal.
const (
	Full   Triangle = 0
	Lower  Triangle = 1
	Upper  Triangle = 2
	Strict Triangle = 4
)

// IsUpper reports whether t lies above the diagonal.
func (t Triangle) IsUpper() bool { return t&Upper != 0 }

// IsStrict reports whether t leaves out the diagonal.
func (t Triangle) IsStrict() bool { return t&Strict != 0 }

// Band returns the least and greatest column − row within t, for a matrix with
// at most n rows and columns.
func (t Triangle) Band(n int) (lo, hi int) {
	gap := 0
	if t.IsStrict() {
		gap = 1
	}
	switch {
	case t == Full:
		return -n, n
	case t.IsUpper():
		return gap, n
	}
	return -n, -gap
}

// DetPart selects what Det returns.
type DetPart uint8

// The parts of a determinant d.
const (
	DetValue  DetPart = iota // d
	DetSign                  // d/|d|
	DetLogAbs                // log|d|, of the real type
)

// A Product is Scale·Σᵢ A(Aᵢ)·B(Bᵢ), with exact zeros outside Mask, summed over the
// batch axes along which Shape would have to be broadcast to match the factors.
type Product struct {
	A, B  Op
	Scale float64
	Mask  Triangle // Full unless the result is square
	Shape []int    // of the result; its batch axes broadcast to those of the factors together
}

// A View picks elements of a row-major array: index i of Shape is position Offset + Σ iₖ·Strides[k].
// No stride is negative. The elements are distinct, except where the CPU gathers them.
type View struct {
	Offset         int
	Shape, Strides []int
}

// RankTolerance says when Rⱼⱼ, in a QR factorization, is rounding noise, so that column aⱼ
// is a combination Σ cᵢ·aᵢ of the earlier ones. Noise is a multiple of S = Σ|cᵢ|·‖aᵢ‖, where
// R[:j,:j]·c = R[:j,j], and so does not depend on how the columns are scaled.
//
// Long sums of equal terms, as from indicator columns, make it tens of roundoffs: as large
// as the last pivots of a polynomial design, which are real. The two differ in how the sine
// ρⱼ = |Rⱼⱼ|/‖aⱼ‖ falls, at once or by degrees. Rⱼⱼ is noise if it is 0, or by either of these:
type RankTolerance struct {
	Drop, Sudden   float64 // ρⱼ ≤ Drop·ρⱼ₋₁ and |Rⱼⱼ| ≤ Sudden·S
	Small, Gradual float64 // ρⱼ ≤ Small and |Rⱼⱼ| ≤ Gradual·S
}

// NewRankTolerance returns the tolerances for matrices of m rows.
func NewRankTolerance(t Type, m int) RankTolerance {
	eps, rows := t.Epsilon(), float64(m)
	return RankTolerance{
		Drop: math.Pow(eps, 1./6), Sudden: eps * (4 + min(rows/2, 4*math.Sqrt(rows))),
		Small: math.Sqrt(eps), Gradual: eps,
	}
}
