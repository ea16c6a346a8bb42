package ref

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// Unless it says otherwise, a function of this file takes a stack of matrices: the last two axes are the matrix.

// Matrix returns one matrix with the given elements.
func Matrix(rows, cols int, element func(i, j int) complex128) Array {
	return Zeros(rows, cols).Entries(func(i, j int, _ complex128) complex128 { return element(i, j) })
}

// Square returns one square matrix, given row after row.
func Square(elements ...complex128) Array {
	n := int(math.Sqrt(float64(len(elements))))
	return Of([]int{n, n}, elements...)
}

// Identity returns the identity of order n.
func Identity(n int) Array {
	a := Zeros(n, n)
	for i := range n {
		a.Data[i*(n+1)] = 1
	}
	return a
}

// Stack returns matrices of one size as an array with the given batch axes.
func Stack(batch []int, members ...Array) Array {
	data := slices.Concat(convert(members, func(a Array) []complex128 { return a.Data })...)
	return Array{shape.Join(batch, members[0].Shape...), data}
}

// Repeated returns a stack of copies of one matrix.
func (a Array) Repeated(batch []int) Array {
	return Array{shape.Join(batch, a.Shape...), slices.Repeat(a.Data, shape.Size(batch))}
}

// Rows is the number of rows in each matrix.
func (a Array) Rows() int { return a.Shape[len(a.Shape)-2] }

// Cols is the number of columns in each matrix.
func (a Array) Cols() int { return a.Shape[len(a.Shape)-1] }

// Row returns the memory of a row, counting on through the stack.
func (a Array) Row(i int) []complex128 { return a.Data[i*a.Cols() : (i+1)*a.Cols() : (i+1)*a.Cols()] }

// Member returns the matrix at a batch index, broadcasting a to it. It shares a's memory.
func (a Array) Member(index []int) Array {
	batch, rows, cols := shape.Split(a.Shape)
	return Array{[]int{rows, cols}, slices.Clip(a.Data[offset(batch, index)*rows*cols:][:rows*cols])}
}

// Members returns the matrices in order. They share a's memory.
func (a Array) Members() (members []Array) {
	EachIndex(func(index []int) { members = append(members, a.Member(index)) }, a)
	return members
}

// EachIndex visits each index of the batch that the stacks broadcast to, and returns that batch.
func EachIndex(visit func(index []int), stacks ...Array) (batch []int) {
	for _, a := range stacks {
		batch, _ = shape.Broadcast(batch, a.Shape[:len(a.Shape)-2])
	}
	for i := range shape.Size(batch) {
		visit(shape.Unravel(i, batch))
	}
	return batch
}

// Edit returns a with each element replaced by f of its member's position, its row, its column and its value.
func (a Array) Edit(f func(member, i, j int, x complex128) complex128) Array {
	batch, rows, cols := shape.Split(a.Shape)
	b, p := Zeros(a.Shape...), 0
	for member := range shape.Size(batch) {
		for i := range rows {
			for j := range cols {
				b.Data[p] = f(member, i, j, a.Data[p])
				p++
			}
		}
	}
	return b
}

// Entries is Edit with one f for all members.
func (a Array) Entries(f func(i, j int, x complex128) complex128) Array {
	return a.Edit(func(_, i, j int, x complex128) complex128 { return f(i, j, x) })
}

// Part returns a with the given value outside t.
func (a Array) Part(t backend.Triangle, outside complex128) Array {
	lo, hi := t.Band(max(a.Rows(), a.Cols()))
	return a.Entries(func(i, j int, x complex128) complex128 {
		if j-i < lo || j-i > hi {
			return outside
		}
		return x
	})
}

// Half keeps what is above the diagonal, or else what is below, and puts a value on the other side.
// The diagonal is kept too, unless a value is given for it.
func (a Array) Half(upper bool, outside complex128, diagonal ...complex128) Array {
	batch, rows, _ := shape.Split(a.Shape)
	b := Array{a.Shape, slices.Clone(a.Data)}
	for r := range shape.Size(batch) * rows {
		i, row := r%rows, b.Row(r)
		for j := range row {
			if i == j {
				copy(row[j:j+1], diagonal)
			} else if upper != (j > i) {
				row[j] = outside
			}
		}
	}
	return b
}

// Diagonal returns each matrix's diagonal.
func (a Array) Diagonal() Array {
	batch, rows, cols := shape.Split(a.Shape)
	return Tabulate(shape.Join(batch, min(rows, cols)), func(i []int) complex128 { return a.At(append(i, i[len(i)-1])...) })
}

