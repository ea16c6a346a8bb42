//go:build amd64 && !noasm

package elementwise

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

//go:generate go run -C ../kernel/_asm ./elementwise

func realTables(set kernel.Set) (*Table[float32], *Table[float64]) {
	switch set {
	case kernel.AVX512:
		return kernelsAVX512F32.table(), kernelsAVX512F64.table()
	case kernel.AVX2:
		return kernelsAVX2F32.table(), kernelsAVX2F64.table()
	default:
		return realTable[float32](), realTable[float64]()
	}
}

// A vectorFunc is a Func on a whole number of vectors. It returns nonzero if it met an
// argument outside the domain that it serves.
type vectorFunc[T float32 | float64] func(dst, x, y, z *T, vectors int) (outside uint64)

// vectorKernels are one instruction set's kernels for one type.
type vectorKernels[T float32 | float64] struct {
	lanes int
	fn    map[backend.Fn]vectorFunc[T]
	sum   func(dst, x *T, groupsOfFour int)
}

const maxLanes = 16

// serves reports whether x is in the domain of f's kernel: for Log a positive normal
// number, and for Sin and Cos one that a short expansion of π can reduce.
func serves[T float32 | float64](f backend.Fn, x T) bool {
	if f == backend.Log {
		least := [...]float64{0x1p-126, 0x1p-1022}[backend.TypeOf[T]()]
		return float64(x) >= least && float64(x) <= math.MaxFloat64
	}
	return math.Abs(float64(x)) < 1<<16
}

// table returns the portable table with k's kernels in place of its functions.
func (k vectorKernels[T]) table() *Table[T] {
	t := realTable[T]()
	for f, vector := range k.fn {
		t.Fn[f] = k.onSlices(f, vector, t.Fn[f])
	}
	t.Sum = func(x []T) T {
		groups := len(x) / (4 * k.lanes)
		if groups < 2 {
			return sum(x)
		}
		var parts [maxLanes]T
		k.sum(&parts[0], &x[0], groups)
		return sum(parts[:k.lanes]) + sum(x[4*k.lanes*groups:])
	}
	return t
}

// onSlices extends a kernel to every length and argument. An element's result must not
// depend on its place, so a tail goes through the kernel too, unless f is correctly rounded.
func (k vectorKernels[T]) onSlices(f backend.Fn, vector vectorFunc[T], portable Func[T]) Func[T] {
	exact := !f.Costly() || f == backend.Sqrt
	return func(dst, x, y, z []T) {
		whole, outside := len(dst)&^(k.lanes-1), uint64(0)
		if whole > 0 {
			outside = vector(&dst[0], &x[0], unsafe.SliceData(y), unsafe.SliceData(z), whole/k.lanes)
		}
		switch {
		case whole == len(dst):
		case exact:
			portable(dst[whole:], x[whole:], y[min(whole, len(y)):], z[min(whole, len(z)):])
		default:
			var tail [maxLanes]T
			for i := range k.lanes {
				tail[i] = x[min(whole+i, len(dst)-1)]
			}
			outside |= vector(&tail[0], &tail[0], nil, nil, 1)
			copy(dst[whole:], tail[:])
		}
		for i := 0; outside != 0 && i < len(dst); i++ {
			if !serves(f, x[i]) {
				portable(dst[i:i+1], x[i:], nil, nil)
			}
		}
	}
}
