package vm

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Anchor returns a scalar that has values as operands, but neither reads nor differentiates them.
//
// LispMachine takes every root of a graph for a cost, and refuses one that is no scalar.
// Under an anchor, a result that the caller ignores is not a root.
func Anchor(values []*formula.Expr) *formula.Expr {
	return formula.New(anchor{len(values)}, formula.Spec{Type: backend.Float64}, values...)
}

type anchor struct{ operands int }

func (a anchor) Traits() formula.Traits {
	return formula.Traits{Name: "anchor", Roles: slices.Repeat([]formula.Role{formula.Unread}, a.operands), NoGradient: true}
}

func (anchor) Prepare(env *backend.Env, out, _ []*backend.Array) backend.Kernel {
	return env.Fill(out[0], 0)
}

// IsAnchor reports whether o comes from [Anchor].
func (o *Op) IsAnchor() bool {
	_, ok := o.Term.Primitive().(anchor)
	return ok
}
