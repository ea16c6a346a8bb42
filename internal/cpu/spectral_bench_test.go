package cpu

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

func BenchmarkExpm(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, s := range [][2]int{{4096, 3}, {256, 16}, {1, 128}} {
		for _, norm := range []float64{1, 100} {
			a := ref.Normals(backend.Float64, 1, s[0], s[1], s[1]).Scaled(norm / float64(s[1])).Host(backend.Float64)
			b.Run(fmt.Sprint(s[0], "x", s[1], "/norm=", norm), func(b *testing.B) {
				for b.Loop() {
					x, _ := c.Expm([]backend.Array{a}, true)
					c.Free(x)
				}
			})
		}
	}
}

// At a spread of 20, one element dominates most rows.
func BenchmarkLogSumExp(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, n := range []int{10, 1000, 100_000} {
		for _, spread := range []float64{1, 20} {
			x := ref.Normals(backend.Float64, 1, 100_000/n, n).Scaled(spread).Host(backend.Float64)
			b.Run(fmt.Sprint(n, "/spread=", spread), func(b *testing.B) {
				for b.Loop() {
					results, _ := c.NormalizeRows(x, backend.LogSumExp)
					c.Free(results[0])
					c.Free(results[1])
				}
			})
		}
	}
}
