package sparse

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// A scaling multiplies entry (i, j) by 2^(rows[i] + cols[j]), which rounds nothing.
type scaling struct{ rows, cols []int }

// A weighting gives each entry of a square pattern a binary exponent, or ofZero. Its scaling makes none of them positive.
type weighting struct {
	*backend.Pattern
	exponents []int16
	scaling
}

const ofZero = math.MinInt16

// gap is how many binary orders the scaled entry e, of row i, lies under 1. That of a zero is the greatest int.
func (w *weighting) gap(i, e int32) int {
	if w.exponents[e] == ofZero {
		return math.MaxInt
	}
	return -int(w.exponents[e]) - w.rows[i] - w.cols[w.Column[e]]
}

// A matching pairs rows with columns, through entries that have no gap.
type matching struct {
	*weighting
	entry, rowOf []int32 // by row and by column, or none

	// The rest is the state of a search, by column.
	distance       []int
	from           []struct{ row, entry int32 }
	seen, finished []int32
	later          heap
}

// match finds an entry in each row and column so that their product is about the greatest, and moves the scaling until
// those have no gap (Duff and Koster, "On algorithms for permuting large entries to the diagonal of a sparse matrix", 2001).
// It starts from the preferred entry of each row. If every such product is 0, it returns a row that is left without a column.
func (w *weighting) match(preferred []int32) (entries []int32, unmatched int) {
	n := w.Rows
	m := matching{weighting: w, entry: slices.Repeat([]int32{none}, n), rowOf: slices.Repeat([]int32{none}, n)}
	take := func(i, e int32) {
		if e != none && m.entry[i] == none && m.rowOf[w.Column[e]] == none && w.gap(i, e) == 0 {
			m.entry[i], m.rowOf[w.Column[e]] = e, i
		}
	}
	for i, e := range preferred {
		take(int32(i), e)
	}
	// If all rows leaned to one side, the free columns would be far from the free rows. So each starts at another of its entries.
	for i := range int32(n) {
		for k, length := 0, len(w.Row(int(i))); k < length && m.entry[i] == none; k++ {
			take(i, w.Start[i]+int32((int(i)+k)%length))
		}
	}
	m.distance, m.from = slices.Repeat([]int{math.MaxInt}, n), make([]struct{ row, entry int32 }, n)
	for i := range int32(n) {
		if m.entry[i] == none && !m.augment(i) {
			return nil, int(i)
		}
	}
	return m.entry, none
}

// augment matches one more row, along the alternating path to a free column that has the least sum of gaps.
func (m *matching) augment(root int32) bool {
	end := m.search(root)
	if end == none {
		return false
	}
	length := m.distance[end]
	m.rows[root] += length
	for _, j := range m.finished {
		step := length - m.distance[j]
		m.rows[m.rowOf[j]] += step
		m.cols[j] -= step
	}
	for j := end; ; {
		from := m.from[j]
		old := m.entry[from.row]
		if m.entry[from.row], m.rowOf[j] = from.entry, from.row; old == none {
			break
		}
		j = m.Column[old]
	}
	for _, j := range m.seen {
		m.distance[j] = math.MaxInt
	}
	return true
}

// search returns the nearest free column, or none, by Dijkstra's method. It takes columns at one distance breadth first.
func (m *matching) search(root int32) (end int32) {
	m.seen, m.finished, m.later = m.seen[:0], m.finished[:0], m.later[:0]
	end, level, bound := int32(none), 0, math.MaxInt
	for i, next := root, 0; ; next++ {
		for e := m.Start[i]; e < m.Start[i+1]; e++ {
			j, gap := m.Column[e], m.gap(i, e)
			if gap >= min(bound, m.distance[j])-level {
				continue
			}
			m.seen, m.distance[j], m.from[j].row, m.from[j].entry = append(m.seen, j), level+gap, i, e
			switch {
			case m.rowOf[j] == none:
				if end, bound = j, level+gap; gap == 0 {
					return end
				}
			case gap == 0:
				m.finished = append(m.finished, j)
			default:
				m.later.push(candidate{level + gap, j})
			}
		}
		for next == len(m.finished) {
			if len(m.later) == 0 || m.later[0].distance >= bound {
				return end
			}
			if c := m.later.pop(); c.distance == m.distance[c.column] {
				level, m.finished = c.distance, append(m.finished, c.column)
			}
		}
		i = m.rowOf[m.finished[next]]
	}
}

type candidate struct {
	distance int
	column   int32
}

// A heap has its nearest candidate first. That of the standard library would allocate for each.
type heap []candidate

func (h *heap) push(c candidate) {
	s := append(*h, c)
	for i := len(s) - 1; i > 0 && s[i].distance < s[(i-1)/2].distance; i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
	*h = s
}

func (h *heap) pop() candidate {
	s, last := *h, len(*h)-1
	nearest := s[0]
	s[0], *h = s[last], s[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && s[child+1].distance < s[child].distance {
			child++
		}
		if s[i].distance <= s[child].distance {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	return nearest
}
