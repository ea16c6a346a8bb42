package formula

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// copies gives a primitive the kernel that copies its first operand, and the rule of that.
type copies struct{}

func (copies) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Copy(out[0], in[0])
}

func (copies) Routine(Spec) backend.Routine { return backend.Copying{} }

func (copies) Rule(in, _, g []*Expr) []*Expr { return append(g[:1:1], make([]*Expr, len(in)-1)...) }

// Copy returns x's value as a term of its own. Until that is computed, TapeMachine overwrites none of the values kept.
func Copy[E Alike](x *E, kept ...*E) *E {
	return Wrap[E](New(copyKeeping{kept: len(kept)}, SpecOf(x), UnwrapAll(append([]*E{x}, kept...))...))
}

type copyKeeping struct {
	copies
	kept int
}

func (c copyKeeping) Traits() Traits {
	return Traits{Name: "Copy", Roles: append([]Role{Ordinary}, slices.Repeat([]Role{Unread | Saved}, c.kept)...), Identity: true, Moves: true}
}

// Alias gives x a new name, which costs nothing. A derivative with respect to the alias
// counts only the uses of that name, and so is a partial derivative.
func Alias[E Alike](x *E) *E { return Wrap[E](New(alias{}, SpecOf(x), Unwrap(x))) }

type alias struct{ copies }

func (alias) Traits() Traits { return Traits{Name: "Alias", Identity: true, Moves: true} }

// Aliases returns an alias of each of xs. Nil stays nil.
func Aliases[E Alike](xs []*E) []*E {
	aliases := make([]*E, len(xs))
	for i, x := range xs {
		if x != nil {
			aliases[i] = Alias(x)
		}
	}
	return aliases
}

// StopGradient returns x as a constant.
func StopGradient[E Alike](x *E) *E { return New(stopGradient{}, SpecOf(x), x) }

type stopGradient struct{ copies }

func (stopGradient) Traits() Traits {
	return Traits{Name: "StopGradient", Identity: true, Moves: true, NoGradient: true}
}

// After returns x, but whatever computes that, or a cotangent through it, computes the checks too.
func After[E Alike](x *E, checks ...*E) *E {
	return Wrap[E](New(after{checks: len(checks)}, SpecOf(x), UnwrapAll(append([]*E{x}, checks...))...))
}

type after struct {
	copies
	checks int
}

func (a after) Traits() Traits {
	return Traits{Name: "After", Roles: append([]Role{Ordinary}, slices.Repeat([]Role{Saved}, a.checks)...), TakesEmpty: true}
}

func (after) Rule(in, _, g []*Expr) []*Expr {
	return append([]*Expr{After(g[0], in[1:]...)}, make([]*Expr, len(in)-1)...)
}

// WithRule returns value, but differentiates it in operands alone, by rule. It merges with no other term.
func WithRule[E Alike](name string, value *E, rule func(in []*E, out, g *E) []*E, operands ...*E) *E {
	// The operands count as read, since LispMachine's rules have only the values of its forward pass.
	roles := []Role{Saved}
	for _, x := range operands {
		roles = append(roles, RoleOf(x))
	}
	traits := Traits{Name: name, Roles: roles, Identity: true, TakesEmpty: true}
	return New(&withRule[E]{traits: traits, rule: rule}, SpecOf(value), append([]*E{value}, operands...)...)
}

type withRule[E Alike] struct {
	copies
	traits Traits
	rule   func(in []*E, out, g *E) []*E
}

func (w *withRule[E]) Traits() Traits { return w.traits }

func (w *withRule[E]) Rule(in, out, g []*E) []*E {
	return append([]*E{nil}, w.rule(Aliases(in[1:]), out[0], g[0])...)
}

// RoleOf returns the role in which a primitive that reads x can differentiate it, if that can be done at all.
func RoleOf[E Alike](x *E) Role {
	switch t := TermOf(x); {
	case t.typ == backend.Int:
		return Indices
	case t.IsOpaque():
		return Saved
	}
	return Ordinary
}
