package array

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// pieceBytes is how much of a matrix is normalized at a time, so that only its first reading comes from memory.
const pieceBytes = 8192

// NormalizeRows implements backend.RowNormalizer.
func (b *Routines) NormalizeRows(x backend.Array, part backend.SoftmaxPart) ([]backend.Array, error) {
	shapes := [][]int{x.Shape}
	switch part {
	case backend.LogSumExp:
		shapes = [][]int{x.Shape[:1]}
	case backend.LogSumAndSoftmax:
		shapes = [][]int{x.Shape[:1], x.Shape}
	case backend.Softmax, backend.LogSoftmax:
	}
	results, err := host.AllocAll(x.Type, shapes...)
	if err != nil {
		return nil, err
	}
	if x.Type == backend.Float32 {
		normalizeRows[float32](b.set, results, x, part)
	} else {
		normalizeRows[float64](b.set, results, x, part)
	}
	return results, nil
}

// A normalizer holds one thread's scratch, each slice as long as a piece.
type normalizer[T float32 | float64] struct {
	*elementwise.Table[T]
	part                   backend.SoftmaxPart
	weights, spread, spare []T // for each element
	peaks, totals, others  []T // for each row
}

func normalizeRows[T float32 | float64](set kernel.Set, results []backend.Array, matrix backend.Array, part backend.SoftmaxPart) {
	x, rows, n := backend.Slice[T](matrix), matrix.Shape[0], matrix.Shape[1]
	var out, logSums []T // are nil unless the part has them
	if part != backend.LogSumExp {
		out = backend.Slice[T](results[len(results)-1])
	}
	if part == backend.LogSumExp || part == backend.LogSumAndSoftmax {
		logSums = backend.Slice[T](results[0])
	}
	piece := min(pieceBytes/matrix.Type.Size(), len(x))
	each := func(pieces int, task func(w *normalizer[T], i int)) {
		parallel.For(pieces, piece, func(lo, hi int) {
			m := pool.Get[T](6 * piece)
			defer pool.Put(m)
			w := normalizer[T]{elementwise.For[T](set), part, m, m[piece:], m[2*piece:], m[3*piece:], m[4*piece:], m[5*piece:]}
			for i := lo; i < hi; i++ {
				task(&w, i)
			}
		})
	}
	mend := func(row int, peak T) {
		if logSums != nil {
			logSums[row] = peak
		}
		if out != nil {
			normalizeAtInfinity(out[row*n:][:n], x[row*n:][:n], part)
		}
	}
	if n <= piece {
		group := piece / n
		each(scalar.CeilDiv(rows, group), func(w *normalizer[T], i int) {
			lo, hi := i*group, min((i+1)*group, rows)
			in, next := x[lo*n:hi*n], x[min(hi*n, len(x)-1):]
			w.Greatest(w.peaks[:hi-lo], in)
			switch part {
			case backend.LogSumExp:
				w.logSums(logSums[lo:hi], w.weights[:len(in)], in, next)
			case backend.LogSumAndSoftmax:
				weights := out[lo*n : hi*n]
				w.logSums(logSums[lo:hi], weights, in, next)
				w.divide(weights, hi-lo)
			case backend.Softmax, backend.LogSoftmax:
				w.whole(out[lo*n:hi*n], in, next, hi-lo)
			}
			for row, peak := range w.peaks[:hi-lo] {
				if peak*0 != 0 {
					mend(lo+row, peak)
				}
			}
		})
		return
	}

	// The pieces of a long row are weighed against their own peaks, and brought to the row's afterwards.
	pieces := scalar.CeilDiv(n, piece)
	pieceOf := func(a []T, i int) []T { return a[i/pieces*n:][:n][i%pieces*piece : min((i%pieces+1)*piece, n)] }
	sums := make([]weight, rows*pieces)
	each(len(sums), func(w *normalizer[T], i int) {
		in, next := pieceOf(x, i), pieceOf(x, min(i+1, len(sums)-1))
		w.Greatest(w.peaks[:1], in)
		if sums[i].peak = float64(w.peaks[0]); math.IsInf(sums[i].peak, -1) {
			w.peaks[0] = 0 // which gives weights of 0
		}
		switch part {
		case backend.Softmax:
			w.weigh(pieceOf(out, i), in, next, 1)
			sums[i].rest = float64(w.totals[0]) - 1
		case backend.LogSumAndSoftmax:
			sums[i].rest = float64(w.rests(pieceOf(out, i), in, next, 1)[0])
		case backend.LogSoftmax, backend.LogSumExp:
			sums[i].rest = float64(w.rests(w.weights[:len(in)], in, next, 1)[0])
		}
	})
	ofRows := make([]weight, rows)
	for i := range ofRows {
		if ofRows[i] = joined(sums[i*pieces:][:pieces]); logSums != nil {
			logSums[i] = T(ofRows[i].peak + math.Log1p(ofRows[i].rest))
		}
	}
	if out != nil {
		each(len(sums), func(w *normalizer[T], i int) { w.finish(pieceOf(out, i), pieceOf(x, i), sums[i], ofRows[i/pieces]) })
	}
	for i, row := range ofRows {
		if row.peak*0 != 0 {
			mend(i, T(row.peak))
		}
	}
}

// logTotalAtInfinity returns the limit of log Σ exp(x − peak) for a row whose peak is not finite.
// That is 0 if one element is +Inf and none is NaN. Otherwise there is no limit.
func logTotalAtInfinity[T float32 | float64](x []T) T {
	infinite := 0
	for _, v := range x {
		switch {
		case math.IsNaN(float64(v)):
			return v
		case math.IsInf(float64(v), 1):
			infinite++
		}
	}
	if infinite != 1 {
		return T(math.NaN())
	}
	return 0
}

