package sparse

import (
	"runtime"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
)

// A luPlan is the analysis of a square pattern for LU. It knows no values. Rows are first exchanged until
// the diagonal is all stored entries, which gives a matrix B, and the tree is that of B + Bᵀ.
type luPlan struct {
	*tree
	pattern   *backend.Pattern
	unmatched int     // a row that makes the pattern singular whatever its values, or none; nothing else is then set
	diagonal  []int32 // each row's entry on B's diagonal

	transpose *backend.Pattern
	sources   []int32 // the pattern's entry for each of the transpose's

	// locate sets the rest, which a factor that is refused never needs.
	locate  func()
	own     [2][]int32 // the matrix's own row, and column, for each place in the order of elimination
	number  []int32    // of the front that begins at a place
	located []entry    // by front, from starts
	starts  []int32
}

type luKey struct{}

func luPlanOf(p *backend.Pattern) *luPlan {
	return backend.Derived(p, luKey{}, func() *luPlan {
		plan := &luPlan{pattern: p}
		if plan.diagonal, plan.unmatched = transversal(p); plan.unmatched != none {
			return plan
		}
		plan.transposePattern()
		rowOf := make([]int32, p.Rows)
		for i, e := range plan.diagonal {
			rowOf[p.Column[e]] = int32(i)
		}
		lower, pairs := plan.symmetrize(rowOf)
		plan.tree = treeOf(lower)
		plan.locate = sync.OnceFunc(func() { plan.locateEntries(rowOf, pairs) })
		return plan
	})
}

// bytes is the memory that some factorizations need if no pivot is delayed, for elements of a given size.
func (plan *luPlan) bytes(count, size int) float64 {
	if plan.unmatched != none {
		return 0
	}
	const perRow, perFront = 24, 128 // for scales and places; for a luPanel
	each := (2*plan.size+plan.pattern.Entries())*size + perRow*len(plan.order) + perFront*len(plan.fronts)
	return float64(count)*float64(each) + float64(min(count, runtime.GOMAXPROCS(0))*size)*plan.peak(frontBlock)
}

// transversal returns an entry in each row and column, with as much of the diagonal as comes easily, or a row that can have none.
func transversal(p *backend.Pattern) (entries []int32, unmatched int) {
	diagonal := make([]int32, p.Rows)
	for i := range diagonal {
		diagonal[i] = none
		if at, ok := slices.BinarySearch(p.Row(i), int32(i)); ok {
			diagonal[i] = p.Start[i] + int32(at)
		}
	}
	if !slices.Contains(diagonal, none) {
		return diagonal, none
	}
	w := weighting{p, make([]int16, p.Entries()), scaling{make([]int, p.Rows), make([]int, p.Rows)}}
	return w.match(diagonal)
}

func (plan *luPlan) transposePattern() {
	p := plan.pattern
	start, rows := make([]int32, p.Rows+2), make([]int32, p.Entries())
	for _, j := range p.Column {
		start[j+2]++
	}
	for j := range p.Rows {
		start[j+2] += start[j+1]
	}
	plan.sources = make([]int32, p.Entries())
	for i := range int32(p.Rows) {
		for e := p.Start[i]; e < p.Start[i+1]; e++ {
			next := &start[p.Column[e]+1]
			rows[*next], plan.sources[*next] = i, e
			*next++
		}
	}
	plan.transpose = &backend.Pattern{Rows: p.Rows, Cols: p.Rows, Start: start[:p.Rows+1], Column: rows}
}

// symmetrize returns the lower triangle of B + Bᵀ. For each of its places, it also returns B's entries there and at the mirror image, or none.
func (plan *luPlan) symmetrize(rowOf []int32) (lower *backend.Pattern, pairs [][2]int32) {
	p, t := plan.pattern, plan.transpose
	lower = &backend.Pattern{Rows: p.Rows, Cols: p.Rows, Start: make([]int32, p.Rows+1), Column: make([]int32, 0, p.Entries())}
	pairs = make([][2]int32, 0, p.Entries())
	absent := [2]int32{none, none}
	found := slices.Repeat([][2]int32{absent}, p.Rows)
	note := func(j int32, side int, e int32) {
		if found[j] == absent {
			lower.Column = append(lower.Column, j)
		}
		found[j][side] = e
	}
	for i, row := range rowOf {
		for e := p.Start[row]; e <= plan.diagonal[row]; e++ {
			note(p.Column[e], 0, e)
		}
		for e := t.Start[i]; e < t.Start[i+1]; e++ {
			if j := p.Column[plan.diagonal[t.Column[e]]]; int(j) < i {
				note(j, 1, plan.sources[e])
			}
		}
		lower.Start[i+1] = int32(len(lower.Column))
		slices.Sort(lower.Row(i))
		for _, j := range lower.Row(i) {
			pairs, found[j] = append(pairs, found[j]), absent
		}
	}
	return lower, pairs
}

func (plan *luPlan) locateEntries(rowOf []int32, pairs [][2]int32) {
	plan.index()
	n := len(rowOf)
	plan.own, plan.number = [2][]int32{make([]int32, n), plan.order}, make([]int32, n+1)
	for i, j := range plan.order {
		plan.own[0][i] = rowOf[j]
	}
	plan.located, plan.starts = make([]entry, 0, plan.pattern.Entries()), make([]int32, len(plan.fronts)+1)
	for s := range plan.fronts {
		f := &plan.fronts[s]
		for _, e := range plan.entriesOf(f) {
			if source := pairs[e.source][0]; source != none {
				plan.located = append(plan.located, entry{source, e.row, e.col})
			}
			if source := pairs[e.source][1]; source != none {
				plan.located = append(plan.located, entry{source, e.col, e.row})
			}
		}
		plan.number[f.first], plan.starts[s+1] = int32(s), int32(len(plan.located))
	}
}
