package linalg

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	_ backend.Indexer = Backend{}

	takeKernel  = newKernel("take.cu")
	addAtKernel = newKernel("add_at.cu")
)

// Concat implements backend.Indexer.
func (b Backend) Concat(xs []backend.Array, axis int) (backend.Array, error) {
	joined := backend.Joined(xs, axis)
	rows, length, inner := shape.Around(joined, axis)
	return b.fill(xs[0].Type, joined, func(r run, out ptr) {
		for _, x := range xs {
			over := []int{rows, x.Shape[axis] * inner}
			r.apply(mapping{over: over, out: operand{out, []int{length * inner, 1}}, in: []operand{dense(r.address(x), over, over)}})
			out = r.at(out, over[1])
		}
	})
}

// Take implements backend.Indexer. The host checks the indices, so nobody waits for the kernel.
func (b Backend) Take(x backend.Array, axis int, indices []int) (backend.Array, error) {
	outer, length, inner := shape.Around(x.Shape, axis)
	if err := backend.CheckIndices(indices, axis, length); err != nil {
		return backend.Array{}, err
	}
	return b.fill(x.Type, shape.With(x.Shape, axis, len(indices)), func(r run, out ptr) {
		launch(r, takeKernel, threads(outer*len(indices)*inner), struct {
			out, x, indices             ptr
			outer, length, count, inner int
		}{out, r.address(x), r.integers(indices), outer, length, len(indices), inner})
	})
}

// AddAt implements backend.Indexer. The host sorts the terms, since atomic additions have no fixed order.
func (b Backend) AddAt(x backend.Array, axis int, indices []int, length int) (backend.Array, error) {
	if err := backend.CheckIndices(indices, axis, length); err != nil {
		return backend.Array{}, err
	}
	outer, count, inner := shape.Around(x.Shape, axis)
	lanes := min(ceilPow2(ceilDiv(count, length*minShare)), warp)
	terms := backend.SortTerms(indices, length)
	return b.fill(x.Type, shape.With(x.Shape, axis, length), func(r run, out ptr) {
		launch(r, addAtKernel, threads(outer*length*inner*lanes), struct {
			out, x, terms                      ptr
			outer, length, count, inner, lanes int
		}{out, r.address(x), r.integers(terms), outer, length, count, inner, lanes})
	})
}

// integers copies values to scratch memory on the device.
func (r run) integers(values []int) ptr {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
	at := r.Scratch(len(bytes))
	r.Upload(at, bytes)
	return at
}
