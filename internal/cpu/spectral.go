package cpu

import (
	"fmt"
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/divide"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// spectral is backend.Spectral for results that have been allocated: the values, and any vectors.
// For a member that has none, a method fills them with NaN and calls fail.
type spectral interface {
	eigh(results []backend.Array, a backend.Array, upper bool, fail func(member int, fault backend.Fault))
	svd(results []backend.Array, a backend.Array, fail func(member int, fault backend.Fault))
}

// Eigh implements backend.Spectral.
func (c *Backend) Eigh(a backend.Array, upper, vectors, check bool) ([]backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	shapes := [][]int{shape.Join(batch, n)}
	if vectors {
		shapes = append(shapes, a.Shape)
	}
	return c.decompose(a, shapes, check, func(results []backend.Array, fail func(int, backend.Fault)) {
		c.byType[a.Type].eigh(results, a, upper, fail)
	})
}

// SVD implements backend.Spectral.
func (c *Backend) SVD(a backend.Array, vectors, check bool) ([]backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	k := min(m, n)
	shapes := [][]int{shape.Join(batch, k)}
	if vectors {
		shapes = append(shapes, shape.Join(batch, m, k), shape.Join(batch, k, n))
	}
	return c.decompose(a, shapes, check, func(results []backend.Array, fail func(int, backend.Fault)) {
		c.byType[a.Type].svd(results, a, fail)
	})
}

// decompose returns new arrays that fill has written. The first is real.
func (c *Backend) decompose(a backend.Array, shapes [][]int, check bool, fill func([]backend.Array, func(int, backend.Fault))) ([]backend.Array, error) {
	// A member's work takes about one copy of it for the values, and two for each set of vectors.
	_, m, n := shape.Split(a.Shape)
	if err := fits(a.Type, []int{2*len(shapes) - 1, m, n}); err != nil {
		return nil, fmt.Errorf("no room to work: %w", err)
	}
	results := make([]backend.Array, len(shapes))
	var err error
	for i, typ := 0, a.Type.Real(); i < len(shapes) && err == nil; i, typ = i+1, a.Type {
		results[i], err = alloc(typ, shapes[i])
	}
	if err == nil {
		var faults backend.FirstFault
		fill(results, faults.Note)
		err = faults.Err(check)
	}
	if err != nil {
		for _, x := range results {
			c.Free(x)
		}
		return nil, err
	}
	return results, nil
}

// spectralCost estimates the nanoseconds that the eigenvalues of an m×n member would take.
func (e *blocked[T]) spectralCost(m, n int, vectors bool) int {
	terms := m * n * n
	if vectors {
		terms *= 3
	}
	return e.nanoseconds(terms, 8*m*n) + 600*n
}

// spoil fills a member's results with NaN, and reports it.
func spoil[T backend.Number](results []backend.Array, member int, fault backend.Fault, fail func(int, backend.Fault)) {
	values := results[0]
	n := values.Shape[len(values.Shape)-1]
	storeValues(values, member, []float64{math.NaN()}, make([]int, n), 0)
	for _, x := range results[1:] {
		fillNaN(backend.Slice[T](x)[member*elements(x):][:elements(x)])
	}
	fail(member, fault)
}

// storeValues writes a member's values in the given order, times a power of two.
func storeValues(out backend.Array, member int, values []float64, order []int, exponent int) {
	for i, slot := range order {
		x := values[slot]
		if exponent != 0 {
			x = math.Ldexp(x, exponent)
		}
		if i += member * len(order); out.Type == backend.Float32 {
			backend.Slice[float32](out)[i] = float32(x)
		} else {
			backend.Slice[float64](out)[i] = x
		}
	}
}

// eachVectorBlock shares n vectors among threads, in blocks that stay in cache while reflectors pass over them.
func (e *blocked[T]) eachVectorBlock(n, workers int, body func(lo, hi, workers int)) {
	unit := e.kernels.TileCols
	blocks := min(ceilDiv(2*n*e.size, e.width), ceilDiv(n, unit))
	parallel.Each(blocks, workers, func(i int) {
		lo, hi := share(n, unit, blocks, i)
		body(lo, hi, max(1, workers/blocks))
	})
}

// asColumns returns some vectors of n elements as the columns of a matrix of m ≥ n rows, and the buffer to give to pool.Put.
func (e *blocked[T]) asColumns(m, n int, basis divide.Basis, slots []int) (mat[T], []T) {
	const strip = 16
	x, buffer := e.scratch(m, len(slots))
	rows, rowBuffer := e.scratch(strip, n)
	for lo := 0; lo < len(slots); lo += strip {
		some := slots[lo:min(lo+strip, len(slots))]
		for i, slot := range some {
			row := rows.row(i, n)
			for j, a := range basis.Row(slot)[:n] {
				row[j] = scalar.New[T](a, 0)
			}
		}
		e.copy(n, len(some), x.from(0, lo), rows.transposed())
	}
	clear(buffer[n*x.down:])
	pool.Put(rowBuffer)
	return x, buffer
}
