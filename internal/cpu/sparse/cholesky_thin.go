package sparse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// wideFront is the width from which a front may have thin children.
const wideFront = 2 * longRow

// isThin reports whether f is a leaf of a few pivots under a wide front, as the levels of a mixed model's largest factor are.
// Such a leaf forms no update, since scattering each in turn would miss the cache. Its parent reads its panel instead.
func (t *tree) isThin(f *front) bool {
	return f.pivots <= 3 && f.leftmost == f.index && t.fronts[f.parent].width() >= wideFront
}

// takeThin subtracts the products of a front's thin children, in strips of its rows that stay in cache.
func (e *factoring[T]) takeThin(f *front, block []T, workers int) {
	var thin []*front
	terms := 0
	for s := f.index - 1; s >= f.leftmost; s = e.fronts[s].leftmost - 1 {
		if child := &e.fronts[s]; e.isThin(child) {
			thin, terms = append(thin, child), terms+int(child.pivots)*int(child.rest)*int(child.rest)/2
		}
	}
	if thin == nil {
		return
	}
	slices.Reverse(thin) // into the order of memory
	width, workers := f.width(), min(workers, parallel.Workers(terms))
	strips := max(min(width*width*e.dense.Size>>20, terms/len(thin)/32), 2*workers-1)
	parallel.Each(strips, workers, func(i int) {
		for _, child := range thin {
			e.takeRows(f, block, child, int32(i*width/strips), int32((i+1)*width/strips))
		}
	})
}

// takeRows is takeThin for one child, and the front's rows from lo up to hi.
func (e *factoring[T]) takeRows(f *front, block []T, child *front, lo, hi int32) {
	places, u, panel, update := e.placesOf(child), e.panel(child).from(0, int(child.pivots)), e.panel(f), updateOf(f, block)
	for i, row := range places {
		if row < lo {
			continue
		}
		if row >= hi {
			return
		}
		to, first := panel, 0
		if row >= f.pivots {
			to, first = update, int(f.pivots)
		}
		target := to.at(e.part, int(row)-first, 0)
		for k := range int(child.pivots) {
			for left := e.part; ; left = (left - 1) & e.part { // every subset
				subtractAt(target, places[i:], first, scalar.Conj(*u.at(left, k, i)), u.at(e.part^left, k, i))
				if left == 0 {
					break
				}
			}
		}
	}
}