// Transposed returns Aᵀ.
func (a Array) Transposed() Array {
	batch, rows, cols := shape.Split(a.Shape)
	return a.As(shape.Join(batch, cols, rows)...).Edit(func(member, i, j int, _ complex128) complex128 {
		return a.Data[(member*rows+j)*cols+i]
	})
}

// Adjoint returns Aᴴ.
func (a Array) Adjoint() Array { return a.Op(backend.Adjoint) }

// Op returns op(A).
func (a Array) Op(op backend.Op) Array {
	if op.Conjugates() {
		a = a.Apply(cmplx.Conj)
	}
	if op.Transposes() {
		a = a.Transposed()
	}
	return a
}

// Times returns A·B.
func (a Array) Times(b Array) Array {
	var data []complex128
	batch := EachIndex(func(index []int) { data = appendProduct(data, a.Member(index), b.Member(index)) }, a, b)
	return Array{shape.Join(batch, a.Rows(), b.Cols()), data}
}

func appendProduct(data []complex128, a, b Array) []complex128 {
	m, k, n, start := a.Rows(), a.Cols(), b.Cols(), len(data)
	data = append(data, make([]complex128, m*n)...)
	for i := range m {
		row := data[start+i*n:][:n]
		for p, x := range a.Data[i*k:][:k] {
			for j, y := range b.Data[p*n:][:len(row)] {
				row[j] += x * y
			}
		}
	}
	return data
}

// LogDet returns the complex logarithm of each determinant, by Gaussian elimination.
func (a Array) LogDet() Array {
	batch, n, _ := shape.Split(a.Shape)
	return Tabulate(batch, func(index []int) (sum complex128) {
		rows := slices.Collect(slices.Chunk(slices.Clone(a.Member(index).Data), max(n, 1)))
		for k := range n {
			for i := k + 1; i < n; i++ {
				if cmplx.Abs(rows[i][k]) > cmplx.Abs(rows[k][k]) {
					rows[i], rows[k] = rows[k], rows[i]
					sum = complex(real(sum), math.Remainder(imag(sum)+math.Pi, 2*math.Pi))
				}
			}
			for _, row := range rows[k+1:] {
				subtract(row[k:], row[k]/rows[k][k], rows[k][k:])
			}
			sum += cmplx.Log(rows[k][k])
			sum = complex(real(sum), math.Remainder(imag(sum), 2*math.Pi))
		}
		return sum
	})
}

// OutsideRowSpace removes from each column of x its part in the range of Aᴴ, by Gram–Schmidt.
func (a Array) OutsideRowSpace(x Array) Array {
	columns, n := x.Transposed(), a.Cols()
	EachIndex(func(index []int) {
		basis := slices.Collect(slices.Chunk(a.Member(index).Apply(cmplx.Conj).Data, n))
		vectors := slices.AppendSeq(basis, slices.Chunk(columns.Member(index).Data, n))
		for k, q := range basis {
			square := dot(q, q)
			for _, v := range vectors[k+1:] {
				subtract(v, dot(q, v)/square, q)
			}
		}
	}, x)
	return columns.Transposed()
}

// dot is xᴴ·y.
func dot(x, y []complex128) (sum complex128) {
	for i, v := range x {
		sum += cmplx.Conj(v) * y[i]
	}
	return sum
}

// subtract takes c·x from y.
func subtract(y []complex128, c complex128, x []complex128) {
	for i, v := range x {
		y[i] -= c * v
	}
}

// Norm is the 1-norm of one matrix, or NaN if an element is.
func (a Array) Norm() float64 { return a.columnSum(modulus) }

// columnSum is the greatest sum of sizes down a column.
func (a Array) columnSum(size func(complex128) float64) (largest float64) {
	sums := make([]float64, a.Cols())
	for i := range a.Rows() {
		for j, x := range a.Row(i) {
			sums[j] += size(x)
		}
	}
	for _, sum := range sums {
		largest = max(largest, sum)
	}
	return largest
}

// Ratio is the worst over the batch of ‖residual‖ over the product of the other norms.
func Ratio(residual Array, scales ...Array) (worst float64) {
	EachIndex(func(index []int) {
		r := residual.Member(index).Norm()
		for _, a := range scales {
			if r != 0 {
				r /= a.Member(index).Norm()
			}
		}
		worst = max(worst, r)
	}, residual)
	return worst
}
