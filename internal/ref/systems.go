package ref

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Solver returns X with op(A)·X = B, for a stack of matrices A and one matrix B for each.
type Solver func(a, b Array, op backend.Op, check bool) (Array, error)

// Wilkinson returns a well-conditioned matrix that partial pivoting makes grow by 2ⁿ⁻¹. Its determinant is that too.
func Wilkinson(n int) Array {
	return Matrix(n, n, func(i, j int) complex128 {
		switch {
		case i == j || j == n-1:
			return 1
		case j < i:
			return -1
		}
		return 0
	})
}

// Hilbert returns the matrix of 1/(i + j + 1).
func Hilbert(n int) Array {
	return Matrix(n, n, func(i, j int) complex128 { return complex(1/float64(i+j+1), 0) })
}

// among returns a stack of count matrices with a in the middle and at the end. The others are easy, and have a's zeros.
func (r Rig) among(count int, a Array) Array {
	easy := r.Dominant(a.Shape...).Entries(func(i, j int, x complex128) complex128 {
		if i != j && a.At(i, j) == 0 {
			return 0
		}
		return x
	})
	members := slices.Repeat([]Array{easy}, count)
	members[count/2], members[count-1] = a, a
	return Stack([]int{count}, members...).Rounded(r.Type)
}

// turned multiplies each row of a complex matrix by a power of i.
func (r Rig) turned(a Array) Array {
	if !r.Type.IsComplex() {
		return a
	}
	return a.Entries(func(i, _ int, x complex128) complex128 { return x * []complex128{1, 1i, -1, -1i}[i%4] })
}

// SolvesScaled holds a solver to the accuracy that a allows, on a matrix that is a with its rows and columns multiplied by powers of two.
func (r Rig) SolvesScaled(solve Solver, count int, a Array, rows, cols func(int) int, what ...any) {
	r.Helper()
	by := func(x Array, sign int, exponent func(int) int) Array {
		return x.Entries(func(i, _ int, x complex128) complex128 { return x * complex(math.Ldexp(1, sign*exponent(i)), 0) })
	}
	a = r.turned(a).Rounded(r.Type)
	scaled := a.Entries(func(i, j int, x complex128) complex128 { return x * complex(math.Ldexp(1, rows(i)+cols(j)), 0) })
	for _, op := range []backend.Op{backend.Plain, backend.Transpose, backend.Adjoint, backend.Conjugate} {
		left, right := rows, cols
		if op.Transposes() {
			left, right = cols, rows
		}
		b := r.Normal(a.Rows(), 2)
		x, err := solve(r.among(count, scaled), by(b, 1, left).Repeated([]int{count}), op.On(r.Type), true)
		if err != nil {
			r.Fatal(what, op, err)
		}
		for _, member := range []int{count / 2, count - 1} {
			r.Solves(a.Op(op), by(x.Member([]int{member}), 1, right), b, what, op)
		}
	}
}

// Unscaled is the exponent of every row or column that is left alone.
func Unscaled(int) int { return 0 }

// SolvesInAnyUnits is SolvesScaled with the rows, and then the columns, alternately large and small, up to more than the range can span.
func (r Rig) SolvesInAnyUnits(solve Solver, count int, a Array, what ...any) {
	r.Helper()
	sizes := []int{20, 332, 700}
	if r.Type.Real() == backend.Float32 {
		sizes = []int{10, 40, 90}
	}
	for _, e := range sizes {
		alternating := func(i int) int { return e * (1 - i%2*2) }
		r.SolvesScaled(solve, count, a, alternating, Unscaled, what, "rows", e)
		r.SolvesScaled(solve, count, a, Unscaled, alternating, what, "columns", e)
	}
}

// Refuses requires a solver to name a, which is singular but for rounding, and to spare the other members without the check.
func (r Rig) Refuses(solve Solver, count int, a Array, what ...any) {
	r.Helper()
	all, b := r.among(count, r.turned(a)), r.Normal(count, a.Rows(), 1)
	_, err := solve(all, b, backend.Plain, true)
	if e, ok := errors.AsType[*backend.PivotError](err); !ok || e.Member != count/2 {
		r.Fatalf("%v: got %v, want an error for member %d", what, err, count/2)
	}
	x, err := solve(all, b, backend.Plain, false)
	if err != nil {
		r.Fatal(what, err)
	}
	for i, a := range all.Members() {
		if x := x.Member([]int{i}); i != count/2 && i != count-1 || !cmplx.IsNaN(x.Data[0]) { // Rounding may leave a pivot of 0.
			r.Solves(a, x, b.Member([]int{i}), what, "unchecked")
		}
	}
}

// Deficient returns a dense matrix of rank n − 1.
func (r Source) Deficient(n int) Array { return r.Normal(n, n-1).Times(r.Normal(n-1, n)) }

// Chain returns a tridiagonal matrix whose rows sum to 0: the generator of a random walk that drifts by the given factor.
func (r Source) Chain(n int, drift float64) Array {
	a := Zeros(n, n)
	for i := range n {
		for j, rate := range []float64{1, 0, drift} {
			if j += i - 1; j >= 0 && j < n && j != i {
				a.Row(i)[j] = complex(rate*(1+r.Float64()), 0)
				a.Row(i)[i] -= a.Row(i)[j]
			}
		}
	}
	return a
}

// MisleadingRows returns a tridiagonal matrix of an even order, whose even rows would make poor pivots.
func MisleadingRows(n int) Array {
	return Matrix(n, n, func(i, j int) complex128 {
		switch {
		case i == j && i%2 == 0:
			return 0x1.3p-19
		case i/2 == j/2:
			return complex(1+float64(i%3+j%2)/7, 0)
		case i == j+1 || j == i+1:
			return 0.1
		}
		return 0
	})
}

// HardTridiagonals tries a solver on batches of tridiagonal matrices that plain partial pivoting gets wrong.
func (r Rig) HardTridiagonals(solve Solver, count int) {
	r.Helper()
	r.SolvesInAnyUnits(solve, count, Square(1, 2, 3, 4), "order 2")
	r.SolvesInAnyUnits(solve, count, MisleadingRows(6), "misleading rows")
	for _, n := range []int{3, 40} {
		for _, drift := range []float64{1, 0.3, 3} {
			r.Refuses(solve, count, r.Chain(n, drift), "chain", n, drift)
			r.Refuses(solve, count, r.Chain(n, drift).Transposed(), "transposed chain", n, drift)
		}
	}
}

// HardSystems is HardTridiagonals for dense matrices of order n, from 3 up.
func (r Rig) HardSystems(solve Solver, count, n int) {
	r.Helper()
	last := func(j int) int { return -80 * (j / (n - 1)) }
	r.SolvesScaled(solve, count, Wilkinson(n), Unscaled, Unscaled, "growth", n)
	r.SolvesScaled(solve, count, Wilkinson(n), Unscaled, last, "growth in a small column", n)
	r.SolvesInAnyUnits(solve, count, r.Shuffled(Identity(n).Plus(r.Normal(n, n).Scaled(1e-5))), "dense", n)
	r.Refuses(solve, count, r.Deficient(n), "deficient", n)
}
