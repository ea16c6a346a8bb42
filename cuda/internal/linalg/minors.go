package linalg

import (
	"errors"
	"slices"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	_ backend.Minors = Backend{}

	diagonalizeKernel     = newKernel("diagonalize.cu")
	productsWithoutKernel = newKernel("products_without.cu", "scaled.cuh")
)

// Diagonalize implements backend.Minors.
func (b Backend) Diagonalize(a backend.Array) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	count := shape.Size(batch)
	if leftToHost(toHostMinors, problem{count, n, n, 0}) {
		return backend.Array{}, errors.ErrUnsupported
	}
	return b.fill(a.Type, shape.Join(batch, 3, n, n), func(r run, out ptr) {
		launch(r, diagonalizeKernel, device.Grid{Blocks: count, Threads: warp}, struct {
			a, out     ptr
			n, members int
		}{r.address(a), out, n, count})
	})
}

// ProductsWithout implements backend.Minors.
func (b Backend) ProductsWithout(d backend.Array, count int) (backend.Array, error) {
	n := d.Shape[len(d.Shape)-1]
	s := shape.Join(d.Shape, slices.Repeat([]int{n}, count-1)...)
	return b.fill(d.Type, s, func(r run, out ptr) {
		launch(r, productsWithoutKernel, threads(shape.Size(s)), struct {
			d, out         ptr
			n, count, size int
		}{r.address(d), out, n, count, shape.Size(s)})
	})
}
