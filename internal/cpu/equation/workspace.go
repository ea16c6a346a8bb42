package equation

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

type slot = lanes.Slot

// A workspace computes on some members at once. [lanes.Workspace] documents the methods.
type workspace interface {
	Members() (first, count, lanes int)
	Store(x slot)
	Clear(c slot)
	Copy(c, a slot, factor float64)
	Add(c, a slot, factor float64)
	Shift(c slot, value float64)
	Scale(c slot, factors []float64)
	Normalize(c slot, factors []float64)
	SquaredNorms(a slot, norms []float64)
	Subtract(c, a, b slot, hermitian bool)
	Factor(a slot)
	Solve(a, x slot)
}

// lone is a workspace for one member, on the blocked kernels.
type lone[T backend.Number] struct {
	e                 *dense.Blocked[T]
	position, workers int
	dims              []lanes.Dims
	slots             []dense.Mat[T]
	memory, result    []T
	pivots            []int
	product           dense.Gemm[T]
}

func newLone[T backend.Number](e *dense.Blocked[T], b *batch[T], position int, result []T, workers int) *lone[T] {
	w := &lone[T]{e: e, position: position, workers: workers, dims: b.slots, slots: make([]dense.Mat[T], len(b.slots)), result: result}
	size, order := 0, 0
	for _, d := range b.slots {
		size, order = size+d.Rows*e.Stride(d.Cols), max(order, d.Rows)
	}
	w.memory, w.pivots, size = pool.Get[T](size), pool.Get[int](order), 0
	for i, d := range b.slots {
		w.slots[i] = dense.RowMajor(w.memory, size, e.Stride(d.Cols))
		if size += d.Rows * e.Stride(d.Cols); i < len(b.arrays) {
			e.Copy(d.Rows, d.Cols, w.slots[i], dense.RowMajor(b.member(i, position), 0, d.Cols))
		}
	}
	return w
}

func (w *lone[T]) release() {
	pool.Put(w.memory)
	pool.Put(w.pivots)
}

// read returns a slot's matrix, transposed if it stands for the adjoint, and its shape.
func (w *lone[T]) read(a slot) (m dense.Mat[T], rows, cols int) {
	a, adjoint := a.Split()
	if adjoint {
		return w.slots[a].Transposed(), w.dims[a].Cols, w.dims[a].Rows
	}
	return w.slots[a], w.dims[a].Rows, w.dims[a].Cols
}

func (w *lone[T]) Members() (first, count, lanes int) { return w.position, 1, 1 }

func (w *lone[T]) Store(x slot) {
	m, rows, cols := w.read(x)
	w.e.Copy(rows, cols, dense.RowMajor(w.result, 0, cols), m)
}

func (w *lone[T]) Clear(c slot) { clear(w.slots[c].Row(0, w.dims[c].Rows*w.slots[c].Down)) }

func (w *lone[T]) Copy(c, a slot, factor float64) {
	from, rows, cols := w.read(a)
	if a < 0 {
		w.e.Copy(rows, cols, w.slots[c], from)
		from = w.slots[c]
		from.Conjugate(rows, cols)
	}
	w.e.Scale(rows, cols, w.slots[c], from, factor)
}

func (w *lone[T]) Add(c, a slot, factor float64) {
	from, rows, cols := w.read(a)
	for i := range rows {
		scalar.SubtractMultiple(w.slots[c].Row(i, cols), scalar.New[T](-factor, 0), from.Row(i, cols))
	}
}

func (w *lone[T]) Shift(c slot, value float64) {
	for i := range w.dims[c].Rows {
		*w.slots[c].At(i, i) += scalar.New[T](value, 0)
	}
}

func (w *lone[T]) Scale(c slot, factors []float64) { w.Copy(c, c, factors[0]) }

func (w *lone[T]) Normalize(c slot, factors []float64) {
	m, rows, cols := w.read(c)
	most, limit := 0.0, 1022 // The factor must be a normal number.
	for i := range rows {
		most = max(most, greatest(m.Row(i, cols)))
	}
	if backend.TypeOf[T]().Real() == backend.Float32 {
		limit = 126
	}
	factors[0] = math.Ldexp(1, min(max(-scalar.Exponent(most)-1, -limit), limit)) + 0*most
	w.Scale(c, factors)
}

func (w *lone[T]) SquaredNorms(a slot, norms []float64) {
	m, rows, cols := w.read(a)
	norms[0] = 0
	for i := range rows {
		sum := 0.0
		for _, x := range m.Row(i, cols) {
			if sum += scalar.Real(x) * scalar.Real(x); scalar.IsComplex[T]() {
				sum += scalar.Imag(x) * scalar.Imag(x)
			}
		}
		norms[0] += sum
	}
}

func (w *lone[T]) Subtract(c, a, b slot, hermitian bool) {
	to := w.slots[c]
	left, rows, depth := w.read(a)
	right, _, cols := w.read(b)
	mode := kernel.Add | dense.ConjIf(a < 0, kernel.ConjA) | dense.ConjIf(b < 0, kernel.ConjB)
	if w.product = (dense.Gemm[T]{M: rows, N: cols, K: depth, C: to, A: left, B: right, Scale: -1, Mode: mode}); hermitian {
		w.product.Part = backend.Lower
	}
	w.e.Multiply(&w.product, w.workers)
	for i := 0; i < rows && hermitian; i++ {
		row := to.Row(i, i+1)
		for j, x := range row[:i] {
			*to.At(j, i) = scalar.Conj(x)
		}
		row[i] = scalar.New[T](scalar.Real(row[i]), 0)
	}
}

func (w *lone[T]) Factor(a slot) { factor(w.e, w.dims[a].Rows, w.slots[a], w.pivots, w.workers) }

func (w *lone[T]) Solve(a, x slot) {
	substitute(w.e, w.dims[x], w.slots[a], w.pivots, w.slots[x], w.workers)
}

// factor overwrites A, whose rows are padded by Stride, with its LU factors.
func factor[T backend.Number](e *dense.Blocked[T], n int, a dense.Mat[T], pivots []int, workers int) {
	a.From(0, n).Clear(n, a.Down-n)
	e.LUInPlace(n, n, a, pivots, workers)
}

// substitute sets X ← A⁻¹·X, given those factors.
func substitute[T backend.Number](e *dense.Blocked[T], d lanes.Dims, lu dense.Mat[T], pivots []int, x dense.Mat[T], workers int) {
	e.Permute(0, d.Rows-1, pivots, d.Cols, x, workers)
	e.Substitute(dense.NewTriangle(d.Rows, lu, backend.Lower|backend.Strict, backend.Plain), d.Cols, x, workers)
	e.Substitute(dense.NewTriangle(d.Rows, lu, backend.Upper, backend.Plain), d.Cols, x, workers)
}
