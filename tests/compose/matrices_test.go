package compose

import (
	"slices"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
)

// This file draws masks, products and solves.

func (v *variable) matrices() (batch []int, rows, cols int) {
	r := v.rank() - 2
	return v.shape[:r], v.shape[r], v.shape[r+1]
}

func (d *drawer) mask(x *variable) *variable {
	x, k := d.ranked(x, 2), choose(d, 0, 0, 0, -1, 1, 2)
	switch d.IntN(5) {
	case 0, 1:
		return d.call1("Tril", x, func(x *ops.Expr) *ops.Expr { return ops.Tril(x, k) }, func(x *value) *value { return band(x, -far, k) }, k)
	case 2, 3:
		return d.call1("Triu", x, func(x *ops.Expr) *ops.Expr { return ops.Triu(x, k) }, func(x *value) *value { return band(x, k, far) }, k)
	}
	return d.call1("Diagonal", x, ops.Diagonal, diagonal)
}

func (d *drawer) transpose(x *variable) *variable {
	if d.oneIn(2) {
		return d.call1("ConjTranspose", x, ops.ConjTranspose, adjoint)
	}
	return d.call1("MatrixTranspose", x, ops.MatrixTranspose, transpose)
}

// decorate applies, or does not, one of the ops that a product could do on the way. It keeps the shape.
func (d *drawer) decorate(x *variable) *variable {
	switch d.IntN(8) {
	case 0:
		return d.call1("Neg", x, ops.Neg, neg)
	case 1:
		return d.call1("Conj", x, ops.Conj, conj)
	case 2:
		return d.scale(x, choose(d, -.5, 2))
	case 3:
		if y := d.mask(x); slices.Equal(y.shape, x.shape) {
			return y
		}
	}
	return x
}

// stack returns matrices of the given size, in a batch that broadcasts with x's.
func (d *drawer) stack(x *variable, rows, cols int) *variable {
	batch, m, n := x.matrices()
	batch = d.partner(batch, d.elements/max(1, max(m, n, rows, cols)*max(rows, cols)))
	if d.oneIn(3) {
		return d.decorate(d.transpose(d.decorate(d.operand(x.typ, join(batch, cols, rows)))))
	}
	return d.decorate(d.operand(x.typ, join(batch, rows, cols)))
}

func (d *drawer) matMul(a, b *variable) *variable { return d.call2("MatMul", a, b, ops.MatMul, matMul) }

// product multiplies x by something, and follows that with ops that could be fused into it.
func (d *drawer) product(x *variable) *variable {
	x = d.decorate(d.ranked(x, 2))
	batch, m, n := x.matrices()
	var p *variable
	switch d.IntN(6) {
	case 0:
		return d.call2("MatMul", x, d.operand(x.typ, []int{n}), ops.MatMul, func(a, v *value) *value {
			return reshape(matMul(a, reshape(v, n, 1)), join(batch, m)...)
		})
	case 1:
		if m <= n {
			p = d.matMul(x, d.transpose(x))
		} else {
			p = d.matMul(d.transpose(x), x)
		}
	case 2, 3:
		p = d.matMul(d.stack(x, min(d.length(), 2*m+1), m), x)
	default:
		p = d.matMul(x, d.stack(x, n, min(d.length(), 2*n+1)))
	}
	for range d.IntN(5) {
		if p.rank() < 2 {
			break
		}
		p = d.epilogue(p)
	}
	return p
}

func (d *drawer) epilogue(p *variable) *variable {
	batch, m, n := p.matrices()
	var q *variable
	switch d.IntN(9) {
	case 0, 1:
		if len(batch) == 0 {
			return d.mask(p)
		} else if d.oneIn(2) {
			return d.sumTo(p, resized(p.shape, d.IntN(len(batch)), 1))
		}
		return d.sum(p, d.axes(len(batch)))
	case 2:
		return d.mask(p)
	case 3:
		return d.transpose(p)
	case 4:
		return d.call1("Neg", p, ops.Neg, neg)
	case 5:
		return d.call1("Conj", p, ops.Conj, conj)
	case 6:
		k := d.length()
		q = d.decorate(d.matMul(d.stack(p, m, k), d.operand(p.typ, []int{k, n})))
	default:
		q = d.operand(p.typ, d.partner(p.shape, d.elements))
	}
	if d.oneIn(2) {
		p, q = q, p
	}
	if d.oneIn(2) {
		return d.call2("Sub", p, q, ops.Sub, sub)
	}
	return d.call2("Add", p, q, ops.Add, add)
}

