package backend

import "math"

// A Screen picks out, in O(n²), the few matrices whose factors by partial pivoting may give a wrong answer.
// Call the greatest real or imaginary part in a row or column of A its peak. The factors pass if
//
//   - no element of U is over Growth times the peak of its column, or RowSlack times more over that of its row, and
//   - no element of y reaches Probe, where Uᵀ·y = ±(the columns' peaks) and each sign is chosen to make y grow,
//     as in LINPACK's estimate of the condition number.
//
// The first test finds growth, and pivots that only the scale of their row recommended. The second finds bad pivots,
// matrices that are nearly singular, and rows that are tiny. A matrix that fails is scaled and factored again, with
// rook pivoting if it still grows. It is then singular to working precision if ε·ρ(|A⁻¹|·|A|) ≥ 1. No scaling of rows
// or columns changes that spectral radius, whose reciprocal is about the least relative change of A's elements that
// makes A singular (Rump, "Ill-conditioned matrices are componentwise near to singularity", 1999).
type Screen struct{ Growth, Probe float64 }

// RowSlack allows for rows that are small by chance, of which a large batch has many.
const RowSlack = 4

// Screen returns the screen for matrices of this outline.
// The radius can be about n times y, but in a narrow band only if y is large itself.
// The least of n rows with three elements each is about ∛n times smaller than the rest, by chance alone.
func (b Band) Screen(t Type) Screen {
	eps, n, width := t.Epsilon(), float64(b.Order), float64(min(b.Order, b.Reach()+1))
	margin := 4 * min(width, 8) // Terms in a long row can cancel, and make y too small.
	return Screen{
		Growth: 16 + max(width, math.Cbrt(n)),
		Probe:  max(1/(margin*eps*n), min(1/(margin*eps*width), 1/math.Sqrt(margin*eps))),
	}
}
