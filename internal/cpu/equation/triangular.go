package equation

import (
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// triangular overwrites C with L⁻¹(C), for the operator on the triangular factors of A and B.
func (c careful[T]) triangular(l operator[T], rhs matrix[T]) {
	r := recursion[T]{careful: c}
	if l.discrete {
		r.spare = make([]T, len(rhs.data))
	}
	r.solve(rhs.rows, rhs.cols, l.a.t.view(), l.b.t.view(), rhs.view())
}

// A recursion halves the greater side of the equation, which puts nearly all the work in products (Jonsson and Kågström, 2002).
type recursion[T double] struct {
	careful[T]
	spare []T // is nil in continuous time
}

// solve is for an m×n matrix X, which holds C at first.
func (r *recursion[T]) solve(m, n int, a, b, x dense.Mat[T]) {
	rows, cols := cut(m, a), cut(n, b)
	switch {
	case rows > 0 && (m >= n || cols == 0):
		known := x.From(rows, 0)
		r.solve(m-rows, n, a.From(rows, rows), b, known)
		factor := -1.0
		if r.spare != nil {
			factor, known = 1, r.product(m-rows, n, n, known, b)
		}
		r.addProduct(rows, n, m-rows, x, factor, a.From(0, rows), known)
		r.solve(rows, n, a, b, x)
	case cols > 0:
		r.solve(m, cols, a, b, x)
		factor, known := -1.0, x
		if r.spare != nil {
			factor, known = 1, r.product(m, cols, m, a, x)
		}
		r.addProduct(m, n-cols, cols, x.From(0, cols), factor, known, b.From(0, cols))
		r.solve(m, n-cols, a, b.From(cols, cols), x.From(0, cols))
	default:
		r.blocks(m, n, a, b, x)
	}
}

// cut returns where to halve a Schur form of order n between its blocks, or 0 if it is one block.
func cut[T double](n int, t dense.Mat[T]) int {
	half := n / 2
	if half > 0 && *t.At(half, half-1) != 0 {
		return (half + 1) % n
	}
	return half
}

// product returns the m×n matrix A·B, in the spare memory.
func (r *recursion[T]) product(m, n, k int, a, b dense.Mat[T]) dense.Mat[T] {
	clear(r.spare[:m*n])
	product := dense.RowMajor(r.spare, 0, n)
	r.addProduct(m, n, k, product, 1, a, b)
	return product
}

// blocks solves for two diagonal blocks, as a system of up to four unknowns. A pivot of 0 leaves X not finite.
func (r *recursion[T]) blocks(m, n int, a, b, x dense.Mat[T]) {
	var system [4][5]T // The right-hand side is the last column.
	size := m * n
	for p := range size {
		i, j := p/n, p%n
		system[p][4] = *x.At(i, j)
		for q := range size {
			k, l := q/n, q%n
			if r.spare != nil {
				system[p][q] = -*a.At(i, k) * *b.At(l, j)
				continue
			}
			if j == l {
				system[p][q] += *a.At(i, k)
			}
			if i == k {
				system[p][q] += *b.At(l, j)
			}
		}
		if r.spare != nil {
			system[p][p]++
		}
	}
	for p := range size {
		for q := p + 1; q < size; q++ {
			if scalar.GreaterPart(system[q][p]) > scalar.GreaterPart(system[p][p]) {
				system[p], system[q] = system[q], system[p]
			}
		}
		for q := p + 1; q < size; q++ {
			scalar.SubtractMultiple(system[q][p+1:], system[q][p]/system[p][p], system[p][p+1:])
		}
	}
	for p := size - 1; p >= 0; p-- {
		value := system[p][4] / system[p][p]
		*x.At(p/n, p%n) = value
		for q := range p {
			system[q][4] -= system[q][p] * value
		}
	}
}
