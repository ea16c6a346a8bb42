//go:build !noasm

package kernel

import "github.com/backsolve/backsolve/internal/backend"

func vectorPasses[T backend.Number](k *Passes[T], _ Set) {
	switch k := any(k).(type) {
	case *Passes[float32]:
		k.Dots = dotsNEONF32
		k.DotsAndAdd = dotsAndAddNEONF32
	case *Passes[float64]:
		k.Dots = dotsNEONF64
		k.DotsAndAdd = dotsAndAddNEONF64
	case *Passes[complex64]:
		k.Dots = dotsNEONF32Complex
		k.DotsAndAdd = dotsAndAddNEONF32Complex
	case *Passes[complex128]:
		k.Dots = dotsNEONF64Complex
		k.DotsAndAdd = dotsAndAddNEONF64Complex
	}
}

func vectorSecular(k *Secular, _ Set) {
	*k = Secular{rotateRowsNEONF64, secularSumsNEONF64, secularWeightsNEONF64, secularColumnsNEONF64}
}
