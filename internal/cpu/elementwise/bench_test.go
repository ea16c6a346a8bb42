package elementwise

import (
	"fmt"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

func BenchmarkFunctions(b *testing.B) {
	for _, set := range kernel.Sets() {
		benchmarkFunctions[float32](b, set)
		benchmarkFunctions[float64](b, set)
	}
}

func benchmarkFunctions[T float32 | float64](b *testing.B, set kernel.Set) {
	t, x, dst := backend.TypeOf[T](), slices.Repeat([]T{0.7, 2.5}, 512), make([]T, 1024)
	for _, f := range backend.Functions(t) {
		b.Run(fmt.Sprintf("%v/%v/%v", set, t, f), func(b *testing.B) {
			for kernel := For[T](set).Fn[f]; b.Loop(); {
				kernel(dst, x, x, x)
			}
		})
	}
}
