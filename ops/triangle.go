package ops

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Tril returns x with zeros above the k-th diagonal.
func Tril(x *Expr, k int) *Expr {
	defer formula.In("ops.Tril")
	return banded(x, math.MinInt, k)
}

// Triu returns x with zeros below the k-th diagonal.
func Triu(x *Expr, k int) *Expr {
	defer formula.In("ops.Triu")
	return banded(x, k, math.MaxInt)
}

func banded(x *Expr, lo, hi int) *Expr {
	_, rows, cols := formula.Matrices(x)
	return formula.New(band{min(max(lo, -rows), cols), min(max(hi, -rows), cols)}, formula.SpecOf(x), x)
}

// A band keeps the elements with lo ≤ column − row ≤ hi. It is its own adjoint.
type band struct{ lo, hi int }

func (band) Traits() formula.Traits { return formula.Traits{Name: "Band"} }

func (b band) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.Band(out[0], in[0], b.lo, b.hi)
}

func (b band) Routine(formula.Spec) backend.Routine { return backend.Banding{Lo: b.lo, Hi: b.hi} }

func (b band) Rule(_, _, g []*Expr) []*Expr { return list(banded(g[0], b.lo, b.hi)) }

// diagonalOf picks the diagonals of a stack of matrices of shape s.
func diagonalOf(s []int) backend.View {
	batch, rows, cols := shape.Split(s)
	strides := shape.Join(shape.Strides(s, s)[:len(batch)], cols+1)
	return backend.View{Shape: shape.Join(batch, min(rows, cols)), Strides: strides}
}

// Diagonal returns the main diagonal of each matrix.
func Diagonal(x *Expr) *Expr {
	defer formula.In("ops.Diagonal")
	formula.Matrices(x)
	return gathered(x, diagonalOf(x.Shape()))
}

// Trace returns the sum of each main diagonal.
func Trace(x *Expr) *Expr {
	defer formula.In("ops.Trace")
	return Sum(Diagonal(x), -1)
}

// DiagEmbed returns the diagonal matrix of each vector.
func DiagEmbed(v *Expr) *Expr {
	defer formula.In("ops.DiagEmbed")
	if v.Rank() == 0 {
		Failf("need a vector or a stack of them, (..., n); got a scalar")
	}
	s := shape.Join(v.Shape(), v.Dim(-1))
	return formula.New(scatter{diagonalOf(s)}, formula.Like(v, s), v)
}

// AddDiagonal returns A + diag(d), where d broadcasts with A's diagonal.
func AddDiagonal(a, d *Expr) *Expr {
	defer formula.In("ops.AddDiagonal")
	formula.SameType(a, d)
	_, rows, cols := formula.Matrices(a)
	common, ok := shape.Broadcast(diagonalOf(a.Shape()).Shape, d.Shape())
	if !ok || common[len(common)-1] != min(rows, cols) {
		Failf("the addend must broadcast with the diagonal, (..., %d); got shapes %v and %v", min(rows, cols), a, d)
	}
	s := shape.Join(common[:len(common)-1], rows, cols)
	return formula.New(scatter{diagonalOf(s)}, formula.Like(a, s), BroadcastTo(d, common...), BroadcastTo(a, s...))
}
