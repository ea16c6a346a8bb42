//go:build (amd64 || arm64) && !noasm

package elementwise

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

//go:generate go run -C ../kernel/_asm ./elementwise

// A vectorKernel is a Func on n elements, for arguments in a domain.
type vectorKernel[T float32 | float64] struct {
	// run returns nonzero if it met an x outside the domain, for which its result is arbitrary.
	run func(dst, x, y, z *T, n int) (outside uint64)
	// The domain is lo ≤ x < hi. Both are 0 for a kernel that takes every x.
	lo, hi float64
}

// vectorKernels are one instruction set's kernels for one type.
type vectorKernels[T float32 | float64] struct {
	fn    map[backend.Fn]vectorKernel[T]
	weigh func(dst, x, y, z *T, n int) uint64
	// These work on one or more runs of n consecutive elements.
	sum, greatest, repeat func(dst, x *T, n, runs int)
	list                  func(first *call)
	listed                []backend.Fn
}

// table returns the portable table with k's kernels in place of its functions.
// The portable function recomputes any element outside a kernel's domain.
func (k vectorKernels[T]) table() *Table[T] {
	t := realTable[T]()
	for f, vector := range k.fn {
		portable := t.Fn[f]
		t.Fn[f] = func(dst, x, y, z []T) {
			if len(z) == 0 {
				z = dst // The kernel prefetches z, and prefetching an unmapped address is slow.
			}
			if vector.run(unsafe.SliceData(dst), unsafe.SliceData(x), unsafe.SliceData(y), unsafe.SliceData(z), len(dst)) == 0 {
				return
			}
			for i, v := range x[:len(dst)] {
				if !(float64(v) >= vector.lo && float64(v) < vector.hi) {
					portable(dst[i:i+1], x[i:], nil, nil)
				}
			}
		}
	}
	t.list, t.listed = k.list, k.listed
	t.Weigh = func(dst, x, y, z []T) { k.weigh(&dst[0], &x[0], &y[0], unsafe.SliceData(z), len(dst)) }
	t.Sum = func(dst, x []T) { k.sum(&dst[0], &x[0], len(x)/len(dst), len(dst)) }
	t.Greatest = func(dst, x []T) { k.greatest(&dst[0], &x[0], len(x)/len(dst), len(dst)) }
	t.Repeat = func(dst, x []T) { k.repeat(&dst[0], &x[0], len(dst)/len(x), len(x)) }
	return t
}
