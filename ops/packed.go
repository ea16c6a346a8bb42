package ops

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// FillTril returns the lower triangular matrices, (..., n, n), that v, (..., n(n+1)/2), lists row by row.
func FillTril(v *Expr) *Expr {
	defer formula.In("ops.FillTril")
	return unpacked(v, 0, "n(n+1)/2")
}

// CorrelationCholesky maps any reals, (..., n(n−1)/2), to the Cholesky factor of a correlation matrix, (..., n, n), one to one.
// They go row by row below a diagonal of ones, and each row is then divided by its norm. So zeros give the identity.
func CorrelationCholesky(v *Expr) *Expr {
	defer formula.In("ops.CorrelationCholesky")
	checkTakes(backend.Maximum, v)
	rows := AddDiagonal(unpacked(v, 1, "n(n−1)/2"), like(v, 1))
	return normalized(rows, shape.With(rows.Shape(), rows.Rank()-1, 1))
}

// maxUnpacked bounds the order of a triangle, whose table of positions is made as the formula is written.
const maxUnpacked = 1 << 14

// unpacked lays v out row by row, up to the diagonal that lies gap below the main one.
func unpacked(v *Expr, gap int, count string) *Expr {
	formula.CheckNumbers(v)
	if v.Rank() == 0 {
		Failf("need a vector or a stack of them, (..., %s); got a scalar", count)
	}
	length := v.Dim(-1)
	side := int(math.Sqrt(2 * float64(length)))
	n, batch := side+gap, v.Shape()[:v.Rank()-1]
	if side*(side+1)/2 != length || n > maxUnpacked {
		Failf("the last axis must have length %s, for an n up to %d; got shape %v", count, maxUnpacked, v)
	}
	places := make([]int, 0, length)
	for i := range n {
		for j := range i + 1 - gap {
			places = append(places, i*n+j)
		}
	}
	return SegmentSum(v, -1, Literal(places), n*n).As(shape.Join(batch, n, n)...)
}