// normalizeAtInfinity finds the softmax, or its logarithm, of such a row.
func normalizeAtInfinity[T float32 | float64](out, x []T, part backend.SoftmaxPart) {
	all, none := T(1), T(0)
	if part == backend.LogSoftmax {
		all, none = 0, T(math.Inf(-1))
	}
	poison := logTotalAtInfinity(x)
	for i, v := range x {
		if out[i] = none + poison; math.IsInf(float64(v), 1) {
			out[i] = all + poison
		}
	}
}

// A weight describes some elements by their greatest, and by Σ exp(x − peak) over the others.
type weight struct{ peak, rest float64 }

// share returns Σ exp(x − peak) for w's elements and another peak.
func (w weight) share(peak float64) float64 {
	if math.IsInf(w.peak, -1) {
		return 0
	}
	return (1 + w.rest) * math.Exp(w.peak-peak)
}

// joined adds pairwise.
func joined(ws []weight) weight {
	if len(ws) == 1 {
		return ws[0]
	}
	a, b := joined(ws[:len(ws)/2]), joined(ws[len(ws)/2:])
	if a.peak < b.peak {
		a, b = b, a
	}
	return weight{max(a.peak, b.peak), a.rest + b.share(a.peak)} // max keeps a NaN.
}

// byRow applies f to each row of x with one number for that row.
func (w *normalizer[T]) byRow(f backend.Fn, dst, x, numbers []T) {
	w.Repeat(w.spread[:len(x)], numbers)
	w.Fn[f](dst[:len(x)], x, w.spread, nil)
}

// divide divides each row of weights by its total. That is at least 1, so its reciprocal is safe.
func (w *normalizer[T]) divide(weights []T, rows int) {
	inverses := w.totals[:rows]
	for i, total := range inverses {
		inverses[i] = 1 / total
	}
	w.byRow(backend.Mul, weights, weights, inverses)
}

// weigh finds exp(x − peak) and its totals for the rows' peaks, which it leaves spread.
// The next piece arrives from memory while the exponentials keep the CPU busy.
func (w *normalizer[T]) weigh(weights, x, next []T, rows int) {
	w.Repeat(w.spread[:len(x)], w.peaks[:rows])
	w.Weigh(weights, x, w.spread, next)
	w.Sum(w.totals[:rows], weights)
}

// dominated is the total below which subtracting the peak's own 1 would cancel.
const dominated = 1.25

// rests is weigh, and returns each total less that 1.
func (w *normalizer[T]) rests(weights, x, next []T, rows int) []T {
	w.weigh(weights, x, next, rows)
	totals, rests := w.totals[:rows], w.others[:rows]
	for i := 0; i < len(totals); i++ {
		if totals[i] < dominated {
			i = w.sumOthers(weights, x, totals, i)
		} else {
			rests[i] = totals[i] - 1
		}
	}
	return rests
}

// sumOthers finds the rests from row first on, for as long as dominated rows follow closely.
// For those it adds up the weights again, without the peak's. It returns the last row that it took.
func (w *normalizer[T]) sumOthers(weights, x, totals []T, first int) (last int) {
	const gap = 128 // It is cheaper to pass over this many elements than to call the kernels again.
	n := len(x) / len(totals)
	for i := first; i < len(totals) && (i == first || (i-last)*n < gap); i++ {
		if totals[i] < dominated {
			last = i
		}
	}
	below, rests := w.spare[:(last+1-first)*n], w.others[first:last+1]
	w.Fn[backend.Less](below, x[first*n:], w.spread[first*n:], nil)
	w.Fn[backend.Mul](below, below, weights[first*n:], nil)
	w.Sum(rests, below)
	for i, total := range totals[first : last+1] {
		if !(total < dominated) { //nolint:staticcheck // The negation takes in NaN.
			rests[i] = total - 1
		}
	}
	return last
}

// logSums is weigh, and adds the logarithms of the rows' totals to their peaks.
func (w *normalizer[T]) logSums(out, weights, x, next []T) {
	w.Fn[backend.Log1p](out, w.rests(weights, x, next, len(out)), nil, nil)
	w.Fn[backend.Add](out, w.peaks, out, nil)
}

// whole finds the softmax, or its logarithm, of some whole rows whose peaks are in w.peaks.
func (w *normalizer[T]) whole(out, x, next []T, rows int) {
	if w.part == backend.Softmax {
		w.weigh(out, x, next, rows)
		w.divide(out, rows)
		return
	}
	w.Fn[backend.Log1p](w.spare[:rows], w.rests(w.weights[:len(x)], x, next, rows), nil, nil)
	w.Fn[backend.Sub](w.weights[:len(x)], x, w.spread, nil)
	w.byRow(backend.Sub, out, w.weights[:len(x)], w.spare[:rows])
}

// finish completes a piece of a long row.
func (w *normalizer[T]) finish(out, x []T, own, row weight) {
	number := w.peaks[:1]
	if w.part != backend.LogSoftmax {
		number[0] = T(math.Exp(own.peak-row.peak) / (1 + row.rest))
		w.byRow(backend.Mul, out, out, number)
		return
	}
	number[0] = T(row.peak)
	w.byRow(backend.Sub, w.weights, x, number)
	number[0] = T(math.Log1p(row.rest))
	w.byRow(backend.Sub, out, w.weights[:len(x)], number)
}
