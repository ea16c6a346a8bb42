package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// Small implements backend.Specializer.
func (b *Backend) Small(t backend.Type) backend.Small {
	return [...]func(*Backend) backend.Small{newBinder[float32], newBinder[float64], newBinder[complex64], newBinder[complex128]}[t](b)
}

// Allocate implements backend.Specializer.
func (*Backend) Allocate(bytes int) []byte { return pool.Get[byte](bytes) }

type binder[T backend.Number] struct {
	e         *blocked[T]
	fns       *elementwise.Table[T]
	spare     []T
	constants map[constant][]T
}

func newBinder[T backend.Number](b *Backend) backend.Small {
	return &binder[T]{e: b.byType[backend.TypeOf[T]()].(interface{ plain() *blocked[T] }).plain(), fns: elementwise.For[T](b.set)}
}

func (e *blocked[T]) plain() *blocked[T] { return e }

// temporary returns n elements that any other bound function may overwrite.
func (b *binder[T]) temporary(n int) []T {
	if len(b.spare) < n {
		b.spare = pool.Get[T](2 * n)
	}
	return b.spare[:n]
}

// positions lists where each index of a view lies, in row-major order.
func positions(v backend.View) []int32 {
	loop, list := shape.NewStridedLoop(v.Shape, v.Strides), make([]int32, shape.Size(v.Shape))
	for i := range list {
		list[i] = int32(v.Offset + loop.Offset(0, i))
	}
	return list
}

// inSequence reports whether a list of positions is one run.
func inSequence(list []int32) bool {
	for i, position := range list {
		if position != list[0]+int32(i) {
			return false
		}
	}
	return true
}

func pick[T backend.Number](dst, src []T, list []int32) {
	dst = dst[:len(list)]
	for i, position := range list {
		dst[i] = src[position]
	}
}

func (b *binder[T]) Gather(out, x backend.Array, v backend.View) func() error {
	dst, src, list := backend.Slice[T](out), backend.Slice[T](x), positions(v)
	if inSequence(list) {
		src = src[list[0]:]
		return func() error { copy(dst, src); return nil }
	}
	if len(v.Shape) == 2 && v.Strides[0] == 1 && min(v.Shape[0], v.Shape[1]) >= 6 {
		return func() error {
			b.e.kernels.Transpose(v.Shape[1], v.Shape[0], &dst[0], v.Shape[1], &src[v.Offset], v.Strides[1])
			return nil
		}
	}
	return func() error { pick(dst, src, list); return nil }
}

func (b *binder[T]) Scatter(out, base, x backend.Array, v backend.View) func() error {
	dst, first, src, list := backend.Slice[T](out), backend.Slice[T](base), backend.Slice[T](x), positions(v)
	return func() error {
		if first == nil {
			clear(dst)
		} else {
			copy(dst, first)
		}
		for i, position := range list {
			dst[position] += src[i]
		}
		return nil
	}
}

func (b *binder[T]) Band(out, x backend.Array, lo, hi int) func() error {
	dst, src, outside := backend.Slice[T](out), backend.Slice[T](x), outsideBand(x.Shape, lo, hi)
	return func() error {
		copy(dst, src)
		zero(dst, outside)
		return nil
	}
}

// outsideBand lists the positions in a stack of matrices where column − row is outside [lo, hi].
func outsideBand(s []int, lo, hi int) (list []int32) {
	_, rows, cols := shape.Split(s)
	for i := range shape.Size(s) {
		if offset := i%cols - i/cols%rows; offset < lo || offset > hi {
			list = append(list, int32(i))
		}
	}
	return list
}

func zero[T backend.Number](x []T, list []int32) {
	for _, position := range list {
		x[position] = 0
	}
}
