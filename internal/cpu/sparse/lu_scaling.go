package sparse

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// chooseScaling returns a scaling that leaves no entry over 1, or a row that makes the matrix singular or not finite.
//
// Zeros can mislead equilibration, and the scaling of a matching is right whatever the units. But that can grow exponentially
// along a chain. So unless it is insisted on, it is taken only for a real gain. If no vector could be scaled by it,
// the matched entries count as larger than they are, until one can.
func chooseScaling[T backend.Number](plan *luPlan, values []T, insist bool) (_ scaling, lost int) {
	w := weighting{Pattern: plan.pattern, exponents: pool.Get[int16](len(values))}
	defer pool.Put(w.exponents)
	for e, v := range values {
		if !scalar.IsFinite(v) {
			after, _ := slices.BinarySearch(w.Start, int32(e+1))
			return scaling{}, after - 1
		}
		w.exponents[e] = int16(max(dense.Exponent(v), ofZero))
	}
	w.equilibrate()
	if !insist && w.suits(plan.diagonal) {
		return w.scaling, none
	}
	plain := scaling{slices.Clone(w.rows), slices.Clone(w.cols)}
	entries, lost := w.match(plan.diagonal)
	if lost != none || !insist && (&weighting{w.Pattern, w.exponents, plain}).suits(entries) {
		return plain, lost
	}
	spread := func(s []int) int { return slices.Max(s) - slices.Min(s) }
	for favour := int16(1); max(spread(w.rows), spread(w.cols)) > 2*dense.Ceiling[T](); favour *= 2 {
		if favour > 32 {
			return plain, none
		}
		for _, e := range entries {
			w.exponents[e] += favour
		}
		w.equilibrate()
		entries, _ = w.match(entries)
	}
	return w.scaling, none
}

// suits reports whether an entry of each row is large once it is scaled.
func (w *weighting) suits(entries []int32) bool {
	const slack = 3
	for i, e := range entries {
		if w.gap(int32(i), e) > slack {
			return false
		}
	}
	return true
}

// equilibrate puts the peak of each row and column in [½, 1), unless that is all zeros. As for a dense matrix,
// it starts with the rows or with the columns, whichever leaves the greater determinant.
func (w *weighting) equilibrate() {
	const unset = math.MaxInt16 // is what a line of zeros keeps
	n := w.Rows
	byRows := scaling{make([]int, n), slices.Repeat([]int{unset}, n)}
	byCols := scaling{make([]int, n), slices.Repeat([]int{unset}, n)}
	for i := range n {
		row, exponents, scale := w.Row(i), w.exponents[w.Start[i]:], unset
		for k, j := range row {
			scale, byCols.cols[j] = min(scale, -int(exponents[k])), min(byCols.cols[j], -int(exponents[k]))
		}
		byRows.rows[i] = scale
		for k, j := range row {
			if exponents[k] != ofZero {
				byRows.cols[j] = min(byRows.cols[j], -int(exponents[k])-scale)
			}
		}
	}
	gain := 0
	for i := range n {
		exponents, scale := w.exponents[w.Start[i]:], unset
		for k, j := range w.Row(i) {
			if exponents[k] != ofZero {
				scale = min(scale, -int(exponents[k])-byCols.cols[j])
			}
		}
		byCols.rows[i] = scale
		gain += scale + byCols.cols[i] - byRows.rows[i] - byRows.cols[i]
	}
	if w.scaling = byRows; gain > 0 {
		w.scaling = byCols
	}
}
