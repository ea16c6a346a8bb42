//go:build !noasm

package kernel

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// vectorize replaces the portable kernels for which a vector set has its own.
func vectorize[T backend.Number](k *Blocks[T], s Set) {
	k.Lanes = s.VectorBytes() / int(unsafe.Sizeof(T(0)))
	k.TileCols = k.Lanes * bySet(s, 2, 4)
	switch k := any(k).(type) {
	case *Blocks[float32]:
		k.Multiply = bySet(s, multiplyAVX2F32, multiplyAVX512F32)
		k.Copy = bySet(s, copyAVX2F32, copyAVX512F32)
		k.Peaks = bySet(s, peaksAVX2F32, peaksAVX512F32)
		k.Permute = permuteAVX2F32
		k.Substitute = bySet(s, substituteAVX2F32, byWidth(k.Lanes/2, substituteAVX2F32, substituteAVX512F32))
		k.Eliminate = bySet(s, eliminateAVX2F32, eliminateAVX512F32)
		k.Transpose = transposeAVX2F32
	case *Blocks[float64]:
		k.Multiply = bySet(s, multiplyAVX2F64, multiplyAVX512F64)
		k.Copy = bySet(s, copyAVX2F64, copyAVX512F64)
		k.Peaks = bySet(s, peaksAVX2F64, peaksAVX512F64)
		k.Permute = permuteAVX2F64
		k.Substitute = bySet(s, substituteAVX2F64, byWidth(k.Lanes/2, substituteAVX2F64, substituteAVX512F64))
		k.Eliminate = bySet(s, eliminateAVX2F64, eliminateAVX512F64)
		k.peak = bySet(s, peakAVX2F64, peakAVX512F64)
		k.Transpose = bySet(s, transposeAVX2F64, transposeWide)
	case *Blocks[complex64]:
		k.Multiply = bySet(s, multiplyAVX2F32Complex, multiplyAVX512F32Complex)
		k.Copy = bySet(s, copyAVX2F32Complex, copyAVX512F32Complex)
		k.Peaks = bySet(s, peaksAVX2F32Complex, peaksAVX512F32Complex)
		k.Permute = permuteAVX2F32Complex
		transpose := bySet(s, transposeAVX2F64, transposeWide)
		k.Transpose = func(m, n int, dst *complex64, dstRow int, src *complex64, srcRow int) {
			transpose(m, n, (*float64)(unsafe.Pointer(dst)), dstRow, (*float64)(unsafe.Pointer(src)), srcRow)
		}
	case *Blocks[complex128]:
		k.Multiply = bySet(s, multiplyAVX2F64Complex, multiplyAVX512F64Complex)
		k.Copy = bySet(s, copyAVX2F64Complex, copyAVX512F64Complex)
		k.Peaks = bySet(s, peaksAVX2F64Complex, peaksAVX512F64Complex)
		k.Permute = permuteAVX2F64Complex
	}
}

func bySet[K any](s Set, avx2, avx512 K) K {
	if s == AVX512 {
		return avx512
	}
	return avx2
}

// byWidth calls the AVX2 kernel, narrow, if X has at most the given number of columns. It rounds as
// the AVX-512 kernel does, and some CPUs divide and multiply 256-bit vectors twice as fast.
func byWidth[T any](most int, narrow, wide Substitute[T]) Substitute[T] {
	return func(from, m, n int, a *T, aRow, aCol int, x *T, xRow int, mode Mode) {
		if n <= most {
			narrow(from, m, n, a, aRow, aCol, x, xRow, mode)
		} else {
			wide(from, m, n, a, aRow, aCol, x, xRow, mode)
		}
	}
}

// transposeWide calls the AVX-512 kernel if the matrix holds one of its blocks.
func transposeWide(m, n int, dst *float64, dstRow int, src *float64, srcRow int) {
	if min(m, n) >= 8 {
		transposeAVX512F64(m, n, dst, dstRow, src, srcRow)
	} else {
		transposeAVX2F64(m, n, dst, dstRow, src, srcRow)
	}
}
