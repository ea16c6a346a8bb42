//go:build !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorPasses[T backend.Number](k *Passes[T], s Set) {
	switch k := any(k).(type) {
	case *Passes[float32]:
		k.Dots = bySet(s, dotsAVX2F32, dotsAVX512F32)
		k.DotsAndAdd = bySet(s, dotsAndAddAVX2F32, dotsAndAddAVX512F32)
	case *Passes[float64]:
		k.Dots = bySet(s, dotsAVX2F64, dotsAVX512F64)
		k.DotsAndAdd = bySet(s, dotsAndAddAVX2F64, dotsAndAddAVX512F64)
	case *Passes[complex64]:
		k.Dots = bySet(s, dotsAVX2F32Complex, dotsAVX512F32Complex)
		k.DotsAndAdd = bySet(s, dotsAndAddAVX2F32Complex, dotsAndAddAVX512F32Complex)
	case *Passes[complex128]:
		k.Dots = bySet(s, dotsAVX2F64Complex, dotsAVX512F64Complex)
		k.DotsAndAdd = bySet(s, dotsAndAddAVX2F64Complex, dotsAndAddAVX512F64Complex)
	}
}

func vectorSecular(k *Secular, s Set) {
	*k = bySet(s,
		Secular{rotateRowsAVX2F64, secularSumsAVX2F64, secularWeightsAVX2F64, secularColumnsAVX2F64},
		Secular{rotateRowsAVX512F64, secularSumsAVX512F64, secularWeightsAVX512F64, secularColumnsAVX512F64})
}
