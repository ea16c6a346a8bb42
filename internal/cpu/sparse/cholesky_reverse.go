package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// reverse sets gradient to that of some cost in the matrix's stored values, given R, half of its gradient in U.
// Seed writes the rows of R that belong to a front, over zeros. Of a jet's gradient, it gives the last part.
//
// The gradient in the whole matrix is the Hermitian X for which U·X and R agree wherever U has an entry, and on the
// diagonal in their real parts. So the rows of a front's pivots follow from the rest of the front, which is a piece
// of its parent's (Andersen, Dahl and Vandenberghe, "Logarithmic barriers for sparse matrix cones", 2013).
func (u *factor[T]) reverse(gradient []T, seed func(f *front, r jet[T], workers int), workers int) {
	w := walk[T]{tree: u.tree, shape: frontBlock, copies: u.parts, link: u.extract}
	w.visit = func(f *front, block []T, workers int) {
		u.fetch(f)
		x, n := frontOf(f, block), int(f.pivots)
		for part := range u.parts {
			clear(x.row(part, 0, n*int(x.down)))
		}
		seed(f, x, workers)
		for part := range u.parts {
			u.reverseRows(part, n, f.width(), u.panel(f), x, workers)
		}
		for _, at := range u.entriesOf(f) {
			value := *x.at(u.parts-1, int(at.row), int(at.col))
			if at.row != at.col { // It stands for its mirror image too.
				value += value
			}
			gradient[at.source] = value
		}
	}
	w.down(workers)
}

func frontOf[T backend.Number](f *front, block []T) jet[T] {
	stride := padded(f.width())
	return newJet(block, 0, stride, f.width()*stride)
}

// extract copies the rest of a child's front from its parent's.
func (u *factor[T]) extract(child *front, below, above []T, workers int) {
	places, n := u.placesOf(child), int(child.pivots)
	to, from := frontOf(child, below).from(n, n), frontOf(&u.fronts[child.parent], above)
	for part := range u.parts {
		if workers > 1 && len(places) >= longRow {
			inRanges(len(places), len(places), workers, func(lo, hi int) { extractRows(part, places, lo, hi, to, from) })
		} else {
			extractRows(part, places, 0, len(places), to, from)
		}
	}
}

// reverseRows replaces the first n rows of R with those of X, and mirrors them. The rest of the square is X's already.
func (x jets[T]) reverseRows(part, n, width int, u, r jet[T], workers int) {
	if rest := width - n; rest > 0 {
		right, below := r.from(0, n), r.from(n, 0)
		x.subtract(part, n, rest, rest, right, u.from(0, n), r.from(n, n), 0, workers)
		x.substitute(part, n, rest, u, right, false, workers)
		x.dense.CopyOn(workers, rest, n, below.part(part), right.transposed().part(part))
		below.part(part).Conjugate(rest, n)
		x.subtract(part, n, n, rest, r, u.from(0, n), below, upperOnly, workers)
	}
	if n <= kernel.TileRows {
		x.reverseCorner(part, n, u, r)
		return
	}
	top := half(n)
	x.reverseRows(part, n-top, n-top, u.from(top, top), r.from(top, top), workers)
	x.reverseRows(part, top, n, u, r, workers)
}

// reverseCorner is reverseRows for a square of a few rows.
func (x jets[T]) reverseCorner(part, n int, u, r jet[T]) {
	if part != 0 {
		x.subtract(part, n, n, n, r, u, r, skipFirst, 1)
	}
	for i := n - 1; i >= 0; i-- {
		weights, row := u.row(0, i, n), r.row(part, i, n)
		diagonal := row[i]
		for j := i + 1; j < n; j++ {
			sum, other := row[j], r.row(part, j, n)
			for k := i + 1; k < n; k++ {
				sum -= weights[k] * scalar.Conj(other[k])
			}
			row[j] = scalar.Shrink(sum, weights[i])
			other[i] = scalar.Conj(row[j])
			diagonal -= weights[j] * other[i]
		}
		row[i] = scalar.New[T](scalar.Real(diagonal)/scalar.Real(weights[i]), 0)
	}
}

// seedInverse writes the R of the log determinant, which is the reciprocal of U's diagonal.
// X is then A⁻¹ wherever U has an entry, and reverse is the recurrence of Takahashi, Fagan and Chen (1973).
func (u *factor[T]) seedInverse(f *front, r jet[T], _ int) {
	panel := u.panel(f)
	for i := range int(f.pivots) {
		root := u.diagonal()[int(f.first)+i]
		*r.at(0, i, i) = scalar.Shrink(1, root)
		for part := 1; part < u.parts; part++ {
			var sum T
			for left := part; left != 0; left = (left - 1) & part {
				sum -= *panel.at(left, i, i) * *r.at(part^left, i, i)
			}
			*r.at(part, i, i) = scalar.Shrink(sum, root)
		}
	}
}

// seedOuter returns the seed for R = −W·Xᴴ/2.
func seedOuter[T backend.Number](w, x *columns[T]) func(f *front, r jet[T], workers int) {
	return func(f *front, r jet[T], workers int) {
		n, width, k := int(f.pivots), f.width(), x.k
		buffer := pool.Get[T](x.parts * k * width)
		defer pool.Put(buffer)
		local, rows := newJet(buffer, 0, width, k*width), x.rowsOf(f)
		for part := range x.parts {
			for j := range width {
				row := int(f.first) + j
				if j >= n {
					row = int(rows[j-n])
				}
				for c, value := range x.whole().row(part, row, k) {
					*local.at(part, c, j) = scalar.Shrink(value, 2)
				}
			}
			x.subtract(part, n, width, k, r, w.whole().from(int(f.first), 0), local, kernel.ConjB|upperOnly, workers)
		}
	}
}
