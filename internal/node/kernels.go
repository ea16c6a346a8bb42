package node

import (
	"crypto/sha256"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// These are the kernels that the adapter itself needs.

func duplicate(b backend.Backend, a backend.Array) (backend.Array, error) {
	return b.Gather(a, backend.View{Shape: []int{a.Size()}, Strides: []int{1}})
}

// Copy returns e's value as a term of its own. Until that is computed, TapeMachine
// overwrites none of the values kept.
func Copy(e *Expr, kept ...*Expr) *Expr {
	return New(&Kernel{
		Name: "Copy", Roles: append([]Role{Ordinary}, slices.Repeat([]Role{Unread | Saved}, len(kept))...),
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return duplicate(b, in[0]) },
		Rule: func(in []*Expr, _, g *Expr) []*Expr { return append([]*Expr{g}, make([]*Expr, len(in)-1)...) },
	}, e.Type, e.Shape, append([]*Expr{e}, kept...)...)
}

// Literal returns a copy of a host array. Gorgonia's constants merge if they
// print alike, and these only if they are equal.
func Literal(a backend.Array) *Expr {
	a.Host = slices.Clone(a.Host)
	return New(&Kernel{
		Name: "Literal", Params: sha256.Sum256(a.Host),
		Run: func(b backend.Backend, _ []backend.Array) (backend.Array, error) {
			if b.OnDevice() {
				return b.Upload(a)
			}
			return duplicate(b, a)
		},
	}, a.Type, a.Shape)
}

// Zeros returns zeros like e.
func Zeros(e *Expr) *Expr { return New(&Kernel{Name: "Zeros"}, e.Type, e.Shape) }

// Unknown is Zeros that merge with no other node, to be differentiated against.
func (s *Scope) Unknown(e *Expr) *Expr {
	return New(&Kernel{Name: "Unknown", Params: len(s.graph.AllNodes())}, e.Type, e.Shape)
}

// sink consumes values without reading them, and is a scalar without a gradient.
func sink(values []*Expr) *Expr {
	k := &Kernel{Name: "sink", Roles: slices.Repeat([]Role{Unread | Saved}, len(values))}
	return New(k, backend.Float64, nil, values...)
}

func (o *op) isSink() bool { return o.kernel.Run == nil && len(o.operands) > 0 }
