package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Det returns the determinant of each matrix. A singular matrix has determinant 0, and derivatives of every order.
func Det(a *ops.Expr) *ops.Expr {
	defer formula.In("solve.Det")
	return factor(a).det(backend.DetValue)
}

// SlogDet returns each determinant as sign·exp(logAbs), where logAbs is real.
// A singular matrix gives 0 and −Inf, and a NaN gradient.
func SlogDet(a *ops.Expr) (sign, logAbs *ops.Expr) {
	defer formula.In("solve.SlogDet")
	f := factor(a)
	return f.det(backend.DetSign), f.det(backend.DetLogAbs)
}

func (f factored) det(part backend.DetPart) *ops.Expr {
	batch, _ := formula.Square(f.a)
	result := formula.Like(f.a, batch)
	if part == backend.DetLogAbs {
		result.Type = result.Type.Real()
	}
	return formula.New(determinant{part}, result, f.a, f.lu)
}

type determinant struct{ part backend.DetPart }

func (d determinant) Traits() formula.Traits {
	t := formula.Traits{Name: "Det", Roles: onFactored}
	if d.part != backend.DetLogAbs {
		t.Empty = 1
	}
	return t
}

func (d determinant) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Solvers, in []backend.Array) (backend.Array, error) { return b.Det(in[1], d.part) })
}

// Rule is Jacobi's formula (Giles, "An extended collection of matrix derivative results", 2008, §2.2.4):
//
//	det A       dA = g·adj(A)ᴴ, which holds at a singular matrix too
//	log|det A|  dA = g·A⁻ᴴ
//	its sign s  dA = i·Im(s̄·g)·A⁻ᴴ, which is 0 for a real A
func (d determinant) Rule(in, out, gs []*ops.Expr) []*ops.Expr {
	f, each := factored{in[0], in[1]}, shape.Join(out[0].Shape(), 1, 1)
	g := matrix.Convert(gs[0].As(each...), f.a.Type())
	switch {
	case d.part == backend.DetValue:
		return []*ops.Expr{ops.Chain(g, ops.ConjTranspose(formula.New(adjugate{}, formula.SpecOf(f.a), f.a, f.lu))), nil}
	case d.part == backend.DetSign && !g.Type().IsComplex():
		return []*ops.Expr{nil, nil}
	case d.part == backend.DetSign:
		w := ops.Mul(ops.Conj(out[0].As(each...)), g)
		g = ops.Scale(ops.Sub(w, ops.Conj(w)), 0.5)
	}
	return []*ops.Expr{ops.Chain(g, f.inverse(backend.Adjoint, system.Unchecked)), nil}
}

type adjugate struct{}

func (adjugate) Traits() formula.Traits { return formula.Traits{Name: "Adjugate", Roles: onFactored} }

func (adjugate) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Solvers, in []backend.Array) (backend.Array, error) { return b.Adjugate(in[1]) })
}

func (adjugate) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{adjugateCotangent(in[0], g[0]), nil}
}