// solve makes well-conditioned matrices of x, and solves with them once or twice.
func (d *drawer) solve(x *variable) *variable {
	x = d.ranked(x, 2)
	batch, rows, cols := x.matrices()
	n, definite := min(rows, cols), d.oneIn(3)
	a := d.squash(d.fit(x, x.typ, join(batch, n, n)))
	if definite {
		a = d.matMul(a, d.call1("ConjTranspose", a, ops.ConjTranspose, adjoint))
	}
	a = d.call1("AddDiagonal", d.scale(a, 1/float64(max(n, 1))),
		func(a *ops.Expr) *ops.Expr { return ops.AddDiagonal(a, ops.Constant(a.Type(), 1)) },
		func(a *value) *value { return add(a, identity(n)) }, 1)

	var options []ops.Option
	triangular, upper := definite || d.oneIn(2), d.oneIn(2)
	if triangular && upper {
		options = append(options, ops.Upper)
	}
	if definite {
		a = d.call1("Cholesky", a, func(a *ops.Expr) *ops.Expr { return cholesky.Factor(a, options...) }, func(a *value) *value {
			if upper {
				return adjoint(factor(a))
			}
			return factor(a)
		}, options)
	}
	triangle := func(a *value, skip int) *value {
		if upper {
			return band(a, skip, far)
		}
		return band(a, -far, -skip)
	}
	for range 1 + d.IntN(2) {
		turned := slices.Concat(options, choose(d, nil, nil, []ops.Option{ops.Transpose}, []ops.Option{ops.Adjoint}))
		switch {
		case definite && d.oneIn(2):
			x = d.system("CholeskySolve", cholesky.Solve, a, options, func(a *value) *value {
				if a = triangle(a, 0); upper {
					a = adjoint(a)
				}
				return matMul(a, adjoint(a))
			})
		case triangular && d.oneIn(4):
			x = d.system("TriangularSolve", trsm.Solve, a, append(turned, ops.UnitDiagonal), func(a *value) *value { return add(triangle(a, 1), identity(n)) })
		case triangular:
			x = d.system("TriangularSolve", trsm.Solve, a, turned, func(a *value) *value { return triangle(a, 0) })
		case d.oneIn(4):
			x = d.call1("Inv", a, func(a *ops.Expr) *ops.Expr { return solve.Inv(a) }, inverse)
		default:
			x = d.system("Solve", solve.Solve, a, turned, func(a *value) *value { return a })
		}
	}
	return x
}

// system solves for a right-hand side in any of its readings. The solver takes a to stand for matrix(a).
func (d *drawer) system(name string, solver func(a, b *ops.Expr, options ...ops.Option) *ops.Expr, a *variable, options []ops.Option, matrix func(*value) *value) *variable {
	batch, n, _ := a.matrices()
	var b *variable
	switch d.IntN(3) {
	case 0:
		options, b = slices.Concat(options, []ops.Option{ops.Vector}), d.operand(a.typ, join(d.partner(batch, d.elements/max(1, n*n)), n))
	case 1:
		options, b = slices.Concat(options, []ops.Option{ops.Matrix, ops.Right}), d.stack(a, d.length(), n)
	default:
		options, b = slices.Concat(options, []ops.Option{ops.Matrix}), d.stack(a, n, d.length())
	}
	return d.call2(name, a, b, func(a, b *ops.Expr) *ops.Expr { return solver(a, b, options...) }, func(a, b *value) *value {
		inv := inverse(matrix(a))
		if slices.Contains(options, ops.Transpose) {
			inv = transpose(inv)
		} else if slices.Contains(options, ops.Adjoint) {
			inv = adjoint(inv)
		}
		switch {
		case slices.Contains(options, ops.Vector):
			x := matMul(inv, reshape(b, join(b.Shape, 1)...))
			return reshape(x, x.Shape[:len(x.Shape)-1]...)
		case slices.Contains(options, ops.Right):
			return matMul(b, inv)
		}
		return matMul(inv, b)
	}, options)
}
