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
			for _, threads := range []int{2, 7} {
				runtime.GOMAXPROCS(threads)
				if !slices.Equal(FillReducing(g.start, g.neighbours), want) {
					t.Errorf("the order on %d threads differs from that on one", threads)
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
