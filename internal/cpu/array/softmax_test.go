package array

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// At a spread of 20, one element dominates most rows.
func BenchmarkLogSumExp(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, n := range []int{10, 1000, 100_000} {
		for _, spread := range []float64{1, 20} {
			x := ref.Normals(backend.Float64, 1, 100_000/n, n).Scaled(spread).Host(backend.Float64)
			b.Run(fmt.Sprint(n, "/spread=", spread), func(b *testing.B) {
				for b.Loop() {
					results, _ := c.NormalizeRows(x, backend.LogSumExp)
					host.Free(results[0])
				}
			})
		}
	}
}
