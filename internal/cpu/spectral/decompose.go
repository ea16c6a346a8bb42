package spectral

import (
	"fmt"
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/divide"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// decompose returns new arrays that fill has written. The first is real.
func decompose(a backend.Array, shapes [][]int, check bool, fill func([]backend.Array, func(int, backend.Fault))) ([]backend.Array, error) {
	// A member's work takes about one copy of it for the values, and two for each set of vectors.
	_, m, n := shape.Split(a.Shape)
	if err := host.Fits(a.Type, []int{2*len(shapes) - 1, m, n}); err != nil {
		return nil, fmt.Errorf("no room to work: %w", err)
	}
	results := make([]backend.Array, len(shapes))
	var err error
	for i, typ := 0, a.Type.Real(); i < len(shapes) && err == nil; i, typ = i+1, a.Type {
		results[i], err = host.Alloc(typ, shapes[i])
	}
	if err == nil {
		var faults backend.FirstFailure
		fill(results, faults.NoteFault)
		err = faults.Err(check)
	}
	if err != nil {
		for _, x := range results {
			host.Free(x)
		}
		return nil, err
	}
	return results, nil
}

// spectralCost estimates the nanoseconds that the eigenvalues of an m×n member would take.
func (e *engine[T]) spectralCost(m, n int, vectors bool) int {
	terms := m * n * n
	if vectors {
		terms *= 3
	}
	return e.Nanoseconds(terms, 8*m*n) + 600*n
}

// spoil fills a member's results with NaN, and reports it.
func spoil[T backend.Number](results []backend.Array, member int, fault backend.Fault, fail func(int, backend.Fault)) {
	values := results[0]
	n := values.Shape[len(values.Shape)-1]
	storeValues(values, member, []float64{math.NaN()}, make([]int, n), 0)
	for _, x := range results[1:] {
		scalar.FillNaN(backend.Slice[T](x)[member*host.Elements(x):][:host.Elements(x)])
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
func (e *engine[T]) eachVectorBlock(n, workers int, body func(lo, hi, workers int)) {
	unit := e.Kernels.TileCols
	blocks := min(scalar.CeilDiv(2*n*e.Size, e.Width), scalar.CeilDiv(n, unit))
	parallel.Each(blocks, workers, func(i int) {
		lo, hi := parallel.Part(n, unit, blocks, i)
		body(lo, hi, max(1, workers/blocks))
	})
}

// asColumns returns some vectors of n elements as the columns of a matrix of m ≥ n rows, and the buffer to give to pool.Put.
func (e *engine[T]) asColumns(m, n int, basis divide.Basis, slots []int) (dense.Mat[T], []T) {
	const strip = 16
	x, buffer := e.Scratch(m, len(slots))
	rows, rowBuffer := e.Scratch(strip, n)
	for lo := 0; lo < len(slots); lo += strip {
		some := slots[lo:min(lo+strip, len(slots))]
		for i, slot := range some {
			row := rows.Row(i, n)
			for j, a := range basis.Row(slot)[:n] {
				row[j] = scalar.New[T](a, 0)
			}
		}
		e.Copy(n, len(some), x.From(0, lo), rows.Transposed())
	}
	clear(buffer[n*x.Down:])
	pool.Put(rowBuffer)
	return x, buffer
}

// The greatest orders of a matrix that goes to lanes, for each backend.Type, are where the two ways took equal time.
var laneOrders, gradLaneOrders = [4]int{96, 80, 80, 64}, [4]int{48, 32, 48, 32}

// suitsSpectrum reports whether a goes to lanes. A few members are enough, since the iteration on a lone one cannot use vector instructions.
func (e *engine[T]) suitsSpectrum(a backend.Array) bool {
	const tinyBytes = 2048
	batch, m, n := shape.Split(a.Shape)
	members, most := shape.Size(batch), laneOrders[a.Type]
	if m*n*e.Size <= tinyBytes {
		members *= 4
	}
	return e.lanes != nil && m*n <= most*most && members >= e.lanes.Width()
}
