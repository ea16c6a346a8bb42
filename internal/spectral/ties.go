package spectral

import (
	"math"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// GuardedDiagonal returns the cotangent of the values, with NaN in each member that makes a hidden use
// of tied vectors. See backend.SpectralCotangents. Gorgonia differentiates one result at a time, so even
// if no vector's cotangent comes with it, it must be equal across each tie.
func (c Cotangents) GuardedDiagonal() *ops.Expr { return c.GuardedBy(ops.Real(c.Diagonal)) }

// GuardedBy is GuardedDiagonal, given the part d of that cotangent that must be equal across a tie.
func (c Cotangents) GuardedBy(d *ops.Expr) *ops.Expr {
	w := c.Values
	zero, one, n := Number(w, 0), Number(w, 1), w.Dim(-1)
	each, identity := shape.Join(w.Shape()[:w.Rank()-1], 1, 1), ops.Identity(w.Type(), n)
	var sizes *ops.Expr
	for _, x := range []*ops.Expr{c.DU, c.DVH} {
		if x != nil {
			sizes = formula.Accumulate(ops.Add, sizes, matrix.MaxTo(ops.Abs(x), each))
		}
	}
	mayBeEqual, self := one, identity
	if sizes != nil {
		mayBeEqual = ops.Less(zero, sizes)
	}
	if sizes != nil && c.VH != nil {
		positive := ops.Less(tieWidth(w), Row(w))
		mayBeEqual = ops.Mul(mayBeEqual, positive)
		if c.U.Type().IsComplex() || c.U.Dim(-2) != c.VH.Dim(-1) {
			self = ops.Mul(identity, positive)
		}
	}
	apart := ops.Add(self, ops.Less(tieWidth(w), ops.Abs(ops.Sub(Row(w), Column(w)))))
	floor := Column(Roundoffs(d, 1/math.Sqrt(w.Type().Epsilon())))
	differs := ops.Less(floor, ops.Abs(ops.Sub(Column(d), ops.Mul(matrix.Convert(mayBeEqual, d.Type()), Row(d)))))
	hidden := ops.Less(zero, ops.SumTo(ops.Mul(ops.Less(apart, one), differs), each))
	poison := ops.Where(hidden, Number(w, math.NaN()), zero).As(each[:len(each)-1]...)
	return ops.Add(c.Diagonal, matrix.Convert(poison, c.Diagonal.Type()))
}
