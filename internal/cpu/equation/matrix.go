package equation

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/cpu/schur"
)

// double is the set of types in which the Schur method computes.
type double interface{ float64 | complex128 }

// roundoff is their ε.
const roundoff = 0x1p-52

// careful is the Schur method, on one member.
type careful[T double] struct {
	blocked *dense.Blocked[T]
	schur   *schur.Solver[T]
	epsilon float64 // is that of the operands' own type
	workers int
}

// A matrix is row-major. Methods that return one leave their operands as they are.
type matrix[T double] struct {
	rows, cols int
	data       []T
}

func zeros[T double](rows, cols int) matrix[T] { return matrix[T]{rows, cols, make([]T, rows*cols)} }

func identity[T double](n int) matrix[T] {
	m := zeros[T](n, n)
	for i := range n {
		*m.at(i, i) = 1
	}
	return m
}

func (a matrix[T]) at(i, j int) *T     { return &a.data[i*a.cols+j] }
func (a matrix[T]) row(i int) []T      { return a.data[i*a.cols:][:a.cols] }
func (a matrix[T]) view() dense.Mat[T] { return dense.RowMajor(a.data, 0, a.cols) }
func (a matrix[T]) clone() matrix[T]   { return matrix[T]{a.rows, a.cols, slices.Clone(a.data)} }
func (a matrix[T]) norm() float64      { return greatest(a.data) }

// block returns the part of a that starts at (i, j).
func (a matrix[T]) block(i, j, rows, cols int) matrix[T] {
	b := zeros[T](rows, cols)
	for k := range rows {
		copy(b.row(k), a.row(i + k)[j:])
	}
	return b
}

// place writes b into a, from (i, j) on.
func (a matrix[T]) place(i, j int, b matrix[T]) {
	for k := range b.rows {
		copy(a.row(i + k)[j:], b.row(k))
	}
}

func (a matrix[T]) adjoint() matrix[T] {
	b := zeros[T](a.cols, a.rows)
	for i := range a.rows {
		for j, x := range a.row(i) {
			*b.at(j, i) = scalar.Conj(x)
		}
	}
	return b
}

// plus returns A + factor·B.
func (a matrix[T]) plus(factor float64, b matrix[T]) matrix[T] {
	a = a.clone()
	scalar.SubtractMultiple(a.data, scalar.New[T](-factor, 0), b.data)
	return a
}

func (a matrix[T]) scaled(factor float64) matrix[T] { return zeros[T](a.rows, a.cols).plus(factor, a) }

// abs returns the moduli of the elements.
func (a matrix[T]) abs() matrix[T] {
	b := zeros[T](a.rows, a.cols)
	for i, x := range a.data {
		b.data[i] = scalar.New[T](scalar.Abs(x), 0)
	}
	return b
}

func (a matrix[T]) hermitianPart() matrix[T] {
	a = a.clone()
	symmetrize(a.rows, a.data)
	return a
}

// dot returns Σ conj(aᵢⱼ)·bᵢⱼ.
func (a matrix[T]) dot(b matrix[T]) (sum T) {
	for i, x := range a.data {
		sum += scalar.Conj(x) * b.data[i]
	}
	return sum
}

// powers stands for a diagonal matrix of powers of two, by their exponents.
type powers []int

func (p powers) inverse() powers {
	inverse := make(powers, len(p))
	for i, e := range p {
		inverse[i] = -e
	}
	return inverse
}

// between returns left·A·right, which rounds nothing.
func (a matrix[T]) between(left, right powers) matrix[T] {
	a = a.clone()
	for i, e := range left {
		for j, x := range a.row(i) {
			if e+right[j] != 0 {
				*a.at(i, j) = scalar.Ldexp(x, e+right[j])
			}
		}
	}
	return a
}

// times returns A·B.
func (c careful[T]) times(a, b matrix[T]) matrix[T] {
	product := zeros[T](a.rows, b.cols)
	c.addProduct(a.rows, b.cols, a.cols, product.view(), 1, a.view(), b.view())
	return product
}

// addProduct adds a multiple of A·B, for an A of k columns, to an m×n matrix.
func (c careful[T]) addProduct(m, n, k int, to dense.Mat[T], factor float64, a, b dense.Mat[T]) {
	if m*n*k <= smallProduct {
		c.blocked.Kernels.Multiply(m, n, k, a.At(0, 0), a.Down, 1, b.At(0, 0), b.Down, c.blocked.Kernels.TileCols, to.At(0, 0), to.Down, factor, kernel.Add)
		return
	}
	c.blocked.Multiply(&dense.Gemm[T]{M: m, N: n, K: k, C: to, A: a, B: b, Scale: factor, Mode: kernel.Add}, c.workers)
}

// smallProduct is the most terms in a product that goes straight to the micro-kernel.
const smallProduct = 1 << 15

// divide returns A⁻¹·B, which is not finite if a pivot is 0.
func (c careful[T]) divide(a, b matrix[T]) matrix[T] {
	n, x := a.rows, b.clone()
	lu, buffer := c.blocked.Scratch(n, n)
	defer pool.Put(buffer)
	pivots := make([]int, n)
	c.blocked.Copy(n, n, lu, a.view())
	factor(c.blocked, n, lu, pivots, c.workers)
	substitute(c.blocked, lanes.Dims{Rows: n, Cols: b.cols}, lu, pivots, x.view(), c.workers)
	return x
}

// greatest returns the greatest real or imaginary part, or NaN if there is one.
func greatest[T backend.Number](x []T) float64 {
	var most uint64 // Sizes are ordered as their bits are, with NaN last.
	for _, value := range x {
		if most = max(most, math.Float64bits(math.Abs(scalar.Real(value)))); scalar.IsComplex[T]() {
			most = max(most, math.Float64bits(math.Abs(scalar.Imag(value))))
		}
	}
	return math.Float64frombits(most)
}

func finite[T backend.Number](x []T) bool { return greatest(x) <= math.MaxFloat64 }

// symmetrize overwrites a matrix of order n with its Hermitian part.
func symmetrize[T backend.Number](n int, x []T) {
	for i := range n {
		row := x[i*n:][:i+1]
		for j, value := range row[:i] {
			row[j] = value*0.5 + scalar.Conj(x[j*n+i])*0.5
			x[j*n+i] = scalar.Conj(row[j])
		}
		if scalar.IsComplex[T]() {
			row[i] = scalar.New[T](scalar.Real(row[i]), 0)
		}
	}
}
