package ops

import (
	"math"

	"github.com/backsolve/backsolve/internal/formula"
)

// Norm returns √Σ|x|² along the given axes, or along all, and drops them. The result has the real type of x's precision.
// No square overflows or underflows on the way. Where it is 0, so are its derivatives.
func Norm(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Norm")
	formula.CheckNumbers(x)
	kept, left := reduced(x, axes)
	return normTo(x, kept).As(left...)
}

// normTo is sumTo for norms. Its rule is dx = g·x/‖x‖, in which the scale cancels before it can take g out of range.
func normTo(x *Expr, kept []int) *Expr {
	return formula.WithRule("Norm", rescale(x, kept).norm(), func(in []*Expr, _, g *Expr) []*Expr {
		return list(Chain(convert(g, in[0].Type()), normalized(in[0], kept)))
	}, x)
}

// normalized returns x/‖x‖, and 0 at 0. Its rule subtracts before it undoes the scale, which could give Inf − Inf.
func normalized(x *Expr, kept []int) *Expr {
	return formula.WithRule("Norm", rescale(x, kept).direction(), func(in []*Expr, _, c *Expr) []*Expr {
		dx, _ := rescale(in[0], kept).pull(like(c, 1), c)
		return list(dx)
	}, x)
}

// rescaled holds vectors, each multiplied by a power of two that keeps its squares in range, and their norms after that.
type rescaled struct{ vectors, factors, norms *Expr }

// rescale picks among three factors, as Blue does ("A portable Fortran program to find the Euclidean norm of a vector", 1978),
// but by a first sum of squares, so that each pass is one fused loop.
func rescale(x *Expr, kept []int) rescaled {
	t, squares := x.Type().Real(), func(v *Expr) *Expr { return Real(sumTo(Mul(v, Conj(v)), kept)) }
	bound, factor := 0x1p600, 0x1p600
	if t == Float32 {
		bound, factor = 0x1p80, 0x1p86
	}
	first := StopGradient(squares(x))
	factors := Where(Less(Constant(t, bound), first), Constant(t, 1/factor), Where(Less(first, Constant(t, 1/bound)), Constant(t, factor), Constant(t, 1)))
	u := Mul(x, convert(factors, x.Type()))
	// The infinite slope at 0 goes to the constant. So does the NaN that scaling makes of a complex Inf.
	second := squares(u)
	return rescaled{u, factors, Sqrt(Where(Mul(Less(Constant(t, 0), second), Less(second, Constant(t, math.Inf(1)))), second, first))}
}

func (r rescaled) norm() *Expr { return Div(r.norms, r.factors) }

// direction returns x/‖x‖, and 0 at 0.
func (r rescaled) direction() *Expr {
	return Where(r.norms, Div(r.vectors, convert(r.norms, r.vectors.Type())), like(r.vectors, 0))
}

// pull returns the cotangents of x and of a real g, given that of g·u for the direction u:
//
//	dx = g·(c − u·dg)/‖x‖    dg = Re⟨u, c⟩
func (r rescaled) pull(g, c *Expr) (dx, dg *Expr) {
	t, u := c.Type(), r.direction()
	dg = convert(Real(sumTo(Chain(c, Conj(u)), r.norms.Shape())), t)
	weights := Where(r.norms, chainDiv(g, convert(r.norms, t)), like(g, 0))
	return Mul(Chain(Sub(c, Chain(dg, u)), weights), convert(r.factors, t)), dg
}
