//go:build !noasm

package kernel

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// vectorize replaces the portable kernels for which NEON has its own.
func vectorize[T backend.Number](k *Blocks[T], s Set) {
	k.Lanes = s.VectorBytes() / int(unsafe.Sizeof(T(0)))
	k.TileCols = k.Lanes * 2
	switch k := any(k).(type) {
	case *Blocks[float32]:
		k.Multiply = multiplyNEONF32
		k.Copy = copyNEONF32
		k.Peaks = peaksNEONF32
		k.Permute = permuteNEONF32
		k.Substitute = substituteNEONF32
		k.Eliminate = eliminateNEONF32
		k.Transpose = transposeNEONF32
	case *Blocks[float64]:
		k.Multiply = multiplyNEONF64
		k.Copy = copyNEONF64
		k.Peaks = peaksNEONF64
		k.Permute = permuteNEONF64
		k.Substitute = substituteNEONF64
		k.Eliminate = eliminateNEONF64
		k.peak = peakNEONF64
		k.Transpose = transposeNEONF64
	case *Blocks[complex64]:
		k.Multiply = multiplyNEONF32Complex
		k.Copy = copyNEONF32Complex
		k.Peaks = peaksNEONF32Complex
		k.Permute = permuteNEONF32Complex
		k.Transpose = func(m, n int, dst *complex64, dstRow int, src *complex64, srcRow int) {
			transposeNEONF64(m, n, (*float64)(unsafe.Pointer(dst)), dstRow, (*float64)(unsafe.Pointer(src)), srcRow)
		}
	case *Blocks[complex128]:
		k.Multiply = multiplyNEONF64Complex
		k.Copy = copyNEONF64Complex
		k.Peaks = peaksNEONF64Complex
		k.Permute = permuteNEONF64Complex
	}
}
