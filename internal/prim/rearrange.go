package prim

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Selection picks elements of an array. Gather and Scatter are each other's adjoints.
type Selection struct {
	Whole, Part []int               // the shapes of the array and of what is picked
	View        func() backend.View // asked at each run
	Moves       bool                // View may differ from one run to the next.
	Key         string              // tells this selection from others
}

// Select returns the selection that always picks v from an array of shape whole.
func Select(whole []int, v backend.View) Selection {
	return Selection{Whole: whole, Part: v.Shape, View: func() backend.View { return v }, Key: fmt.Sprint(v)}
}

// Gather returns the elements of x that s picks.
func (s Selection) Gather(x *Expr) *Expr {
	return formula.New(&formula.Primitive{
		Name: "Gather", Params: s.Key,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			if s.Moves {
				return nil
			}
			return b.Gather(*out, in[0], s.View())
		},
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Gather(in[0], s.View()) },
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(s.Scatter(g)) },
	}, x.Type(), s.Part, x.As(s.Whole...))
}

// Scatter returns an array that has x where s picks, and zeros elsewhere.
func (s Selection) Scatter(x *Expr) *Expr {
	zeros := backend.Array{Type: x.Type(), Shape: s.Whole}
	return formula.New(&formula.Primitive{
		Name: "Scatter", Params: s.Key,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			if s.Moves {
				return nil
			}
			return b.Scatter(*out, zeros, in[0], s.View())
		},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.Scatter(zeros, in[0], s.View())
		},
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(s.Gather(g)) },
	}, x.Type(), s.Whole, x.As(s.Part...))
}

// Reshape reads x in shape s, in which one length may be −1.
func Reshape(x *Expr, s ...int) *Expr {
	to, free := slices.Clone(s), slices.Index(s, -1)
	if free >= 0 {
		to[free] = 1
	}
	formula.CheckShape(to)
	if known := shape.Size(to); free >= 0 && known > 0 {
		to[free] = x.Size() / known
	}
	if shape.Size(to) != x.Size() {
		formula.Failf("the number of elements must stay the same; got shape %v and new shape %s", x, shape.String(s))
	}
	return x.As(to...)
}

// permutation lists, for each axis of a result, the operand's axis that it is.
type permutation []int

// Permute reorders the axes of x. Its adjoint is the inverse permutation.
func Permute(x *Expr, axes ...int) *Expr {
	var v backend.View
	strides, inverse := shape.Strides(x.Shape(), x.Shape()), make([]int, len(axes))
	for i, axis := range axes {
		v.Shape, v.Strides, inverse[axis] = append(v.Shape, x.Shape()[axis]), append(v.Strides, strides[axis]), i
	}
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return x.Shape()[axis] == 1 })) {
		return x.As(v.Shape...) // no element moves
	}
	return formula.New(&formula.Primitive{
		Name: "Permute", Params: permutation(slices.Clone(axes)),
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.Gather(*out, in[0], v)
		},
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Gather(in[0], v) },
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(Permute(g, inverse...)) },
		Absorb: func(in []*Expr) *Expr { // A permutation and its inverse cancel.
			if first, operands, _, ok := formula.Absorbable[permutation](in[0]); ok && slices.Equal(first, inverse) {
				return operands[0]
			}
			return nil
		},
	}, x.Type(), v.Shape, x)
}

// swapLast is the permutation that transposes matrices.
func swapLast(rank int) permutation {
	axes := make(permutation, rank-2, rank)
	for i := range axes {
		axes[i] = i
	}
	return append(axes, rank-1, rank-2)
}

// untransposed returns y and Transpose if x is a transpose of y that may be absorbed, or else x and Plain.
func untransposed(x *Expr) (*Expr, backend.Op) {
	if axes, operands, _, ok := formula.Absorbable[permutation](x); ok && x.Rank() >= 2 && slices.Equal(axes, swapLast(x.Rank())) {
		return operands[0], backend.Transpose
	}
	return x, backend.Plain
}

// MatrixTranspose swaps the last two axes of x.
func MatrixTranspose(x *Expr) *Expr {
	Matrices(x)
	return Permute(x, swapLast(x.Rank())...)
}

// ConjTranspose returns xᴴ.
func ConjTranspose(x *Expr) *Expr { return MatrixTranspose(Conj(x)) }
