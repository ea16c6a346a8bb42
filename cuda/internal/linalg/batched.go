package linalg

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
)

// The batched routines of cuBLAS and cuSOLVER count in 32 bits and spread members and columns over
// the short axes of a grid. Past these sizes they have been seen to fail.
const (
	maxBatch          = 65535
	maxBatchedColumns = 8 * maxBatch
)

// batched reports whether p goes to a library in batches, and not a matrix at a time.
func (r run) batched(p problem) bool {
	return r.past(toBatched, p) && p.cols <= maxBatchedColumns && p.n*max(p.n, p.cols) <= math.MaxInt32/2
}

// inBatches queues a batched routine for as many of p's members at a time as it can take.
func (r run) inBatches(name string, p problem, routine func(first int, count int32) int32) {
	most := min(maxBatch, r.Limits.Blocks, math.MaxInt32/(p.n*max(p.n, p.cols)))
	for first := 0; first < p.count; first += most {
		r.Call(name, func() int32 { return routine(first, int32(min(most, p.count-first))) })
	}
}

// pointers returns an array of the addresses of count members, each of the given number of elements.
func (r run) pointers(members ptr, elements, count int) ptr {
	out := r.Scratch(8 * count)
	launch(r.untyped(), pointersKernel, threads(count), struct {
		out, first     ptr
		bytes, members int
	}{out, members, r.bytes(elements), count})
	return out
}

// untyped returns r with a fixed element type, so that a kernel which does not use the type is compiled only once.
func (r run) untyped() run { return run{r.Session, backend.Float32} }
