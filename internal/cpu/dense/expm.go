package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/cpu/taylor"
	"github.com/backsolve/backsolve/internal/shape"
)

// exponential returns the array that fill writes, unless that notes a fault and check is set.
func exponential(operands []backend.Array, check bool, fill func(backend.Array, []backend.Array, func(int, backend.Fault))) (backend.Array, error) {
	return host.Compute(operands[0].Type, operands[0].Shape, func(x backend.Array) error {
		var first backend.FirstFailure
		fill(x, operands, first.NoteFault)
		return first.Err(check)
	})
}

func (e *engine[T]) Expm(operands []backend.Array, check bool) (backend.Array, error) {
	if !e.suitsSquare(operands[0], expmOrders) {
		return e.blockedExpm(operands, check)
	}
	return exponential(operands, check, e.lanes.Expm)
}

func (e *engine[T]) blockedExpm(operands []backend.Array, check bool) (backend.Array, error) {
	n := host.Columns(operands[0])
	if err := host.Fits(operands[0].Type, []int{taylor.Slots * len(operands), n, n}); err != nil {
		return backend.Array{}, err
	}
	return exponential(operands, check, e.expm)
}

func (e *engine[T]) expm(x backend.Array, operands []backend.Array, fail func(int, backend.Fault)) {
	batch, n, _ := shape.Split(x.Shape)
	products := taylor.Products * (2*len(operands) - 1)
	host.EachMember(shape.Size(batch), products*e.Nanoseconds(n*n*n, 2*n*n), func(member, workers int) {
		w := &powerSpace[T]{e: &e.Blocked, n: n, workers: workers, data: pool.Get[T](taylor.Slots * len(operands) * n * n)}
		defer pool.Put(w.data)
		for i, a := range operands {
			copy(w.elements(taylor.Input+taylor.Slot(i*taylor.Slots)), backend.Slice[T](a)[member*n*n:])
		}
		result := taylor.New(x.Type, 1, len(operands) > 1).Run(w, 1, func(int) { fail(member, backend.NotFinite) })
		copy(backend.Slice[T](x)[member*n*n:], w.elements(result))
	})
}

// A powerSpace is a taylor.Workspace for one member.
type powerSpace[T backend.Number] struct {
	e          *Blocked[T]
	n, workers int
	data       []T
}

func (w *powerSpace[T]) elements(a taylor.Slot) []T { return w.data[int(a)*w.n*w.n:][:w.n*w.n] }

func (w *powerSpace[T]) matrix(a taylor.Slot) Mat[T] { return RowMajor(w.elements(a), 0, w.n) }

// flat has a row for each slot from a on.
func (w *powerSpace[T]) flat(a taylor.Slot) Mat[T] { return RowMajor(w.elements(a), 0, w.n*w.n) }

func (w *powerSpace[T]) Normalize(a taylor.Slot, factors []float64) {
	var greatest, poison float64
	for _, x := range w.elements(a) {
		if size := math.Abs(scalar.Real(x))/2 + math.Abs(scalar.Imag(x))/2; size > greatest {
			greatest = size
		}
		poison += scalar.Real(x)*0 + scalar.Imag(x)*0
	}
	limit := 1022 // the factor must be a normal number
	if backend.TypeOf[T]().Real() == backend.Float32 {
		limit = 126
	}
	factors[0] = math.Ldexp(1, min(max(-scalar.Exponent(greatest)-2, -limit), limit)) + poison
	w.Scale(a, factors)
}

func (w *powerSpace[T]) SquaredNorms(a taylor.Slot, norms []float64) {
	sum := 0.0
	for _, x := range w.elements(a) {
		sum += scalar.Real(x)*scalar.Real(x) + scalar.Imag(x)*scalar.Imag(x)
	}
	norms[0] = sum
}

func (w *powerSpace[T]) Scale(a taylor.Slot, factors []float64) {
	w.e.Scale(1, w.n*w.n, w.flat(a), w.flat(a), factors[0])
}

func (w *powerSpace[T]) Combine(c taylor.Slot, identity float64, first taylor.Slot, weights []float64) {
	if len(weights) == 0 {
		clear(w.elements(c))
	} else {
		row := make([]T, len(weights))
		for k, weight := range weights {
			row[k] = scalar.New[T](weight, 0)
		}
		w.e.Multiply(&Gemm[T]{M: 1, N: w.n * w.n, K: len(row), C: w.flat(c), A: RowMajor(row, 0, len(row)), B: w.flat(first), Scale: 1}, w.workers)
	}
	for i := range w.n {
		*w.matrix(c).At(i, i) += scalar.New[T](identity, 0)
	}
}

func (w *powerSpace[T]) MulAdd(c, a, b taylor.Slot) {
	w.e.Multiply(&Gemm[T]{M: w.n, N: w.n, K: w.n, C: w.matrix(c), A: w.matrix(a), B: w.matrix(b), Scale: 1, Mode: kernel.Add}, w.workers)
}

func (w *powerSpace[T]) AddIdentity(a taylor.Slot) {
	d, x := w.elements(taylor.Input), w.elements(a)
	for i := range w.n {
		d[i] = x[i*w.n+i]
		x[i*w.n+i]++
	}
}

func (w *powerSpace[T]) MendSquare(c, a taylor.Slot, chosen []float64) {
	const tile = 8 // columns, which share lines of the cache
	n, x, square := w.n, w.elements(a), w.elements(c)
	d := w.elements(taylor.Input)[:n]
	for i := range d {
		d[i] *= 2 + d[i]
	}
	for lo := 0; lo < n; lo += tile {
		for i := lo + 1; i < n; i++ {
			var sum T
			for k := lo; k < min(lo+tile, i); k++ {
				product := x[i*n+k] * x[k*n+i]
				sum += product
				d[k] += product
			}
			d[i] += sum
		}
	}
	for i := range d {
		if chosen[0] > 0 && scalar.Real(d[i]) > -0.5 {
			square[i*n+i] = 1 + d[i]
		} else {
			d[i] = square[i*n+i] - 1
		}
	}
}

// Restore is needed only where some members take more squarings than others.
func (w *powerSpace[T]) Restore(c, a taylor.Slot, chosen []float64) {
	if chosen[0] > 0 {
		copy(w.elements(c), w.elements(a))
	}
}
