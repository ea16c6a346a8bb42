// Package banded holds the ops on banded matrices, for formulas. See package ops.
// Their time and memory are linear in the order, and so are their derivatives'.
package banded

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

var solveOptions = []ops.Option{ops.Transpose, ops.Adjoint, ops.Vector, ops.Matrix, ops.NoCheck}

// Solve is backsolve.BandedSolve.
func Solve(band *ops.Expr, below int, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("BandedSolve", options, solveOptions...)
	batch, n, width := outline(band)
	if below < 0 || below >= width {
		formula.Failf("the band must hold the diagonal, so below must be from 0 to %d; got %d and band %v", width-1, below, band)
	}
	return system.Solve(band, b, s, factor(batch, []backend.Strip{{Order: n, Rows: n, Below: below, Width: width}}, band))
}

// outline returns the axes of a band.
func outline(band *ops.Expr) (batch []int, n, width int) {
	if band.Rank() < 2 || band.Dim(-1) == 0 {
		formula.Failf("need a band with a row for each of A's and a column for each diagonal, (..., n, diagonals); got shape %v", band)
	}
	return shape.Split(band.Shape())
}

// TridiagonalSolve is backsolve.TridiagonalSolve.
func TridiagonalSolve(sub, diag, super, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("TridiagonalSolve", options, solveOptions...)
	prim.SameType(sub, diag, super)
	if min(sub.Rank(), diag.Rank(), super.Rank()) == 0 || sub.Dim(-1) != max(diag.Dim(-1)-1, 0) || super.Dim(-1) != sub.Dim(-1) {
		formula.Failf("the diagonals must be (..., n − 1), (..., n) and (..., n − 1); got shapes %v, %v and %v", sub, diag, super)
	}
	var columns []*ops.Expr
	var batches [][]int
	for _, d := range []*ops.Expr{sub, diag, super} {
		columns, batches = append(columns, d.As(shape.Join(d.Shape(), 1)...)), append(batches, d.Shape()[:d.Rank()-1])
	}
	batch, ok := shape.Broadcast(batches...)
	if !ok {
		formula.Failf("the batch axes of the diagonals must broadcast; got shapes %v, %v and %v", sub, diag, super)
	}
	n := diag.Dim(-1)
	asBand := formula.Input(diag.Type(), shape.Join(batch, n, 3)) // lends its shape to the reading of b
	return system.Solve(asBand, b, s, factor(batch, backend.Diagonals(n), columns...))
}

// factored is a banded matrix with its factorization, which all solves with it share, as in package solve.
type factored struct {
	strips []backend.Strip
	parts  []*ops.Expr // what each strip holds
	lu     *ops.Expr
}

func factor(batch []int, strips []backend.Strip, parts ...*ops.Expr) factored {
	f, band := factored{strips: strips, parts: parts}, backend.BandOf(strips)
	if len(strips) > 1 && band.Order == 1 { // back ends take no empty array
		strips, parts = strips[1:2], []*ops.Expr{ops.BroadcastTo(parts[1], shape.Join(batch, 1, 1)...)}
	}
	f.lu = formula.New(&formula.Primitive{
		Name: "BandLU", Params: strips, Opaque: true,
		Run: formula.On(func(be backend.BandSolver, in []backend.Array) (backend.Array, error) { return be.BandLU(strips, in) }),
	}, parts[0].Type(), shape.Join(batch, band.Order, band.FactorWidth()), parts...)
	return f
}

// Solve returns X with op(A)·X = B. Its rule is [system.Rule], with each strip for a mask.
func (f factored) Solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	strips, luShape := f.strips, f.lu.Shape()
	op = op.On(b.Type())
	return formula.New(&formula.Primitive{
		Name: "BandSolve", Params: []any{op, check, strips},
		Roles: append([]formula.Role{formula.Saved, formula.Ordinary}, slices.Repeat([]formula.Role{formula.Unread}, len(strips))...),
		Run: formula.On(func(be backend.BandSolver, in []backend.Array) (backend.Array, error) {
			x, err := be.BandSolve(in[0], in[1], op, check.On)
			return x, formula.Singular(err, check.Call, luShape)
		}),
		Absorb: func(in []*ops.Expr) *ops.Expr { // A program without the gradient need not store the factors.
			read, parts, alone, ok := formula.Absorbable[[]backend.Strip](in[0])
			if !ok || !alone {
				return nil
			}
			return formula.New(&formula.Primitive{
				Name: "BandSolveOnce", Params: []any{op, check, read},
				Run: formula.On(func(be backend.BandSolver, in []backend.Array) (backend.Array, error) {
					x, err := be.BandSolveOnce(read, in[1:], in[0], op, check.On)
					return x, formula.Singular(err, check.Call, luShape)
				}),
			}, in[1].Type(), system.SolutionShape(in[0], in[1], in[0].Dim(-2)), append([]*ops.Expr{in[1]}, parts...)...)
		},
		Rule: func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
			db := factored{strips, in[2:], in[0]}.Solve(g, op^backend.Adjoint, system.Unchecked)
			u, v := db, ops.Conj(x)
			if op.Conjugates() {
				u, v = ops.Conj(db), x
			}
			if op.Transposes() {
				u, v = v, u
			}
			cotangents := []*ops.Expr{nil, ops.SumTo(db, in[1].Shape())}
			for i, s := range strips {
				cotangents = append(cotangents, outer(s, in[2+i].Shape(), u, v))
			}
			return cotangents
		},
	}, b.Type(), system.SolutionShape(f.lu, b, f.lu.Dim(-2)), append([]*ops.Expr{f.lu, b}, f.parts...)...)
}

// outer returns the strip s of −U·Vᵀ, summed down to the given shape. With G the matrix that its cotangent is a strip of:
//
//	dU = −G·conj(V)    dV = −Gᵀ·conj(U)
//
// Only higher derivatives need those products, so they are written one diagonal at a time.
func outer(s backend.Strip, to []int, u, v *ops.Expr) *ops.Expr {
	return formula.New(&formula.Primitive{
		Name: "StripOuter", Params: s,
		Run: formula.On(func(be backend.BandSolver, in []backend.Array) (backend.Array, error) {
			return be.StripOuter(s, to[:len(to)-2], in[0], in[1])
		}),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			whole := in[0].Shape()
			du, dv := formula.Zeros(in[0]), formula.Zeros(in[1])
			for j := range s.Width {
				if lo, hi := s.Diagonal(j); lo < hi {
					k, diagonal := in[0].Dim(-1), block(to, lo, j, hi-lo, 1).Gather(g)
					rows, columns := block(whole, s.Top+lo, 0, hi-lo, k), block(whole, s.Column(lo, j), 0, hi-lo, k)
					du = ops.Sub(du, rows.Scatter(ops.Mul(diagonal, ops.Conj(columns.Gather(in[1])))))
					dv = ops.Sub(dv, columns.Scatter(ops.Mul(diagonal, ops.Conj(rows.Gather(in[0])))))
				}
			}
			return []*ops.Expr{du, dv}
		},
	}, u.Type(), to, u, v)
}

// block picks some rows and columns, from element (i, j) on, of each matrix in an array of shape whole.
func block(whole []int, i, j, rows, cols int) prim.Selection {
	batch, _, width := shape.Split(whole)
	return prim.Select(whole, backend.View{Offset: i*width + j, Shape: shape.Join(batch, rows, cols), Strides: shape.Strides(whole, whole)})
}
