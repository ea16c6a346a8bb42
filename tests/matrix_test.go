package tests

import (
	"math"
	"math/cmplx"
	"slices"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/shape"
)

// This file is textbook linear algebra on stacks of matrices, to check results against.

type options []bs.Option

func (o options) has(option bs.Option) bool { return slices.Contains(o, option) }

// member returns the matrix at a batch index, broadcasting a to it. It shares a's memory.
func (a array) member(index []int) array {
	batch, rows, cols := shape.Split(a.shape)
	offset := 0
	for i, n := range batch {
		offset = offset*n + index[len(index)-len(batch)+i]%n
	}
	return array{dims(rows, cols), a.data[offset*rows*cols:][:rows*cols]}
}

// members visits each index of the batch that the stacks broadcast to.
func members(visit func(index []int), stacks ...array) []int {
	var batch []int
	for _, a := range stacks {
		batch, _ = shape.Broadcast(batch, a.shape[:len(a.shape)-2])
	}
	for i := range shape.Size(batch) {
		visit(shape.Unravel(i, batch))
	}
	return batch
}

// entries returns a with each element replaced by f of its row, column and value.
func (a array) entries(f func(i, j int, x complex128) complex128) array {
	_, rows, cols := shape.Split(a.shape)
	b := zeros(a.shape...)
	for p, x := range a.data {
		b.data[p] = f(p/cols%rows, p%cols, x)
	}
	return b
}

func identity(n int) array {
	return zeros(n, n).entries(func(i, j int, _ complex128) complex128 { return when(i == j, 1, 0) })
}

func when(condition bool, x, y complex128) complex128 {
	if condition {
		return x
	}
	return y
}

func (a array) transposed() array {
	batch, rows, cols := shape.Split(a.shape)
	b := zeros(shape.Join(batch, cols, rows)...)
	for p, x := range a.data {
		b.data[p/(rows*cols)*rows*cols+p%cols*rows+p/cols%rows] = x
	}
	return b
}

func (a array) adjoint() array { return a.transposed().apply(cmplx.Conj) }

func (a array) times(b array) array {
	_, m, k := shape.Split(a.shape)
	_, _, n := shape.Split(b.shape)
	var data []complex128
	batch := members(func(index []int) {
		x, y, z := a.member(index).data, b.member(index).data, make([]complex128, m*n)
		for i := range m {
			for p := range k {
				for j, factor := range y[p*n:][:n] {
					z[i*n+j] += x[i*k+p] * factor
				}
			}
		}
		data = append(data, z...)
	}, a, b)
	return array{shape.Join(batch, m, n), data}
}

// norm is the 1-norm of one matrix.
func (a array) norm() (largest float64) {
	sums := make([]float64, a.shape[1])
	for p, x := range a.data {
		sums[p%len(sums)] += cmplx.Abs(x)
		largest = max(largest, sums[p%len(sums)])
	}
	return largest
}

// ratio is the worst over the batch of ‖residual‖ over the product of the other norms.
func ratio(residual array, scales ...array) (worst float64) {
	members(func(index []int) {
		r := residual.member(index).norm()
		for _, a := range scales {
			if r != 0 {
				r /= a.member(index).norm()
			}
		}
		worst = max(worst, r)
	}, residual)
	return worst
}

// reads reports whether an op with a triangular operand reads element (i, j).
func (o options) reads(i, j int) bool {
	return i == j && !o.has(bs.UnitDiagonal) || i != j && o.has(bs.Upper) == (j > i)
}

// triangle returns the matrix that a stands for as a triangular operand.
func (o options) triangle(a array) array {
	return a.entries(func(i, j int, x complex128) complex128 { return when(o.reads(i, j), x, when(i == j, 1, 0)) })
}

// hermitian returns the matrix that a stands for as the operand of Cholesky.
func (o options) hermitian(a array) array {
	half := o.triangle(a).entries(func(i, j int, x complex128) complex128 { return when(i == j, x/2, x) })
	return half.plus(half.adjoint())
}

// gram returns the matrix whose Cholesky factor is a.
func (o options) gram(a array) array {
	l := o.triangle(a)
	if o.has(bs.Upper) {
		l = l.adjoint()
	}
	return l.times(l.adjoint())
}

// stack returns a right-hand side or a solution as a stack of matrices.
func (o options) stack(x array, vector bool) array {
	switch r := len(x.shape); {
	case vector && o.has(bs.Right):
		return x.as(shape.Join(x.shape[:r-1], 1, x.shape[r-1])...)
	case vector:
		return x.as(shape.Join(x.shape, 1)...)
	}
	return x
}

func (o options) isVector(a, b array) bool {
	return o.has(bs.Vector) || !o.has(bs.Matrix) && (len(b.shape) == 1 || slices.Equal(b.shape, a.shape[:len(a.shape)-1]))
}

