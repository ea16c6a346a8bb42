package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// pieceBytes is how much of a matrix is normalized at a time, so that only its first reading comes from memory.
const pieceBytes = 8192

// NormalizeRows implements backend.RowNormalizer.
func (b *Backend) NormalizeRows(x backend.Array, part backend.SoftmaxPart) (results []backend.Array, err error) {
	results, s := make([]backend.Array, 1, 2), x.Shape
	if part == backend.LogSumExp {
		results, s = results[:2], s[:1]
	}
	for i := range results {
		if results[i], err = alloc(x.Type, s); err != nil {
			return nil, err
		}
	}
	[...]func(kernel.Set, []backend.Array, backend.Array, backend.SoftmaxPart){
		normalizeRows[float32], normalizeRows[float64],
	}[x.Type](b.set, results, x, part)
	return results, nil
}

// A normalizer holds one thread's scratch, each slice as long as a piece.
type normalizer[T float32 | float64] struct {
	*elementwise.Table[T]
	part            backend.SoftmaxPart
	weights, spread []T // for each element
	levels, totals  []T // for each row
}

func normalizeRows[T float32 | float64](set kernel.Set, results []backend.Array, matrix backend.Array, part backend.SoftmaxPart) {
	out, x, rows, n := backend.Slice[T](results[0]), backend.Slice[T](matrix), matrix.Shape[0], matrix.Shape[1]
	lost := backend.Slice[T](results[len(results)-1])
	piece := min(pieceBytes/matrix.Type.Size(), len(x))
	each := func(pieces int, task func(w *normalizer[T], i int)) {
		parallel.For(pieces, piece, func(lo, hi int) {
			m := pool.Get[T](4 * piece)
			defer pool.Put(m)
			w := normalizer[T]{elementwise.For[T](set), part, m, m[piece:], m[2*piece:], m[3*piece:]}
			for i := lo; i < hi; i++ {
				task(&w, i)
			}
		})
	}
	if n <= piece {
		group := piece / n
		each(ceilDiv(rows, group), func(w *normalizer[T], i int) {
			lo, hi := i*group, min((i+1)*group, rows)
			in, next := x[lo*n:hi*n], x[min(hi*n, len(x)-1):]
			w.Greatest(w.levels[:hi-lo], in)
			if part == backend.LogSumExp {
				w.weigh(w.weights[:len(in)], in, next, hi-lo)
				w.logSums(out[lo:hi], lost[lo:hi])
			} else {
				w.whole(out[lo*n:hi*n], in, next, hi-lo)
			}
		})
		return
	}

	// The pieces of a long row are weighed at their own levels, and brought to the row's afterwards.
	pieces := ceilDiv(n, piece)
	pieceOf := func(a []T, i int) []T { return a[i/pieces*n:][:n][i%pieces*piece : min((i%pieces+1)*piece, n)] }
	sums := make([]weight, rows*pieces)
	each(len(sums), func(w *normalizer[T], i int) {
		weights := w.weights[:len(pieceOf(x, i))]
		if part == backend.Softmax {
			weights = pieceOf(out, i)
		}
		w.Greatest(w.levels[:1], pieceOf(x, i))
		sums[i].peak = float64(w.levels[0])
		w.weigh(weights, pieceOf(x, i), pieceOf(x, min(i+1, len(sums)-1)), 1)
		sums[i].total = float64(w.totals[0])
	})
	ofRows := make([]weight, rows)
	for i := range ofRows {
		ofRows[i] = joined(sums[i*pieces:][:pieces])
		if part == backend.LogSumExp {
			base, log := level(ofRows[i].peak), scalar.Log(ofRows[i].total)
			out[i] = T(base + log)
			lost[i] = T(log - (float64(out[i]) - base))
		}
	}
	if part != backend.LogSumExp {
		each(len(sums), func(w *normalizer[T], i int) { w.finish(pieceOf(out, i), pieceOf(x, i), sums[i], ofRows[i/pieces]) })
	}
}

// level is what is taken from elements whose greatest is peak.
func level[T float32 | float64](peak T) T {
	if scalar.IsFinite(peak) {
		return peak
	}
	return 0
}

// A weight describes some elements by their greatest, and the sum of their exponentials at its level.
type weight struct{ peak, total float64 }

// scale is the factor that brings w's exponentials to the level of all, which includes w.
func (w weight) scale(all weight) float64 { return math.Exp(w.peak - level(all.peak)) }

// joined adds pairwise.
func joined(ws []weight) weight {
	if len(ws) == 1 {
		return ws[0]
	}
	a, b := joined(ws[:len(ws)/2]), joined(ws[len(ws)/2:])
	all := weight{peak: max(a.peak, b.peak)}
	all.total = a.total*a.scale(all) + b.total*b.scale(all)
	return all
}

// byRow applies f to each row of x with one number for that row.
func (w *normalizer[T]) byRow(f backend.Fn, dst, x, numbers []T) {
	w.Repeat(w.spread[:len(x)], numbers)
	w.Fn[f](dst[:len(x)], x, w.spread, nil)
}

// weigh turns the rows' peaks in w.levels into levels, which it leaves spread, and finds their
// weights and totals. The next piece arrives from memory while the exponentials keep the CPU busy.
func (w *normalizer[T]) weigh(weights, x, next []T, rows int) {
	for i, peak := range w.levels[:rows] {
		if peak*0 != 0 { // This is level, without a store for each row.
			w.levels[i] = 0
		}
	}
	w.Repeat(w.spread[:len(x)], w.levels[:rows])
	w.Weigh(weights, x, w.spread, next)
	w.Sum(w.totals[:rows], weights)
}

// logSums adds the logarithms of the rows' totals to their levels, and finds what that lost.
func (w *normalizer[T]) logSums(out, lost []T) {
	logs, added := w.weights[:len(out)], w.spread[:len(out)]
	w.Fn[backend.Log](logs, w.totals, nil, nil)
	w.Fn[backend.Add](out, w.levels, logs, nil)
	w.Fn[backend.Sub](added, out, w.levels, nil)
	w.Fn[backend.Sub](lost, logs, added, nil)
}

// whole finds the softmax, or its logarithm, of some whole rows whose peaks are in w.levels.
func (w *normalizer[T]) whole(out, x, next []T, rows int) {
	if w.part == backend.Softmax {
		w.weigh(out, x, next, rows)
		w.byRow(backend.Div, out, out, w.totals[:rows])
		return
	}
	w.weigh(w.weights[:len(x)], x, next, rows)
	w.Fn[backend.Sub](w.weights[:len(x)], x, w.spread, nil)
	w.Fn[backend.Log](w.levels[:rows], w.totals, nil, nil)
	w.byRow(backend.Sub, out, w.weights[:len(x)], w.levels[:rows])
}

// finish completes a piece of a long row.
func (w *normalizer[T]) finish(out, x []T, own, row weight) {
	number := w.levels[:1]
	if w.part == backend.Softmax {
		number[0] = T(own.scale(row) / row.total)
		w.byRow(backend.Mul, out, out, number)
		return
	}
	number[0] = T(level(row.peak))
	w.byRow(backend.Sub, w.weights, x, number)
	number[0] = T(scalar.Log(row.total))
	w.byRow(backend.Sub, out, w.weights[:len(x)], number)
}
