package order

import "testing"

var benchmarks = []struct {
	name  string
	edges func() edges
}{
	{"grid300", func() edges { return grid(300, 300) }},
	{"grid1000", func() edges { return grid(1000, 1000) }},
	{"cube40", func() edges { return grid(40, 40, 40) }},
	{"crossed", func() edges { return crossed(73000, 3000, 1100) }},
	{"shuffled300", func() edges { return shuffled(grid(300, 300)) }},
	{"triangles300", func() edges { return triangles(300) }},
	{"scattered2D", func() edges { return scattered(90000, 2, 12) }},
	{"scattered3D", func() edges { return scattered(40000, 3, 16) }},
	{"arrow", func() edges { return withHubs(2, make(edges, 1000000)) }},
}

func BenchmarkFillReducing(b *testing.B) {
	for _, row := range benchmarks {
		b.Run(row.name, func(b *testing.B) {
			g := row.edges().graph()
			var order []int32
			for b.Loop() {
				order = FillReducing(g.start, g.neighbours)
			}
			entries, flops := factorCost(g, order)
			b.ReportMetric(entries/1e6, "Mentries")
			b.ReportMetric(flops/1e9, "Gflop")
		})
	}
}
