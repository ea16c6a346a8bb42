package prim

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// MatMul is NumPy's matmul: a vector is a row on the left and a column on the right.
func MatMul(a, b *Expr) *Expr {
	if a.Rank() == 0 || b.Rank() == 0 {
		formula.Failf("need vectors or matrices; got shapes %v and %v", a, b)
	}
	left, right := a.As(shape.Pad(a.Shape(), 2)...), b
	if b.Rank() == 1 {
		right = b.As(b.Size(), 1)
	}
	if left.Dim(-1) != right.Dim(-2) {
		formula.Failf("the inner lengths must agree, (..., m, k) by (..., k, n); got shapes %v and %v", a, b)
	}
	c := Times(left, backend.Plain, right, backend.Plain)
	s, _, _ := shape.Split(c.Shape())
	if a.Rank() > 1 {
		s = append(s, c.Dim(-2))
	}
	if b.Rank() > 1 {
		s = append(s, c.Dim(-1))
	}
	return c.As(s...)
}

// Times returns opA(A)·opB(B).
func Times(a *Expr, opA backend.Op, b *Expr, opB backend.Op) *Expr {
	batch := Batch(a, b)
	p := backend.Product{A: opA, B: opB, Scale: 1}
	_, rowsA, colsA := shape.Split(a.Shape())
	_, rowsB, colsB := shape.Split(b.Shape())
	rows, _ := p.A.Dims(rowsA, colsA)
	_, cols := p.B.Dims(rowsB, colsB)
	p.Shape = shape.Join(batch, rows, cols)
	return product(p, a, b)
}

// OuterSum returns op(scale·Σᵢ Uᵢ·Vᵢᴴ), masked, and summed over batch axes down to shape s,
// as one node. The gradient of every matrix in this library has that form.
// It takes U₁, V₁ and perhaps U₂, V₂.
func OuterSum(op backend.Op, scale float64, mask backend.Triangle, s []int, factors ...*Expr) *Expr {
	return productOp(op, backend.Product{B: backend.Adjoint, Scale: scale, Mask: mask, Shape: s}, factors...)
}

// productOp applies op to a product at no cost: (A·B)ᵀ = Bᵀ·Aᵀ. The mask and shape are the result's.
func productOp(op backend.Op, p backend.Product, factors ...*Expr) *Expr {
	p.A, p.B = p.A^op, p.B^op
	if op.Transposes() {
		p.A, p.B = p.B, p.A
		factors = slices.Clone(factors)
		slices.Reverse(factors)
	}
	return product(p, factors...)
}

// product is backend.Product, with a result that may also be wider in its batch axes than the factors.
//
// For C = s·a(A)·b(B) and G masked as C is: dA = a(s·G·b(B)ᴴ) and dB = b(s·a(A)ᴴ·G).
func product(p backend.Product, factors ...*Expr) *Expr {
	t, wanted := factors[0].Type(), p.Shape
	p.A, p.B = p.A.On(t), p.B.On(t)
	batch := Batch(factors[0], factors[1])
	p.Shape = slices.Clone(wanted[max(0, len(wanted)-2-len(batch)):])
	for i := range len(p.Shape) - 2 {
		if batch[len(batch)+2-len(p.Shape)+i] == 1 {
			p.Shape[i] = 1
		}
	}
	return BroadcastTo(formula.New(&formula.Primitive{
		Name: "Product", Params: p,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Product(p, in...) },
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.Product(*out, p, in...)
		},
		Absorb: func(in []*Expr) *Expr { return absorbTransposes(p, in) },
		Rule: func(in []*Expr, _, g *Expr) (cotangents []*Expr) {
			g = Masked(g, p.Mask)
			for pair := range slices.Chunk(in, 2) {
				a, b := pair[0], pair[1]
				cotangents = append(cotangents,
					productOp(p.A, backend.Product{B: p.B ^ backend.Adjoint, Scale: p.Scale, Shape: a.Shape()}, g, b),
					productOp(p.B, backend.Product{A: p.A ^ backend.Adjoint, Scale: p.Scale, Shape: b.Shape()}, a, g))
			}
			return cotangents
		},
	}, t, p.Shape, factors...), wanted...)
}

// absorbTransposes has a product read a transposed factor in place.
func absorbTransposes(p backend.Product, factors []*Expr) *Expr {
	a, moreA := untransposed(factors[0])
	b, moreB := untransposed(factors[1])
	if len(factors) > 2 || moreA|moreB == backend.Plain {
		return nil
	}
	p.A, p.B = p.A^moreA, p.B^moreB
	return product(p, a, b)
}
