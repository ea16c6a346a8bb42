package ops

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
)

// band keeps the elements with lo ≤ column − row ≤ hi. It is its own adjoint.
func band(x *node.Expr, lo, hi int) *node.Expr {
	_, rows, cols := Matrices(x)
	lo, hi = min(max(lo, -rows), cols), min(max(hi, -rows), cols)
	return node.New(&node.Kernel{
		Name: "Band", Params: [2]int{lo, hi},
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Band(in[0], lo, hi) },
		Rule: func(_ []*node.Expr, _, g *node.Expr) []*node.Expr { return list(band(g, lo, hi)) },
	}, x.Type, x.Shape, x)
}

// Tril zeroes what lies above the k-th diagonal.
func Tril(x *node.Expr, k int) *node.Expr { return band(x, math.MinInt, k) }

// Triu zeroes what lies below the k-th diagonal.
func Triu(x *node.Expr, k int) *node.Expr { return band(x, k, math.MaxInt) }

// Masked zeroes what lies outside t.
func Masked(x *node.Expr, t backend.Triangle) *node.Expr {
	if t == backend.Full {
		return x
	}
	lo, hi := t.Band(math.MaxInt)
	return band(x, lo, hi)
}

// HalfTril keeps the lower triangle and halves the diagonal. It is its own adjoint.
func HalfTril(x *node.Expr) *node.Expr { return Scale(Add(Tril(x, 0), Tril(x, -1)), 0.5) }

// diagonalOf picks the diagonals of a stack of matrices of shape s.
func diagonalOf(s []int) Selection {
	batch, rows, cols := shape.Split(s)
	strides := shape.Join(shape.Strides(s, s)[:len(batch)], cols+1)
	return Select(s, backend.View{Shape: shape.Join(batch, min(rows, cols)), Strides: strides})
}

// Diagonal returns the main diagonal of each matrix.
func Diagonal(x *node.Expr) *node.Expr {
	Matrices(x)
	return diagonalOf(x.Shape).Gather(x)
}

// Trace returns the sum of each main diagonal.
func Trace(x *node.Expr) *node.Expr { return Sum(Diagonal(x), -1) }

// DiagEmbed makes each vector of v the diagonal of a matrix.
func DiagEmbed(v *node.Expr) *node.Expr {
	if v.Rank() == 0 {
		node.Failf("need a vector or a stack of them, (..., n); got a scalar")
	}
	return diagonalOf(shape.Join(v.Shape, v.Shape[v.Rank()-1])).Scatter(v)
}

// Identity returns the identity matrix of order n.
func Identity(t backend.Type, n int) *node.Expr { return DiagEmbed(BroadcastTo(Const(t, 1), n)) }

// AddDiagonal returns A + diag(d). The shape of d broadcasts with that of A's diagonal.
func AddDiagonal(a, d *node.Expr) *node.Expr {
	sameType(a, d)
	_, rows, cols := Matrices(a)
	common, ok := shape.Broadcast(diagonalOf(a.Shape).Part, d.Shape)
	if !ok || common[len(common)-1] != min(rows, cols) {
		node.Failf("the addend must broadcast with the diagonal, (..., %d); got shapes %v and %v", min(rows, cols), a, d)
	}
	s := shape.Join(common[:len(common)-1], rows, cols)
	diagonal := diagonalOf(s)
	return node.New(&node.Kernel{
		Name: "AddDiagonal",
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.Scatter(in[0], in[1], diagonal.View())
		},
		Rule: func(_ []*node.Expr, _, g *node.Expr) []*node.Expr { return list(g, diagonal.Gather(g)) },
	}, a.Type, s, BroadcastTo(a, s...), BroadcastTo(d, common...))
}
