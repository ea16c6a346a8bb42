// Package sparse holds sparse matrices for formulas: their products and algebra, solves, and the Cholesky
// factorization with its log-determinant. See package ops.
//
// A [Pattern] says where the entries lie, and a [Matrix] is a pattern with a formula for their values, which may have batch
// axes. Gradients are in those values, to any order, and no derivative forms a dense matrix.
package sparse

import (
	"iter"
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/ops"
)

// A Pattern lists the places of a matrix's entries. It never changes, and many goroutines may share it. It is ordered and
// analysed once, when a factorization first needs that, and so is each pattern that the algebra derives from it.
type Pattern struct{ assembly }

// NewPattern returns the pattern of an m×n matrix whose entry k lies in row rows[k] and column cols[k], counted from 0.
// The entries may come in any order. Those at one place add up, as when finite elements are assembled.
func NewPattern(m, n int, rows, cols []int) (p *Pattern, err error) {
	defer formula.Catch("NewPattern", &err)
	if len(rows) != len(cols) {
		ops.Failf("need a column for each row; got %d rows and %d columns", len(rows), len(cols))
	}
	t := newTriplets(m, n, len(rows))
	for k, i := range rows {
		if j := cols[k]; i < 0 || i >= m || j < 0 || j >= n {
			ops.Failf("entry %d lies at (%d, %d), outside a matrix of %d rows and %d columns, which count from 0", k, i, j, m, n)
		}
		t.add(i, cols[k], k)
	}
	return &Pattern{t.assemble(len(rows))}, nil
}

// Dims returns the numbers of rows and of columns.
func (p *Pattern) Dims() (m, n int) { return p.pattern.Rows, p.pattern.Cols }

// Len is the number of entries that the pattern was given, and so the length of its values.
func (p *Pattern) Len() int { return p.sources }

// An assembly makes a matrix from a vector of sources. Each entry of the matrix is the sum of some of them.
type assembly struct {
	pattern *backend.Pattern
	sources int
	sums    *backend.Pattern // has a row for each entry and a column for each source, or is nil for the identity
}

func (a assembly) of(sources *ops.Expr) Matrix {
	if a.sums != nil {
		sources = sumRows(a.sums, sources)
	}
	return Matrix{a.pattern, sources}
}

// triplets lists entries, each with its source.
type triplets struct {
	m, n               int
	rows, cols, source []int32
}

// noSource marks an entry that is there to give the pattern a place, and adds nothing to it.
const noSource = -1

func newTriplets(m, n, entries int) *triplets {
	checkRoom(m, n, entries)
	return &triplets{m, n, make([]int32, 0, entries), make([]int32, 0, entries), make([]int32, 0, entries)}
}

// checkRoom refuses a pattern that 32-bit indices or the memory cannot hold.
func checkRoom(m, n, entries int) {
	if min(m, n) < 0 || max(m, n, entries) >= math.MaxInt32 {
		ops.Failf("the numbers of rows, columns and entries must be from 0 to %d; got %d, %d and %d", math.MaxInt32-1, m, n, entries)
	}
	if err := backend.Room(value.EnvOf(value.Host).Host, 8*float64(m+n)+32*float64(entries)); err != nil {
		ops.Failf("a pattern of %d×%d with %d entries %w", m, n, entries, err)
	}
}

func (t *triplets) add(i, j, source int) {
	t.rows, t.cols, t.source = append(t.rows, int32(i)), append(t.cols, int32(j)), append(t.source, int32(source))
}

// assemble sorts the entries by row and column, in linear time, and merges those at one place.
// At each place, the sources must have been added in ascending order.
func (t *triplets) assemble(sources int) assembly {
	order := sortedBy(t.rows, t.m, sortedBy(t.cols, t.n, upTo(len(t.rows))))

	p := &backend.Pattern{Rows: t.m, Cols: t.n, Start: make([]int32, t.m+1), Column: make([]int32, 0, len(order))}
	sums := &backend.Pattern{Cols: sources, Start: make([]int32, 0, len(order)+1), Column: make([]int32, 0, len(order))}
	identity := true
	for at, k := range order {
		if at == 0 || t.rows[k] != t.rows[order[at-1]] || t.cols[k] != t.cols[order[at-1]] {
			p.Start[t.rows[k]+1]++
			p.Column, sums.Start = append(p.Column, t.cols[k]), append(sums.Start, int32(len(sums.Column)))
		}
		if t.source[k] != noSource {
			identity = identity && int(t.source[k]) == len(sums.Column) && len(p.Column) == len(sums.Column)+1
			sums.Column = append(sums.Column, t.source[k])
		}
	}
	for i := range t.m {
		p.Start[i+1] += p.Start[i]
	}
	if identity && len(sums.Column) == sources && p.Entries() == sources {
		return assembly{p, sources, nil}
	}
	sums.Rows, sums.Start = p.Entries(), append(sums.Start, int32(len(sums.Column)))
	return assembly{p, sources, sums}
}

// upTo returns 0, 1, …, n − 1.
func upTo(n int) []int32 {
	numbers := make([]int32, n)
	for k := range numbers {
		numbers[k] = int32(k)
	}
	return numbers
}

// sortedBy returns order, sorted stably by keys, which are under limit.
func sortedBy(keys []int32, limit int, order []int32) []int32 {
	next, sorted := make([]int32, limit+1), make([]int32, len(order))
	for _, key := range keys {
		next[key+1]++
	}
	for key := range limit {
		next[key+1] += next[key]
	}
	for _, k := range order {
		sorted[next[keys[k]]] = k
		next[keys[k]]++
	}
	return sorted
}

// entries yields the position of each of p's entries, with its row and column.
func entries(p *backend.Pattern) iter.Seq2[int, [2]int] {
	return func(yield func(int, [2]int) bool) {
		for i := range p.Rows {
			for e := int(p.Start[i]); e < int(p.Start[i+1]); e++ {
				if !yield(e, [2]int{i, int(p.Column[e])}) {
					return
				}
			}
		}
	}
}
