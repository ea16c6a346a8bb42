package order

import (
	"runtime"
	"slices"
	"testing"
)

func checkPermutation(t *testing.T, order []int32, n int) {
	t.Helper()
	if len(order) != n {
		t.Fatalf("got %d vertices, want %d", len(order), n)
	}
	for i, v := range slices.Sorted(slices.Values(order)) {
		if int(v) != i {
			t.Fatalf("the sorted order has %d in place %d", v, i)
		}
	}
}

func TestOrderIsOnePermutationOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, e := range map[string]edges{
		"empty":        nil,
		"single":       make(edges, 1),
		"diagonal":     make(edges, 3000),
		"path":         grid(3000),
		"arrow":        withHubs(1, make(edges, 3000)),
		"complete":     withHubs(300, nil),
		"disconnected": shuffled(union(grid(16, 16, 16), make(edges, 500), grid(70, 70), withHubs(40, nil), grid(9))),
		"stars":        stars(30, 100),
		"random":       random(2000, 5000, 1),
		"crossed":      withHubs(2, crossed(5000, 600, 200)),
		"cube":         withHubs(3, grid(22, 22, 22)),
		"scattered":    scattered(8000, 3, 14),
	} {
		t.Run(name, func(t *testing.T) {
			g, original := e.graph(), e.graph()
			runtime.GOMAXPROCS(1)
			want := FillReducing(g.start, g.neighbours)
			checkPermutation(t, want, len(e))
			dissected, _ := new(dissection).run(g)
			checkPermutation(t, dissected, len(e))
			for _, threads := range []int{2, 7} {
				runtime.GOMAXPROCS(threads)
				if !slices.Equal(FillReducing(g.start, g.neighbours), want) {
					t.Errorf("the order on %d threads differs from that on one", threads)
				}
				if again, _ := new(dissection).run(g); !slices.Equal(again, dissected) {
					t.Errorf("the dissection on %d threads differs from that on one", threads)
				}
			}
			if !slices.Equal(g.start, original.start) || !slices.Equal(g.neighbours, original.neighbours) {
				t.Error("the graph has changed")
			}
		})
	}
}

func TestNoFillWhereNoneIsNeeded(t *testing.T) {
	tree := make(edges, 5000)
	for v := range tree {
		tree.add(v, v/3)
	}
	for name, e := range map[string]edges{
		"path":    shuffled(grid(5000)),
		"tree":    shuffled(tree),
		"arrow":   withHubs(3, grid(5000)),
		"cliques": shuffled(union(withHubs(200, nil), withHubs(150, nil))),
	} {
		g := e.graph()
		entries, _ := factorCost(g, FillReducing(g.start, g.neighbours))
		if want := g.size() + len(g.neighbours)/2; int(entries) != want {
			t.Errorf("%s: the factor has %v entries, want %d", name, entries, want)
		}
	}
}

func TestDenseRowsGoLast(t *testing.T) {
	g := withHubs(2, grid(40, 40)).graph()
	if _, dense := splitDense(g); !slices.Equal(dense, []int32{0, 1}) {
		t.Errorf("the dense vertices are %v, want 0 and 1", dense)
	}
	if last := FillReducing(g.start, g.neighbours)[1600:]; !slices.Equal(last, []int32{0, 1}) {
		t.Errorf("the last vertices are %v, want 0 and 1", last)
	}
}

func TestFillOfMeshes(t *testing.T) {
	tailed := union(grid(60), grid(16, 16, 16))
	tailed.add(59, 60)
	for _, row := range []struct {
		name             string
		edges            edges
		byDegree, chosen float64 // the most entries
	}{
		{"grid", grid(30, 30), 10_700, 10_700},
		{"larger grid", grid(120, 120), 335_000, 270_000},
		{"cube", grid(16, 16, 16), 295_000, 226_000},
		{"cube with a tail", tailed, 295_000, 226_000},
		{"scattered", scattered(8000, 3, 14), 880_000, 640_000},
		{"crossed", crossed(5000, 600, 200), 26_000, 26_000},
	} {
		g, order := row.edges.graph(), make([]int32, len(row.edges))
		new(quotient).minimumDegree(g, order)
		if entries, _ := factorCost(g, order); entries > row.byDegree {
			t.Errorf("%s: minimum degree gives %v entries, want at most %v", row.name, entries, row.byDegree)
		}
		if entries, _ := factorCost(g, FillReducing(g.start, g.neighbours)); entries > row.chosen {
			t.Errorf("%s: the chosen order gives %v entries, want at most %v", row.name, entries, row.chosen)
		}
	}
}

// The choice between the methods rests on these estimates.
func TestFlopsAreEstimatedClosely(t *testing.T) {
	for name, e := range map[string]edges{"grid": grid(70, 70), "scattered": scattered(3000, 3, 14), "crossed": crossed(5000, 600, 200)} {
		g := e.graph()
		check := func(method string, order []int32, estimate float64) {
			if _, flops := factorCost(g, order); estimate < flops || estimate > 1.1*flops {
				t.Errorf("%s by %s: estimated %v flops, counted %v", name, method, estimate, flops)
			}
		}
		order, estimate := new(dissection).run(g)
		check("dissection", order, estimate)
		estimate, _ = new(quotient).minimumDegree(g, order)
		check("minimum degree", order, estimate)
	}
}

// Each four bytes join a run of vertices to others: at an offset, to one hub, at a multiple or as a tree.
func FuzzOrders(f *testing.F) {
	f.Add(uint16(1500), []byte{0, 255, 1, 0, 0, 255, 40, 0, 9, 30, 7, 1})
	f.Add(uint16(400), []byte{0, 200, 3, 1, 50, 200, 90, 1, 0, 255, 17, 2, 0, 255, 5, 2})
	f.Fuzz(func(t *testing.T, size uint16, runs []byte) {
		n := 1 + int(size)%2500
		e := make(edges, n)
		for ; len(runs) >= 4; runs = runs[4:] {
			first, length, k := int(runs[0])*n/255, int(runs[1])*n/255, int(runs[2])
			for v := first; v < min(first+length, n); v++ {
				e.add(v, [...]int{v + k, k, v * k, v / (k + 1)}[runs[3]%4]%n)
			}
		}
		g := e.graph()
		checkPermutation(t, FillReducing(g.start, g.neighbours), n)
		order, estimate := new(dissection).run(g)
		checkPermutation(t, order, n)
		if _, flops := factorCost(g, order); estimate < flops {
			t.Errorf("estimated %v flops, counted %v", estimate, flops)
		}
	})
}
