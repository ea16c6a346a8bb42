//go:build !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorDots[T backend.Number](k *Dots[T], s Set) {
	switch k := any(k).(type) {
	case *Dots[float32]:
		*k = bySet(s, dotsAVX2F32, dotsAVX512F32)
	case *Dots[float64]:
		*k = bySet(s, dotsAVX2F64, dotsAVX512F64)
	case *Dots[complex64]:
		*k = bySet(s, dotsAVX2F32Complex, dotsAVX512F32Complex)
	case *Dots[complex128]:
		*k = bySet(s, dotsAVX2F64Complex, dotsAVX512F64Complex)
	}
}

func vectorSecular(k *Secular, s Set) {
	*k = bySet(s,
		Secular{rotateRowsAVX2F64, secularSumsAVX2F64, secularWeightsAVX2F64, secularColumnsAVX2F64},
		Secular{rotateRowsAVX512F64, secularSumsAVX512F64, secularWeightsAVX512F64, secularColumnsAVX512F64})
}
