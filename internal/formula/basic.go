package formula

import (
	"crypto/sha256"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// Duplicate copies an array within a back end.
func Duplicate(b backend.Backend, a backend.Array) (backend.Array, error) {
	if a.Size() == 0 {
		return a, nil
	}
	out, err := b.Gather(a, backend.View{Shape: []int{a.Size()}, Strides: []int{1}})
	out.Shape = a.Shape
	return out, err
}

func copyPrimitive(name string, roles []Role) *Primitive {
	return &Primitive{
		Name: name, Roles: roles, Identity: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return Duplicate(b, in[0]) },
		Bind: func(_ backend.Binder, in []backend.Array, out *backend.Array) func() error {
			dst, src := out.Host, in[0].Host
			return func() error { copy(dst, src); return nil }
		},
		Rule: func(in []*Expr, _, g *Expr) []*Expr { return append([]*Expr{g}, make([]*Expr, len(in)-1)...) },
	}
}

// Copy returns x's value as a term of its own. Until that is computed, TapeMachine
// overwrites none of the values kept.
func Copy(x *Expr, kept ...*Expr) *Expr {
	roles := append([]Role{Ordinary}, slices.Repeat([]Role{Unread | Saved}, len(kept))...)
	return New(copyPrimitive("Copy", roles), x.Type(), x.shape, append([]*Expr{x}, kept...)...)
}

var alias = copyPrimitive("Alias", nil)

// Alias gives x a new name, which costs nothing. A derivative with respect to the alias
// counts only the uses of that name, and so is a partial derivative.
func Alias(x *Expr) *Expr { return New(alias, x.Type(), x.shape, x) }

// Aliases returns an alias of each of xs. Nil stays nil.
func Aliases(xs []*Expr) []*Expr {
	aliases := make([]*Expr, len(xs))
	for i, x := range xs {
		if x != nil {
			aliases[i] = Alias(x)
		}
	}
	return aliases
}

// Literal returns a copy of a host array. Gorgonia's constants merge if they
// print alike, and these only if they are equal.
func Literal(a backend.Array) *Expr {
	a.Host = slices.Clone(a.Host)
	return New(&Primitive{
		Name: "Literal", Params: sha256.Sum256(a.Host), Stored: true,
		Run: func(b backend.Backend, _ []backend.Array) (backend.Array, error) {
			switch {
			case a.Type == backend.Int:
				return a, nil // Free leaves indices alone.
			case b.OnDevice():
				return b.Upload(a)
			}
			return Duplicate(b, a)
		},
	}, a.Type, a.Shape)
}

// Zeros returns zeros like x.
func Zeros(x *Expr) *Expr { return New(&Primitive{Name: "Zeros"}, x.Type(), x.shape) }

// Unknown is Zeros that merge with no other term, to be differentiated against.
func Unknown(x *Expr) *Expr {
	return New(&Primitive{Name: "Unknown", Params: serials.Add(1)}, x.Type(), x.shape)
}
