package backend

import (
	"fmt"
	"math"
)

// Spectral is the optional part of a back end that finds eigenvalues and singular values.
// It keeps the promises of Backend.
//
// A vector's phase follows one rule: of its elements whose modulus is at least half of the
// largest, the first is real and positive. Unlike the largest itself, that element does
// not change with rounding when several are equal.
//
// A member fails if an element that is read is not finite, or if an iteration does not
// converge. With check, a method returns a *MemberError for the first member that
// fails; without, it fills all the results of each such member with NaN.
type Spectral interface {
	// Eigh factors A = V·diag(w)·Vᴴ, reading a's lower triangle or its upper one, and no imaginary
	// part of the diagonal. It returns w, ascending and of the real type, and with vectors also V.
	Eigh(a Array, upper, vectors, check bool) ([]Array, error)
	// SVD factors each m×n member as A = U·diag(s)·Vᴴ. It returns the k = min(m, n) values s,
	// descending and of the real type, and with vectors also the m×k U and the k×n Vᴴ, in
	// that order. The phase rule holds for the columns of U, which fix the rows of Vᴴ.
	SVD(a Array, vectors, check bool) ([]Array, error)
}

// A Fault is why a member has no decomposition, or no solution.
type Fault uint8

// The faults. The zero Fault is none.
const (
	NotFinite Fault = iota + 1
	NoConvergence
	NotUnique      // a linear equation is singular to working precision
	NotStabilizing // a Riccati equation has no stabilizing solution
	SingularCost   // the continuous Riccati equation's R is singular to working precision
	Overflow       // the solution is out of its type's range
)

func (f Fault) String() string {
	return [...]string{"no fault", "NaN or Inf", "no convergence", "no unique solution", "no stabilizing solution", "a singular R", "overflow"}[f]
}

// A MemberError is how a back end reports a Fault. As with a PivotError, its caller
// turns it into a public error.
type MemberError struct {
	Member int // row-major position in the batch
	Fault  Fault
}

func (e *MemberError) Error() string {
	return fmt.Sprintf("%v in batch member %d", e.Fault, e.Member)
}

// TieRoundoffs is the gap, in units of ε times the greatest value, up to which two of n values
// count as equal. It is about twice what rounding leaves between equal ones. That grows with the number
// of rotations in the QR iteration, and stops growing where divide and conquer takes over.
func TieRoundoffs(n int) float64 { return 8 * math.Sqrt(float64(min(max(n, 4), 64))) }

// SpectralGrads is the optional part of a back end that takes the rules of package spectral whole,
// for square matrices. It answers errors.ErrUnsupported where it would not be faster than their formulas.
type SpectralGrads interface {
	EighGrad(c SpectralCotangents) (Array, error)
	SVDGrad(c SpectralCotangents) (Array, error)
}

// SpectralCotangents holds a decomposition and its cotangents. The zero Array stands for one that is absent.
//
// A use of a tied vector gives NaN. In V·f(w)·Vᴴ, a tie where f is 0 hides that use, because the vector's cotangent
// is 0, but the value's cotangent betrays it. So a member's gradient is also NaN if the real parts of Diagonal, to
// within √ε of their greatest, differ across a tie. They must even be 0 at a tie if no vector has a cotangent, or
// if the singular values are 0. Unless the matrix is real and square, one singular value of 0 is a tie by itself.
type SpectralCotangents struct {
	Values   Array
	Diagonal Array // the cotangent of the values, in the vectors' type
	U, VH    Array // Eigh's V is U, and it has no VH
	DU, DVH  Array
}
