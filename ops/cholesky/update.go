package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// Update returns the Cholesky factor of A + V·Vᴴ, given that of A, which may be singular.
// It reads v as a right-hand side. For k columns, it and its gradient take O(n²k) time.
//
// Options: Upper, Vector, Matrix, NoCheck.
func Update(factor, v *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("cholesky.Update")
	return modify("CholeskyUpdate", false, factor, v, options)
}

// Downdate is [Update] for A − V·Vᴴ. If that is not positive definite, the run fails with an
// [ops.NotPositiveDefiniteError], whose Batch indexes the result.
func Downdate(factor, v *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("cholesky.Downdate")
	return modify("CholeskyDowndate", true, factor, v, options)
}

func modify(call string, down bool, factor, v *ops.Expr, options []ops.Option) *ops.Expr {
	s := system.Parse(call, options, ops.Upper, ops.Vector, ops.Matrix, ops.NoCheck)
	formula.Square(factor)
	v, _ = system.Dense(factor).Columns(v, s)
	if batch, n, k := shape.Split(v.Shape()); k == 0 {
		v = ops.Sum(v, -1).As(shape.Join(batch, n, 1)...) // A column of zeros does the same.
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

// apply returns the new factor. The primitive's second result is the rotations that made it, which only the rule reads.
func (c change) apply(l, v *ops.Expr) *ops.Expr {
	batch, n := formula.Batch(l, v), l.Dim(-1)
	return formula.NewAll(c, []formula.Spec{formula.Like(l, shape.Join(batch, n, n)), formula.Like(l, shape.Join(batch, v.Dim(-1), 2*n))}, l, v)[0]
}

func (change) Traits() formula.Traits { return formula.Traits{Name: "CholeskyUpdate"} }

func (c change) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	batch, _ := shape.Broadcast(in[0].Shape[:len(in[0].Shape)-2], in[1].Shape[:len(in[1].Shape)-2])
	return c.check.Definite(backend.OnAll(env, out, in, func(b backend.Updater, in []backend.Array) ([]backend.Array, error) {
		return b.CholeskyUpdate(in[0], in[1], c.down, c.check.On)
	}), &backend.Array{Shape: shape.Join(batch, 1, 1)})
}

// Rule is, with S the cotangent of the new matrix, as [Factor]'s rule gives it:
//
//	dL = tril(2·S·L)    dV = ±2·S·V
func (c change) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	if g[0] == nil {
		return make([]*ops.Expr, len(in))
	}
	l, v := in[0], in[1]
	d := formula.NewAll(changeGradient{c.down}, []formula.Spec{formula.SpecOf(out[0]), system.Solution(l, v, l.Dim(-1))}, l, v, out[0], out[1], g[0])
	return []*ops.Expr{ops.SumTo(d[0], l.Shape()), ops.SumTo(d[1], v.Shape())}
}

// A changeGradient is that rule before its batch axes are summed. Back ends find it in O(n²k), by undoing the rotations.
type changeGradient struct{ down bool }

func (changeGradient) Traits() formula.Traits {
	return formula.Traits{Name: "CholeskyUpdateGrad", Roles: []formula.Role{formula.Unread, formula.Unread, formula.Ordinary, formula.Saved}}
}

func (c changeGradient) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.OnAll(env, out, in, func(b backend.Updater, in []backend.Array) ([]backend.Array, error) {
		return b.CholeskyUpdateGrad(in[2], in[3], in[4], c.down)
	})
}

// Rule differentiates the formulas, in O(n³).
func (c changeGradient) Rule(in, _, h []*ops.Expr) []*ops.Expr {
	in = formula.Aliases(in)
	l, v, updated, g := in[0], in[1], in[2], in[4]
	s := ops.Scale(gradient{}.of(updated, g), 2)
	dl, dv := ops.Tril(ops.MatMul(s, ops.Tril(l, 0)), 0), ops.MatMul(s, v)
	if c.down {
		dv = ops.Neg(dv)
	}
	return reverse.Pullback([]*ops.Expr{dl, dv}, h, in)
}
