package formula

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Primitive is one computation on a back end, with its derivative.
type Primitive struct {
	Name string
	// Params is everything besides Name, types and shapes that decides the result.
	// Terms merge when all of those are equal, as compared by their %v form.
	Params any
	// Run computes the result in new memory. It may neither keep nor change its operands.
	// A primitive without Run is the constant Empty.
	Run func(b backend.Backend, in []backend.Array) (backend.Array, error)
	// Bind, if set, is a faster Run for small host arrays that stay where they are. It returns the
	// function that fills out, or nil to leave the work to Run. An opaque primitive sets out's Handle.
	Bind func(b backend.Binder, in []backend.Array, out *backend.Array) func() error
	// Rule returns the cotangent of each operand, given the cotangent g of out. Nil stands for
	// zero. It must be linear in g, and take its operands from in alone, since a primitive is
	// applied anew to others. A primitive without Rule passes no gradient on.
	Rule func(in []*Expr, out, g *Expr) []*Expr
	// Absorb, if set, returns a cheaper formula for the primitive on these operands, or nil.
	// [Simplify] calls it, and [Absorbable] tells it what it may take in.
	Absorb func(in []*Expr) *Expr
	// Roles holds the roles of the first operands. The rest are Ordinary.
	Roles []Role
	// Empty is every element of the result when an operand has none.
	Empty float64
	// TakesEmpty has Run called even when an operand has no elements.
	TakesEmpty bool
	// Opaque marks a factorization, which only the back end can read.
	Opaque bool
	// Stored marks data that the primitive holds, which a program uploads once however large it is.
	Stored bool
	// Identity marks a copy of the first operand, which a program need not make.
	Identity bool

	tuple *tuple
}

// Role is how a primitive uses an operand.
type Role uint8

// The roles. A solve reads the Saved factorization of its Unread matrix.
const (
	Ordinary Role = 0
	Unread   Role = 1         // differentiable, but Run gets a zero Array for it
	Saved    Role = 2         // read, but not differentiable
	Indices  Role = 4 | Saved // of type backend.Int, and in Go memory whatever the back end
)

// Role returns the role of an operand.
func (k *Primitive) Role(operand int) Role {
	if operand < len(k.Roles) {
		return k.Roles[operand]
	}
	return Ordinary
}

// Reads reports whether Run gets an operand's value.
func (k *Primitive) Reads(operand int) bool { return k.Role(operand)&Unread == 0 }

// Differentiable reports whether cotangents flow to an operand.
func (k *Primitive) Differentiable(operand int) bool {
	return k.Rule != nil && k.Role(operand)&Saved == 0
}

// Key is equal for two terms that compute the same thing from the same operands.
func (t *Term) Key() string {
	key := append(append(make([]byte, 0, 256), t.primitive.Name...), 0, byte(t.typ))
	key = shape.Append(key, t.shape)
	for _, x := range t.operands {
		key = shape.Append(key, x.shape)
	}
	if p, ok := t.primitive.Params.(backend.Program); ok { // Most terms are, and printing one is slow.
		key = p.Append(append(key, 0xff))
	} else {
		key = fmt.Append(append(key, 0xfe), t.primitive.Params)
	}
	return string(key)
}

// Apply runs k for a result of type t and shape s, or answers for it when there is nothing to compute.
func (k *Primitive) Apply(b backend.Backend, t backend.Type, s []int, in []backend.Array) (out backend.Array, err error) {
	switch {
	case shape.Size(s) == 0:
	case k.Run == nil || !k.TakesEmpty && anyEmpty(in):
		out, err = filled(b, t, s, k.Empty)
	default:
		out, err = k.Run(b, in)
	}
	out.Type, out.Shape = t, s
	return out, err
}

func anyEmpty(in []backend.Array) bool {
	return slices.ContainsFunc(in, func(a backend.Array) bool { return a.Size() == 0 })
}

func filled(b backend.Backend, t backend.Type, s []int, value float64) (backend.Array, error) {
	if shape.Size(s) == 0 {
		return backend.Array{Type: t, Shape: s}, nil
	}
	return b.Map(&backend.Program{Type: t, Steps: []backend.Step{{Fn: backend.Const, Value: value}}, Over: s, Shape: s})
}

// Free gives the memory of any primitive's result back to b.
func Free(b backend.Backend, a backend.Array) {
	switch h := a.Handle.(type) {
	case Results:
		for _, result := range h {
			Free(b, result)
		}
	case interface{ Collected() }: // It is left to the garbage collector.
	case onHost:
		Host.Free(h.Array)
	default:
		if a.Size() > 0 && a.Type != backend.Int && (a.Host != nil || a.Handle != nil) {
			b.Free(a)
		}
	}
}

// Zeroed returns a new array of zeros.
func Zeroed(b backend.Backend, s Spec) (backend.Array, error) { return filled(b, s.Type, s.Shape, 0) }
