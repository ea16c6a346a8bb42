package prim

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// band keeps the elements with lo ≤ column − row ≤ hi. It is its own adjoint.
func band(x *Expr, lo, hi int) *Expr {
	_, rows, cols := Matrices(x)
	lo, hi = min(max(lo, -rows), cols), min(max(hi, -rows), cols)
	return formula.New(&formula.Primitive{
		Name: "Band", Params: [2]int{lo, hi},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Band(in[0], lo, hi) },
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.Band(*out, in[0], lo, hi)
		},
		Rule:   func(_ []*Expr, _, g *Expr) []*Expr { return list(band(g, lo, hi)) },
		Absorb: func(in []*Expr) *Expr { return absorbProduct(in[0], lo, hi) },
	}, x.Type(), x.Shape(), x)
}

// absorbProduct computes only the triangle of a square product that nothing else reads, in half the time.
func absorbProduct(x *Expr, lo, hi int) *Expr {
	p, factors, alone, ok := formula.Absorbable[backend.Product](x)
	n := x.Dim(-1)
	if !ok || !alone || p.Mask != backend.Full || x.Dim(-2) != n {
		return nil
	}
	switch [2]int{lo, hi} {
	case [2]int{-n, 0}:
		p.Mask = backend.Lower
	case [2]int{0, n}:
		p.Mask = backend.Upper
	default:
		return nil
	}
	return product(p, factors...)
}

// Tril zeroes what lies above the k-th diagonal.
func Tril(x *Expr, k int) *Expr { return band(x, math.MinInt, k) }

// Triu zeroes what lies below the k-th diagonal.
func Triu(x *Expr, k int) *Expr { return band(x, k, math.MaxInt) }

// Masked zeroes what lies outside t.
func Masked(x *Expr, t backend.Triangle) *Expr {
	if t == backend.Full {
		return x
	}
	lo, hi := t.Band(math.MaxInt)
	return band(x, lo, hi)
}

// HalfTril keeps the lower triangle and halves the diagonal. It is its own adjoint.
func HalfTril(x *Expr) *Expr { return Scale(Add(Tril(x, 0), Tril(x, -1)), 0.5) }

// diagonalOf picks the diagonals of a stack of matrices of shape s.
func diagonalOf(s []int) Selection {
	batch, rows, cols := shape.Split(s)
	strides := shape.Join(shape.Strides(s, s)[:len(batch)], cols+1)
	return Select(s, backend.View{Shape: shape.Join(batch, min(rows, cols)), Strides: strides})
}

// Diagonal returns the main diagonal of each matrix.
func Diagonal(x *Expr) *Expr {
	Matrices(x)
	return diagonalOf(x.Shape()).Gather(x)
}

// Trace returns the sum of each main diagonal.
func Trace(x *Expr) *Expr { return Sum(Diagonal(x), -1) }

// DiagEmbed makes each vector of v the diagonal of a matrix.
func DiagEmbed(v *Expr) *Expr {
	if v.Rank() == 0 {
		formula.Failf("need a vector or a stack of them, (..., n); got a scalar")
	}
	return diagonalOf(shape.Join(v.Shape(), v.Dim(-1))).Scatter(v)
}

// AddDiagonal returns A + diag(d). The shape of d broadcasts with that of A's diagonal.
func AddDiagonal(a, d *Expr) *Expr {
	SameType(a, d)
	_, rows, cols := Matrices(a)
	common, ok := shape.Broadcast(diagonalOf(a.Shape()).Part, d.Shape())
	if !ok || common[len(common)-1] != min(rows, cols) {
		formula.Failf("the addend must broadcast with the diagonal, (..., %d); got shapes %v and %v", min(rows, cols), a, d)
	}
	s := shape.Join(common[:len(common)-1], rows, cols)
	diagonal := diagonalOf(s)
	return formula.New(&formula.Primitive{
		Name: "AddDiagonal",
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.Scatter(*out, in[0], in[1], diagonal.View())
		},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.Scatter(in[0], in[1], diagonal.View())
		},
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(g, diagonal.Gather(g)) },
	}, a.Type(), s, BroadcastTo(a, s...), BroadcastTo(d, common...))
}
