package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// factors is a batch of factorizations, kept interleaved for the solves to come.
type factors struct {
	solver    *Solver
	operand          // its data are cells
	extra     []byte // pivots or reflectors' scales: one for each column
	extraSize int    // bytes of extra for a column of a block
}

func (e *Solver) newFactors(a backend.Array, extraSize int) (factors, *operand) {
	in, _ := e.result(a)
	blocks := (in.count + e.width - 1) / e.width
	f := factors{solver: e, operand: *in, extraSize: extraSize}
	f.data, f.stride = pool.Get[byte](blocks*in.block), in.block/e.width
	f.extra = pool.Get[byte](blocks * in.cols * extraSize)
	return f, in
}

// Bytes is the amount of memory held.
func (f *factors) Bytes() int { return len(f.data) + len(f.extra) }

// Release recycles that memory.
func (f *factors) Release() {
	pool.Put(f.data)
	pool.Put(f.extra)
	f.data, f.extra = nil, nil
}

// group returns the worker's blocks, and a row of their extras.
func (f *factors) group(w *worker) (cells, extra grid) {
	block, next := w.first/w.width, f.cols*f.extraSize
	return w.grid(&f.layout, address(f.data[block*f.block:])),
		grid{at: address(f.extra[block*next:]), right: f.extraSize, next: next}
}

// Unpack writes the factors to an array of the factored one's shape, as LAPACK would leave them.
func (f *factors) Unpack(to backend.Array) {
	out, _ := f.solver.result(to)
	f.solver.run(f.count, 0, func(w *worker) {
		cells, _ := f.group(w)
		w.store(out, cells)
	}, &f.operand, out)
}
