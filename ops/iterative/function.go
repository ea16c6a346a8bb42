package iterative

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
)

// A function is a traced function of one array, with the values that it takes from outside.
type function struct {
	formula.Body[ops.Expr]
	captured []*ops.Expr
}

// trace calls f on an array like x, and wants another.
func trace(resultName string, f func(*ops.Expr) *ops.Expr, xName string, x *ops.Expr) (traced function) {
	traced.Body, traced.captured = formula.NewBody([]formula.Spec{formula.SpecOf(x)}, func(in []*ops.Expr) []*ops.Expr {
		out := make([]*ops.Expr, 1)
		formula.Trace(func() { out[0] = f(in[0]) })
		formula.CheckResults(out)
		formula.MustMatch(resultName, out[0], xName, x)
		return out
	})
	return traced
}

func (f function) of(x *ops.Expr) *ops.Expr {
	return f.Apply(slices.Concat([]*ops.Expr{x}, f.captured))[0]
}

// compiled returns f as a function of an array like x, with no derivative. Each use is one node of a graph, and all share one program.
func compiled(name string, x *ops.Expr, captured []*ops.Expr, f func(x *ops.Expr, captured []*ops.Expr) *ops.Expr) func(*ops.Expr) *ops.Expr {
	r, operands := &routine{traits: formula.Traits{Name: name, NoGradient: true, TakesEmpty: true}}, slices.Concat([]*ops.Expr{x}, captured)
	for _, operand := range operands {
		r.traits.Roles = append(r.traits.Roles, formula.RoleOf(operand))
	}
	r.body = program.Nest(operands, func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{f(in[0], in[1:])} })
	return func(x *ops.Expr) *ops.Expr {
		return formula.New(r, formula.SpecOf(x), slices.Concat([]*ops.Expr{x}, captured)...)
	}
}

// A routine is the primitive of a compiled function.
type routine struct {
	traits formula.Traits
	body   *program.Nested
}

func (r *routine) Traits() formula.Traits { return r.traits }

func (r *routine) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) { return r.body.Call(env, in) })
}

// Workspace implements formula.Nester.
func (r *routine) Workspace() float64 { return r.body.Program().Workspace() }
