package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A gather picks the elements of a view. It and a scatter are each other's adjoints.
type gather struct{ backend.View }

func gathered(x *Expr, v backend.View) *Expr {
	return formula.New(gather{v}, formula.Like(x, v.Shape), x)
}

func (gather) Traits() formula.Traits { return formula.Traits{Name: "Gather", Moves: true} }

func (k gather) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.Gather(out[0], in[0], k.View)
}

func (k gather) Routine(formula.Spec) backend.Routine { return backend.Gathering(k) }

// Contiguous implements formula.Slicer.
func (k gather) Contiguous() (first int, ok bool) {
	loop := shape.NewStridedLoop(k.Shape, k.Strides)
	return k.Offset, len(loop.Dims) == 1 && (loop.Dims[0] == 1 || loop.Strides[0][0] == 1)
}

func (k gather) Rule(in, _, g []*Expr) []*Expr {
	return list(formula.New(scatter(k), formula.SpecOf(in[0]), g[0]))
}

// A scatter adds its first operand to the elements of a view of its second, or of zeros if there is none.
type scatter struct{ backend.View }

func (scatter) Traits() formula.Traits { return formula.Traits{Name: "Scatter"} }

func (k scatter) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	if len(in) == 1 {
		return env.Scatter(out[0], nil, in[0], k.View)
	}
	return env.Scatter(out[0], in[1], in[0], k.View)
}

func (k scatter) Routine(formula.Spec) backend.Routine { return backend.Scattering(k) }

func (k scatter) Rule(in, _, g []*Expr) []*Expr { return list(gathered(g[0], k.View), g[0])[:len(in)] }

// Reshape reads x in shape s, in which one length may be −1.
func Reshape(x *Expr, s ...int) *Expr {
	defer formula.In("ops.Reshape")
	to, free := slices.Clone(s), slices.Index(s, -1)
	if free >= 0 {
		to[free] = 1
	}
	formula.CheckShape(to)
	if known := shape.Size(to); free >= 0 && known > 0 {
		to[free] = x.Size() / known
	}
	if shape.Size(to) != x.Size() {
		Failf("the number of elements must stay the same; got shape %v and new shape %s", x, shape.String(s))
	}
	return x.As(to...)
}

// Permute reorders the axes of x: axis i of the result is axes[i] of x.
func Permute(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Permute")
	p := make(permutation, len(axes))
	for i, axis := range axes {
		p[i] = formula.Axis(x, axis)
	}
	if len(p) != x.Rank() || len(slices.Compact(slices.Sorted(slices.Values(p)))) != x.Rank() {
		Failf("need each axis of shape %v once; got %v", x, axes)
	}
	s := p.view(x.Shape()).Shape
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(p), func(axis int) bool { return x.Dim(axis) == 1 })) {
		return x.As(s...) // No element moves.
	}
	return formula.New(p, formula.Like(x, s), x)
}

// A permutation lists, for each axis of its result, the operand's axis that it is. Its adjoint is its inverse.
type permutation []int

func (p permutation) view(s []int) (v backend.View) {
	strides := shape.Strides(s, s)
	for _, axis := range p {
		v.Shape, v.Strides = append(v.Shape, s[axis]), append(v.Strides, strides[axis])
	}
	return v
}

func (p permutation) inverse() permutation {
	inverse := make(permutation, len(p))
	for i, axis := range p {
		inverse[axis] = i
	}
	return inverse
}

func (permutation) Traits() formula.Traits { return formula.Traits{Name: "Permute", Moves: true} }

func (p permutation) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.Gather(out[0], in[0], p.view(in[0].Shape))
}

func (p permutation) Routine(result formula.Spec) backend.Routine {
	return backend.Gathering{View: p.view(p.inverse().view(result.Shape).Shape)}
}

func (p permutation) Rule(_, _, g []*Expr) []*Expr { return list(Permute(g[0], p.inverse()...)) }

// Absorb cancels a permutation and its inverse.
func (p permutation) Absorb(in []*Expr) *Expr {
	if first, operands, use := formula.Absorbable[permutation](in[0]); use != formula.Kept && slices.Equal(first, p.inverse()) {
		return operands[0]
	}
	return nil
}

// Flip reverses x along an axis.
func Flip(x *Expr, axis int) *Expr {
	defer formula.In("ops.Flip")
	return formula.New(reversal{formula.Axis(x, axis)}, formula.SpecOf(x), x)
}

// A reversal is its own adjoint.
type reversal struct{ axis int }

func (reversal) Traits() formula.Traits { return formula.Traits{Name: "Flip", Moves: true} }

func (r reversal) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	indices := make([]int, in[0].Shape[r.axis])
	for i := range indices {
		indices[i] = len(indices) - 1 - i
	}
	return backend.On(env, out, in, func(b backend.Indexer, in []backend.Array) (backend.Array, error) {
		return b.Take(in[0], r.axis, indices)
	})
}

func (r reversal) Rule(_, _, g []*Expr) []*Expr { return list(Flip(g[0], r.axis)) }

// swapLast is the permutation that transposes matrices.
func swapLast(rank int) permutation {
	axes := make(permutation, rank-2, rank)
	for i := range axes {
		axes[i] = i
	}
	return append(axes, rank-1, rank-2)
}

// MatrixTranspose swaps the last two axes of x.
func MatrixTranspose(x *Expr) *Expr {
	defer formula.In("ops.MatrixTranspose")
	formula.Matrices(x)
	return Permute(x, swapLast(x.Rank())...)
}

// ConjTranspose returns the adjoint of each matrix in x.
func ConjTranspose(x *Expr) *Expr {
	defer formula.In("ops.ConjTranspose")
	return MatrixTranspose(Conj(x))
}
