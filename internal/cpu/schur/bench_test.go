package schur

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

func BenchmarkEig(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, size := range [][2]int{{16384, 4}, {1024, 16}, {64, 32}, {16, 64}, {1, 32}, {1, 64}, {1, 128}, {1, 256}, {1, 512}, {1, 1024}} {
		a := ref.Gaussian[float64](size[0], size[1], size[1], 0)
		for _, results := range []int{1, 3} {
			b.Run(fmt.Sprintf("%dx%d/results=%d", size[0], size[1], results), func(b *testing.B) {
				for b.Loop() {
					out, err := c.Eig(a, results, true)
					if err != nil {
						b.Fatal(err)
					}
					for _, x := range out {
						host.Free(x)
					}
				}
			})
		}
	}
}
