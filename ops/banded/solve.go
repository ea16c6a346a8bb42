// Package banded holds the ops on banded matrices, for formulas. See package ops.
// Their time and memory are linear in the order, and so are their derivatives'.
package banded

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

var solveOptions = []ops.Option{ops.Transpose, ops.Adjoint, ops.Vector, ops.Matrix, ops.NoCheck}

// Solve returns X with op(A)·X = B, by elimination with partial pivoting. A is zero outside a band, of which
// below diagonals lie under the main one: band[..., i, j] = A[i, i + j − below]. Places in band that
// fall outside A are never read, and their gradient is 0.
//
// Options: Transpose, Adjoint, Vector, Matrix, NoCheck.
func Solve(band *ops.Expr, below int, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("banded.Solve")
	s := system.Parse("BandedSolve", options, solveOptions...)
	batch, n, width := outline(band)
	if below < 0 || below >= width {
		ops.Failf("the band must hold the diagonal, so below must be from 0 to %d; got %d and band %v", width-1, below, band)
	}
	return system.Solve(band, b, s, factor(batch, []backend.Strip{{Order: n, Rows: n, Below: below, Width: width}}, band).solver(s.Check))
}

// outline returns the axes of a band.
func outline(band *ops.Expr) (batch []int, n, width int) {
	if band.Rank() < 2 || band.Dim(-1) == 0 {
		ops.Failf("need a band with a row for each of A's and a column for each diagonal, (..., n, diagonals); got shape %v", band)
	}
	return shape.Split(band.Shape())
}

// TridiagonalSolve is [Solve] for an A that has diag, of shape (..., n), on its diagonal, and sub and super,
// of shape (..., n − 1), under and over it. Their batch axes broadcast.
func TridiagonalSolve(sub, diag, super, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("banded.TridiagonalSolve")
	s := system.Parse("TridiagonalSolve", options, solveOptions...)
	formula.SameType(sub, diag, super)
	if min(sub.Rank(), diag.Rank(), super.Rank()) == 0 || sub.Dim(-1) != max(diag.Dim(-1)-1, 0) || super.Dim(-1) != sub.Dim(-1) {
		ops.Failf("the diagonals must be (..., n − 1), (..., n) and (..., n − 1); got shapes %v, %v and %v", sub, diag, super)
	}
	var columns []*ops.Expr
	var batches [][]int
	for _, d := range []*ops.Expr{sub, diag, super} {
		columns, batches = append(columns, d.As(shape.Join(d.Shape(), 1)...)), append(batches, d.Shape()[:d.Rank()-1])
	}
	batch, ok := shape.Broadcast(batches...)
	if !ok {
		ops.Failf("the batch axes of the diagonals must broadcast; got shapes %v, %v and %v", sub, diag, super)
	}
	n := diag.Dim(-1)
	return system.Matrix{Type: diag.Type(), Shape: shape.Join(batch, n, 3), Length: n}.Solve(b, s, factor(batch, backend.Diagonals(n), columns...).solver(s.Check))
}

// factored is a banded matrix with its factorization, which all solves with it share, as in package solve.
type factored struct {
	strips []backend.Strip
	parts  []*ops.Expr // what each strip holds
	lu     *ops.Expr
}

func factor(batch []int, strips []backend.Strip, parts ...*ops.Expr) factored {
	f, band := factored{strips: strips, parts: parts}, backend.BandOf(strips)
	if len(strips) > 1 && band.Order == 1 { // Back ends take no empty array.
		strips, parts = strips[1:2], []*ops.Expr{ops.BroadcastTo(parts[1], shape.Join(batch, 1, 1)...)}
	}
	f.lu = formula.New(lu{strips}, formula.Like(parts[0], shape.Join(batch, band.Order, band.FactorWidth())), parts...)
	return f
}

type lu struct{ strips []backend.Strip }

func (lu) Traits() formula.Traits {
	return formula.Traits{Name: "BandLU", Opaque: true, NoGradient: true}
}

func (f lu) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.BandSolver, in []backend.Array) (backend.Array, error) { return b.BandLU(f.strips, in) })
}

func (f factored) solver(check system.Check) system.Solver {
	return func(b *ops.Expr, op backend.Op) *ops.Expr {
		return formula.New(solution{f.strips, system.Simplest(op, b), check}, system.Solution(f.lu, b, f.lu.Dim(-2)), append([]*ops.Expr{f.lu, b}, f.parts...)...)
	}
}

// A solution's operands are the factorization, B, and what each strip holds.
type solution struct {
	strips []backend.Strip
	op     backend.Op
	check  system.Check
}

func (s solution) Traits() formula.Traits {
	return formula.Traits{
		Name:  "BandSolve",
		Roles: append([]formula.Role{formula.Saved, formula.Ordinary}, slices.Repeat([]formula.Role{formula.Unread}, len(s.strips))...),
	}
}

func (s solution) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return s.check.Singular(backend.On(env, out, in, func(b backend.BandSolver, in []backend.Array) (backend.Array, error) {
		return b.BandSolve(in[0], in[1], s.op, s.check.On)
	}), in[0])
}

// Rule is that of package trsm, with each strip for a mask:
//
//	dB = op(A)⁻ᴴ·G    dA = op(−dB·Xᴴ)
func (s solution) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	f, b, x := factored{s.strips, in[2:], in[0]}, in[1], out[0]
	dB := f.solver(s.check)(g[0], s.op^backend.Adjoint)
	u, v := dB, ops.Conj(x)
	if s.op.Conjugates() {
		u, v = ops.Conj(dB), x
	}
	if s.op.Transposes() {
		u, v = v, u
	}
	cotangents := []*ops.Expr{nil, ops.SumTo(dB, b.Shape())}
	for i, strip := range s.strips {
		cotangents = append(cotangents, formula.New(stripOuter{strip}, formula.SpecOf(f.parts[i]), u, v))
	}
	return cotangents
}

// Absorb spares a program without the gradient from storing the factors.
func (s solution) Absorb(in []*ops.Expr) *ops.Expr {
	factors, parts, use := formula.Absorbable[lu](in[0])
	if use != formula.Sole {
		return nil
	}
	once := elimination{factors.strips, s.op, s.check, in[0].Shape()}
	return formula.New(once, system.Solution(in[0], in[1], in[0].Dim(-2)), append([]*ops.Expr{in[1]}, parts...)...)
}

// An elimination factors and solves in one pass. Its operands are B, and what each strip holds.
type elimination struct {
	strips  []backend.Strip
	op      backend.Op
	check   system.Check
	luShape []int
}

func (elimination) Traits() formula.Traits {
	return formula.Traits{Name: "BandSolveOnce", NoGradient: true}
}

func (e elimination) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return e.check.Singular(backend.On(env, out, in, func(b backend.BandSolver, in []backend.Array) (backend.Array, error) {
		return b.BandSolveOnce(e.strips, in[1:], in[0], e.op, e.check.On)
	}), &backend.Array{Shape: e.luShape})
}
