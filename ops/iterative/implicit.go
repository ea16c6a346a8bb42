package iterative

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// Implicit returns solution, an x with f(x) = 0 that was found in any way, with the derivatives that the equation implies.
// The result of f has x's type and shape. Whatever f uses from outside gets a gradient, to any order, and nothing else does.
//
// A gradient is one linear solve with f's Jacobian, by [Direct] or a solver of your own. That the
// solution is one is not checked. The function is called once, here, and the solver twice.
func Implicit(f func(x *ops.Expr) *ops.Expr, solution *ops.Expr, solver Solver) *ops.Expr {
	defer formula.In("iterative.Implicit")
	if f == nil || solution == nil || solver == nil {
		ops.Failf("the function, the solution or the solver is nil")
	}
	formula.CheckNumbers(solution)
	residual := trace("function's result", f, "solution", solution)
	e, operands := &equation{f: residual.Body}, residual.captured
	for i := range e.solvers {
		var captured []*ops.Expr
		e.solvers[i], captured = formula.NewBody(slices.Repeat([]formula.Spec{formula.SpecOf(solution)}, 2), func(in []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{solver.on(Jacobian{At: in[1], Adjoint: task(i) == byAdjoint, f: residual}, in[0])}
		})
		operands = slices.Concat(operands, captured)
	}
	return formula.New(implied{e, theRoot}, formula.SpecOf(solution), slices.Concat([]*ops.Expr{solution}, operands)...)
}

// An equation is f(x, w) = 0, with the solvers for its Jacobian J = ∂f/∂x. Those take b, x and what they capture.
type equation struct {
	f       formula.Body[ops.Expr]
	solvers [2]formula.Body[ops.Expr] // by task
}

// A task says what a value solves.
type task int

const (
	byJacobian task = iota // J·v = b
	byAdjoint              // Jᴴ·v = b
	theRoot                // f(x, w) = 0
)

// An implied is the primitive that copies a solution, and has the derivative of an exact one. Its operands are
// that solution; b and x, if the task is linear; w; and what the two solvers capture.
type implied struct {
	*equation
	task task
}

func (p implied) Traits() formula.Traits {
	roles := []formula.Role{formula.Saved}
	if p.task != theRoot {
		roles = append(roles, formula.Ordinary, formula.Ordinary)
	}
	for _, w := range p.f.Inputs[1:] {
		roles = append(roles, formula.RoleOf(w))
	}
	for _, w := range slices.Concat(p.solvers[0].Inputs[2:], p.solvers[1].Inputs[2:]) {
		roles = append(roles, formula.RoleOf(w)|formula.Saved)
	}
	return formula.Traits{Name: "Implicit", Roles: roles, Identity: true, TakesEmpty: true}
}

func (implied) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Copy(out[0], in[0])
}

// solve returns the v of a linear task. The rest of the operands start at w.
func (e *equation) solve(t task, b, x *ops.Expr, rest []*ops.Expr) *ops.Expr {
	captured := rest[len(e.f.Inputs)-1:]
	if t == byAdjoint {
		captured = captured[len(e.solvers[byJacobian].Inputs)-2:]
	}
	v := e.solvers[t].Apply(slices.Concat([]*ops.Expr{b, x}, captured))[0]
	return formula.New(implied{e, t}, formula.SpecOf(b), slices.Concat([]*ops.Expr{v, b, x}, rest)...)
}

// RuleFor is the implicit function theorem (Christianson, "Reverse accumulation and implicit functions", 1998):
//
//	f(x, w) = 0    dw = −(∂f/∂w)ᴴ·J⁻ᴴ·g
//	Jᴴ·v = b       db = J⁻¹·g    d(x, w) = −∇ Re⟨db, Jᴴ·v⟩
//	J·v = b        db = J⁻ᴴ·g    d(x, w) = −∇ Re⟨v, Jᴴ·db⟩
//
// Each solve is an implied again, so no solver is ever differentiated.
func (p implied) RuleFor(wanted []bool, in, out, g []*ops.Expr) []*ops.Expr {
	cotangents := make([]*ops.Expr, len(in))
	// pull sets the wanted cotangents of the operands from first on. They are y's arguments, and −c is its cotangent.
	pull := func(first, count int, c *ops.Expr, y func(args []*ops.Expr) *ops.Expr) {
		args, wrt, places := slices.Clone(in[first:][:count]), []*ops.Expr{}, []int{}
		for i := range args {
			if wanted[first+i] {
				args[i] = formula.Alias(args[i])
				wrt, places = append(wrt, args[i]), append(places, first+i)
			}
		}
		if len(wrt) > 0 {
			for j, d := range reverse.Pullback([]*ops.Expr{y(args)}, []*ops.Expr{ops.Neg(c)}, wrt) {
				cotangents[places[j]] = d
			}
		}
	}
	if p.task == theRoot {
		pull(1, len(p.f.Inputs)-1, p.solve(byAdjoint, g[0], out[0], in[1:]), func(w []*ops.Expr) *ops.Expr { return function{p.f, w}.of(out[0]) })
		return cotangents
	}
	v, db := out[0], p.solve(byAdjoint-p.task, g[0], in[2], in[3:])
	if cotangents[1] = db; p.task == byJacobian {
		v, db = db, v
	}
	pull(2, len(p.f.Inputs), db, func(xw []*ops.Expr) *ops.Expr {
		return Jacobian{At: xw[0], Adjoint: true, f: function{p.f, xw[1:]}}.Times(v)
	})
	return cotangents
}
