package array

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/shape"
)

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

func (b *small[T]) Gather(out, x backend.Array, v backend.View) func() error {
	dst, src, list := backend.Slice[T](out), backend.Slice[T](x), positions(v)
	if inSequence(list) {
		src = src[list[0]:]
		return func() error { copy(dst, src); return nil }
	}
	if len(v.Shape) == 2 && v.Strides[0] == 1 && min(v.Shape[0], v.Shape[1]) >= 6 {
		return func() error {
			b.kernels.Transpose(v.Shape[1], v.Shape[0], &dst[0], v.Shape[1], &src[v.Offset], v.Strides[1])
			return nil
		}
	}
	return func() error { pick(dst, src, list); return nil }
}

func (b *small[T]) Scatter(out, base, x backend.Array, v backend.View) func() error {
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

func (b *small[T]) Band(out, x backend.Array, lo, hi int) func() error {
	dst, src, outside := backend.Slice[T](out), backend.Slice[T](x), host.OutsideBand(x.Shape, lo, hi)
	return func() error {
		copy(dst, src)
		host.Zero(dst, outside)
		return nil
	}
}
