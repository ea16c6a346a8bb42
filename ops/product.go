package ops

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// MatMul returns A·B as NumPy's matmul does: a vector is a row on the left and a column on the right.
// It reads a transposed or conjugated operand in place.
func MatMul(a, b *Expr) *Expr {
	defer formula.In("ops.MatMul")
	if a.Rank() == 0 || b.Rank() == 0 {
		Failf("need vectors or matrices; got shapes %v and %v", a, b)
	}
	left, right := a.As(shape.Pad(a.Shape(), 2)...), b
	if b.Rank() == 1 {
		right = b.As(b.Size(), 1)
	}
	if left.Dim(-1) != right.Dim(-2) {
		Failf("the inner lengths must agree, (..., m, k) by (..., k, n); got shapes %v and %v", a, b)
	}
	s := formula.Batch(left, right)
	c := product{backend.Product{Scale: 1, Shape: shape.Join(s, left.Dim(-2), right.Dim(-1))}}.of(left, right)
	if a.Rank() > 1 {
		s = append(s, c.Dim(-2))
	}
	if b.Rank() > 1 {
		s = append(s, c.Dim(-1))
	}
	return c.As(s...)
}

// A product is the primitive of backend.Product. [MatMul] makes the plainest, which then takes in the
// transposes, signs, sums and masks around it. So the gradient of a solve, which has them all, is one step.
type product struct{ backend.Product }

// of returns the product, whose shape may also be wider in its batch axes than the factors.
func (p product) of(factors ...*Expr) *Expr {
	t, wanted := backend.Type(factors[0].Type()), p.Shape
	p.A, p.B = p.A.On(t), p.B.On(t)
	batch := formula.Batch(factors[0], factors[1])
	p.Shape = slices.Clone(wanted[max(0, len(wanted)-2-len(batch)):])
	for i := range len(p.Shape) - 2 {
		if batch[len(batch)+2-len(p.Shape)+i] == 1 {
			p.Shape[i] = 1
		}
	}
	return BroadcastTo(formula.New(p, formula.Like(factors[0], p.Shape), factors...), wanted...)
}

// under returns op of the product, at no cost: (A·B)ᵀ = Bᵀ·Aᵀ. The shape is the result's.
func (p product) under(op backend.Op, a, b *Expr) *Expr {
	if p.A, p.B = p.A^op, p.B^op; op.Transposes() {
		p.A, p.B, a, b = p.B, p.A, b, a
	}
	return p.of(a, b)
}

func (product) Traits() formula.Traits { return formula.Traits{Name: "Product"} }

func (p product) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.Product(out[0], p.Product, in...)
}

func (p product) Routine(formula.Spec) backend.Routine { return p.Product }

// Rule is, for C = s·a(A)·b(B) and G masked as C is (Giles, "An extended collection of matrix derivative results", 2008, §2.2.2):
//
//	dA = a(s·G·b(B)ᴴ)    dB = b(s·a(A)ᴴ·G)
func (p product) Rule(in, _, gs []*Expr) (cotangents []*Expr) {
	g := gs[0]
	if p.Mask != backend.Full {
		lo, hi := p.Mask.Band(math.MaxInt)
		g = banded(g, lo, hi)
	}
	for pair := range slices.Chunk(in, 2) {
		a, b := pair[0], pair[1]
		cotangents = append(cotangents,
			product{backend.Product{B: p.B ^ backend.Adjoint, Scale: p.Scale, Shape: a.Shape()}}.under(p.A, g, b),
			product{backend.Product{A: p.A ^ backend.Adjoint, Scale: p.Scale, Shape: b.Shape()}}.under(p.B, a, g))
	}
	return cotangents
}
