package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/reverse"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Update is backsolve.CholeskyUpdate.
func Update(factor, v *ops.Expr, options ...ops.Option) *ops.Expr {
	return modify("CholeskyUpdate", false, factor, v, options)
}

// Downdate is backsolve.CholeskyDowndate.
func Downdate(factor, v *ops.Expr, options ...ops.Option) *ops.Expr {
	return modify("CholeskyDowndate", true, factor, v, options)
}

func modify(call string, down bool, factor, v *ops.Expr, options []ops.Option) *ops.Expr {
	s := system.Parse(call, options, ops.Upper, ops.Vector, ops.Matrix, ops.NoCheck)
	prim.Square(factor)
	v, _ = system.Columns(factor, v, s)
	if batch, n, k := shape.Split(v.Shape()); k == 0 {
		v = ops.Sum(v, -1).As(shape.Join(batch, n, 1)...) // a column of zeros does the same
	}
	c := change{down, s.Check}
	if s.Triangle.IsUpper() {
		return ops.ConjTranspose(c.apply(ops.ConjTranspose(factor), v))
	}
	return c.apply(factor, v)
}

// A change adds V·Vᴴ to the matrix that a lower factor stands for, or takes it away.
type change struct {
	down  bool
	check system.Check
}

func (c change) apply(l, v *ops.Expr) *ops.Expr {
	batch, n := prim.Batch(l, v), l.Dim(-1)
	result := shape.Join(batch, n, n)
	return formula.NewTuple(&formula.TuplePrimitive{
		Name: "CholeskyUpdate", Params: c,
		Run: formula.On(func(be backend.Updater, in []backend.Array) ([]backend.Array, error) {
			out, err := be.CholeskyUpdate(in[0], in[1], c.down, c.check.On)
			return out, formula.NotPositiveDefinite(err, c.check.Call, result)
		}),
		Rule: func(in, out, g []*ops.Expr) []*ops.Expr {
			if g[0] == nil { // the rotations are private
				return make([]*ops.Expr, len(in))
			}
			d := c.gradient(in[0], in[1], out[0], out[1], g[0])
			return []*ops.Expr{ops.SumTo(d[0], in[0].Shape()), ops.SumTo(d[1], in[1].Shape())}
		},
	}, []formula.Spec{{Type: l.Type(), Shape: result}, {Type: l.Type(), Shape: shape.Join(batch, v.Dim(-1), 2*n)}}, l, v)[0]
}

// gradient returns the cotangents of L and V before their batch axes are summed. With S the cotangent of the
// new matrix, as [Factor]'s rule gives it:
//
//	dL = tril(2·S·L)    dV = ±2·S·V
//
// Back ends find them in O(n²k) by undoing the rotations. Higher derivatives are those of the formula, in O(n³).
func (c change) gradient(l, v, updated, rotations, g *ops.Expr) []*ops.Expr {
	return formula.NewTuple(&formula.TuplePrimitive{
		Name: "CholeskyUpdateGrad", Params: c,
		Roles: []formula.Role{formula.Unread, formula.Unread, formula.Ordinary, formula.Saved},
		Run: formula.On(func(be backend.Updater, in []backend.Array) ([]backend.Array, error) {
			return be.CholeskyUpdateGrad(in[2], in[3], in[4], c.down)
		}),
		Rule: func(in, _, h []*ops.Expr) []*ops.Expr {
			in = formula.Aliases(in)
			s := ops.Scale(gradient(in[2], in[4], false), 2)
			dl, dv := ops.Tril(ops.MatMul(s, ops.Tril(in[0], 0)), 0), ops.MatMul(s, in[1])
			if c.down {
				dv = ops.Neg(dv)
			}
			return reverse.Pullback([]*ops.Expr{dl, dv}, h, in)
		},
	}, []formula.Spec{formula.SpecOf(updated), {Type: v.Type(), Shape: system.SolutionShape(l, v, l.Dim(-1))}}, l, v, updated, rotations, g)
}
