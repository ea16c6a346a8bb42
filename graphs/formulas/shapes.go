package formulas

import (
	"slices"

	"github.com/backsolve/backsolve/ops"
)

// checkReal refuses operands that are not all float32 or all float64.
func checkReal(operands ...*ops.Expr) {
	if slices.Contains(operands, nil) {
		ops.Failf("an operand or a parameter is nil")
	}
	for _, x := range operands {
		if x.Type().IsComplex() || x.Type() == ops.Int || x.Type() != operands[0].Type() {
			ops.Failf("the inputs must be all float32 or all float64; got %v and %v", operands[0].Type(), x.Type())
		}
	}
}

// points checks that x is a set of n points with d features.
func points(name string, x *ops.Expr) (n, d int) {
	if x.Rank() < 2 {
		ops.Failf("%s must have a row for each point, (..., n, d); got shape %v", name, x)
	}
	return x.Dim(-2), x.Dim(-1)
}

// vectors checks that v is a stack of vectors of length n.
func vectors(name string, v *ops.Expr, n int) {
	if v.Rank() == 0 || v.Dim(-1) != n {
		ops.Failf("%s must have shape (..., %d); got %v", name, n, v)
	}
}

// perFeature returns a parameter of d features with shape (..., d) or (..., 1).
func perFeature(name string, p *ops.Expr, d int) *ops.Expr {
	if p.Rank() == 0 {
		return p.As(1)
	}
	if last := p.Dim(-1); last != 1 && last != d {
		ops.Failf("%s must be a scalar, or have shape (..., 1) or (..., %d), one for each feature; got %v", name, d, p)
	}
	return p
}

// column reads a stack of vectors as one of n×1 matrices.
func column(v *ops.Expr) *ops.Expr { return v.As(append(v.Shape(), 1)...) }

// row reads a stack of vectors as one of 1×n matrices, and any other array with
// a new axis in the same place.
func row(v *ops.Expr) *ops.Expr {
	return v.As(slices.Insert(v.Shape(), v.Rank()-1, 1)...)
}

// perMatrix lines up a parameter of shape (...) with a stack of matrices.
func perMatrix(p *ops.Expr) *ops.Expr { return column(column(p)) }

// flat undoes column.
func flat(c *ops.Expr) *ops.Expr { return c.As(c.Shape()[:c.Rank()-1]...) }

func square(x *ops.Expr) *ops.Expr { return ops.Mul(x, x) }

// meanSquare averages x² over the last axis.
func meanSquare(x *ops.Expr) *ops.Expr { return ops.Mean(square(x), -1) }

// constant returns a scalar of x's type.
func constant(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

// widened returns x in float64.
func widened(x *ops.Expr) *ops.Expr { return ops.Cast(x, ops.Float64) }

// leastNormal is the least positive number that has all of a type's precision. Its reciprocal is finite.
func leastNormal(t ops.Type) float64 {
	if t == ops.Float32 {
		return 0x1p-126
	}
	return 0x1p-1022
}