// residual is ‖B − op(A)·X‖/(‖A‖·‖X‖), or its mirror under Right.
func (o options) residual(a, b, x array) float64 {
	vector := o.isVector(a, b)
	b, x = o.stack(b, vector), o.stack(x, vector)
	if o.has(bs.Transpose) {
		a = a.transposed()
	}
	if o.has(bs.Adjoint) {
		a = a.adjoint()
	}
	if o.has(bs.Right) {
		a, b, x = a.transposed(), b.transposed(), x.transposed()
	}
	if product := a.times(x); slices.Equal(product.shape, b.plus(product).shape) {
		return ratio(b.minus(product), a, x)
	}
	return math.Inf(1)
}

// logDet returns the complex logarithm of each determinant, by Gaussian elimination.
func (a array) logDet() array {
	batch, n, _ := shape.Split(a.shape)
	return tabulate(batch, func(index []int) (sum complex128) {
		rows := slices.Collect(slices.Chunk(slices.Clone(a.member(index).data), max(n, 1)))
		for k := range n {
			for i := k + 1; i < n; i++ {
				if cmplx.Abs(rows[i][k]) > cmplx.Abs(rows[k][k]) {
					rows[i], rows[k] = rows[k], rows[i]
					sum = complex(real(sum), math.Remainder(imag(sum)+math.Pi, 2*math.Pi))
				}
			}
			for _, row := range rows[k+1:] {
				factor := row[k] / rows[k][k]
				for j := k; j < n; j++ {
					row[j] -= factor * rows[k][j]
				}
			}
			sum += cmplx.Log(rows[k][k])
			sum = complex(real(sum), math.Remainder(imag(sum), 2*math.Pi))
		}
		return sum
	})
}

// general returns well-conditioned matrices, each of which needs its own row exchanges.
// Their determinants stay in range.
func (r source) general(batch []int, rows, cols int) array {
	a := r.normal(shape.Join(batch, rows, cols)...).scaled(0.2 / math.Sqrt(float64(max(rows, cols, 1))))
	members(func(index []int) {
		down, across := r.Perm(rows), r.Perm(cols)
		for k := range min(rows, cols) {
			a.member(index).data[down[k]*cols+across[k]] += r.unit() / 1.47
		}
	}, a)
	return a.rounded(r.dt)
}

// poisoned puts NaN wherever an op with options o must not look.
func (o options) poisoned(a array) array {
	return a.entries(func(i, j int, x complex128) complex128 { return when(o.reads(i, j), x, nan) })
}

func (r source) triangular(batch []int, n int, o options) array {
	a := r.normal(shape.Join(batch, n, n)...).scaled(0.4 / math.Sqrt(float64(max(n, 1))))
	return o.poisoned(a.entries(func(i, j int, x complex128) complex128 { return when(i == j, r.unit(), x) })).rounded(r.dt)
}

func (r source) positiveDefinite(batch []int, n int, o options) array {
	a := r.general(batch, n, n)
	return o.poisoned(o.hermitian(a.times(a.adjoint()).plus(identity(n)))).rounded(r.dt)
}

// positive returns numbers away from zero and from the logarithm's branch cut.
func (r source) positive(s ...int) array {
	return zeros(s...).apply(func(complex128) complex128 { return complex(0.5+r.Float64(), r.Float64()-0.5) }).rounded(r.dt)
}

func (a array) diagonal() array {
	batch, rows, cols := shape.Split(a.shape)
	return tabulate(shape.Join(batch, min(rows, cols)), func(i []int) complex128 { return a.at(append(i, i[len(i)-1])...) })
}

func (a array) sum(axis int) array {
	inner := shape.Size(a.shape[axis+1:])
	b := zeros(slices.Delete(slices.Clone(a.shape), axis, axis+1)...)
	lost := make([]complex128, len(b.data))
	for p, x := range a.data { // Kahan's summation
		i := p/(inner*a.shape[axis])*inner + p%inner
		x -= lost[i]
		next := b.data[i] + x
		lost[i], b.data[i] = next-b.data[i]-x, next
	}
	return b
}

// outsideRowSpace removes from each column of x its part in the range of Aᴴ, by Gram–Schmidt.
func (a array) outsideRowSpace(x array) array {
	columns := x.transposed()
	_, _, n := shape.Split(a.shape)
	members(func(index []int) {
		basis := slices.Collect(slices.Chunk(a.member(index).apply(cmplx.Conj).data, n))
		vectors := slices.AppendSeq(basis, slices.Chunk(columns.member(index).data, n))
		for k, q := range basis {
			row := of(dims(1, n), q...)
			for _, v := range vectors[k+1:] {
				part := row.apply(cmplx.Conj).times(of(dims(n, 1), v...)).data[0] / complex(row.dot(row), 0)
				for j := range v {
					v[j] -= part * q[j]
				}
			}
		}
	}, x)
	return columns.transposed()
}
