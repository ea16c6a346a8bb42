package sparse

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

// lowerOf returns the lower triangle, with the whole diagonal, in which row i has the given earlier columns.
func lowerOf(n int, earlier func(i int) []int) *backend.Pattern {
	p := &backend.Pattern{Rows: n, Cols: n, Start: make([]int32, n+1)}
	for i := range n {
		for _, j := range slices.Compact(slices.Sorted(slices.Values(append(earlier(i), i)))) {
			p.Column = append(p.Column, int32(j))
		}
		p.Start[i+1] = int32(len(p.Column))
	}
	return p
}

// randomLower has up to so many entries in a row besides the diagonal, no further than reach from it.
func randomLower(r *rand.Rand, n, most, reach int) *backend.Pattern {
	return lowerOf(n, func(i int) (columns []int) {
		for range r.IntN(most + 1) {
			columns = append(columns, i-r.IntN(min(i, reach)+1))
		}
		return columns
	})
}

func TestTreeHoldsTheFactor(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		n := 1 + r.IntN(150)
		lower := randomLower(r, n, trial%5, 1+r.IntN(n))
		if trial%40 == 0 { // Many siblings lie under each of two hubs, and are regrouped.
			n = 700
			lower = lowerOf(n, func(i int) (columns []int) {
				for j := 0; j < n-3 && i >= n-3; j++ {
					if (i == n-1 || j%2 == i%2) && r.IntN(9) > 0 {
						columns = append(columns, j)
					}
				}
				return append(columns, i-i%3/2*min(i, 2))
			})
		}
		tree := treeOf(lower)
		if trial%40 == 0 && !slices.ContainsFunc(tree.fronts, func(f front) bool { return f.collects }) {
			t.Fatalf("trial %d: no front collects", trial)
		}
		tree.index()
		place, filled := inverseOf(tree.order), make([]bool, n*n)
		for i := range n {
			for _, j := range lower.Row(i) {
				filled[int(min(place[i], place[j]))*n+int(max(place[i], place[j]))] = true
			}
		}
		fill := 0
		for _, f := range tree.fronts {
			var pivots []int32
			for i := range f.pivots {
				pivots = append(pivots, f.first+i)
			}
			all := slices.Concat(pivots, tree.rowsOf(&f))
			for _, k := range pivots {
				row := filled[int(k)*n:][:n]
				for i := range n {
					if !row[i] {
						continue
					}
					if fill++; !slices.Contains(all, int32(i)) {
						t.Fatalf("trial %d: the front of pivot %d lacks row %d", trial, k, i)
					}
					for j := i; j < n; j++ {
						filled[i*n+j] = filled[i*n+j] || row[j]
					}
				}
			}
			for _, e := range tree.entriesOf(&f) {
				i, j := tree.order[all[e.row]], tree.order[all[e.col]]
				if e.source < lower.Start[i] || e.source >= lower.Start[i+1] || lower.Column[e.source] != j {
					t.Fatalf("trial %d: entry %d is put at (%d, %d)", trial, e.source, i, j)
				}
			}
			for k, at := range tree.placesOf(&f) {
				p, row := &tree.fronts[f.parent], tree.rowsOf(&f)[k]
				if at < p.pivots && p.first+at != row || at >= p.pivots && tree.rowsOf(p)[at-p.pivots] != row {
					t.Fatalf("trial %d: row %d is not at place %d of the parent", trial, row, at)
				}
			}
		}
		if fill != tree.fill {
			t.Fatalf("trial %d: counted %d entries, and elimination gives %d", trial, tree.fill, fill)
		}
	}
}
