package schur

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// noise bounds what rounding has left in a Schur form.
type noise struct {
	unit float64 // a few ε
	core float64 // the greatest element of the part that was iterated on
	norm float64 // the greatest element of all
}

func (p *problem[T]) noise(norm float64) noise {
	r := noise{backend.TieRoundoffs(p.n) * p.epsilon, norm, norm}
	if p.hi-p.lo < p.n {
		r.core = greatest(p.hi-p.lo, p.t.From(p.lo, p.lo))
	}
	return r
}

// around returns the error of a well-conditioned eigenvalue. Those of a triangular A are exact, however small.
func (r noise) around(value complex128) float64 {
	if size(value) > 2*r.core {
		return r.unit * size(value) / 2
	}
	return r.unit * r.core
}

// panel is the number of vectors that are found together.
const panel = 64

// eigenvectors sets x to the upper triangular matrix of the eigenvectors of a T of norm near 1.
// In a real form, the columns of a pair are the real and the imaginary part of its first vector.
func (p *problem[T]) eigenvectors(t, x dense.Mat[T], values []complex128, r noise) {
	b := substitution[T]{p.Solver, form[T]{n: p.n, t: t}, x, values, p.peaks, r}
	x.Clear(p.n, p.n)
	if p.n <= panel {
		b.columns(0, p.n)
	} else {
		b.panels(p.workers)
	}
}

// A substitution solves (T − λ)·x = 0 upwards, for each λ on T's diagonal.
type substitution[T backend.Number] struct {
	*Solver[T]
	form[T]
	x      dense.Mat[T]
	values []complex128
	peaks  []float64 // the greatest element of each vector so far
	noise  noise
}

func (b substitution[T]) panels(workers int) {
	edge := func(i int) int {
		k := min(i*panel, b.n)
		return k + count(k > 0 && b.blockAt(k-1) == 2)
	}
	panels := scalar.CeilDiv(b.n, panel)
	parallel.Each(panels, workers, func(i int) { b.columns(edge(panels-1-i), edge(panels-i)) })
}

// columns finds vectors [lo, hi), a block of rows at a time.
func (b *substitution[T]) columns(lo, hi int) {
	t, x, k := b.t, b.x, &b.blocked.Kernels
	for end := hi; end > 0 && lo < hi; {
		rows := b.blockBefore(end)
		i, left := end-rows, max(lo, end)
		if i >= lo {
			b.start(i, rows)
		}
		if left < hi {
			k.Multiply(rows, hi-left, hi-end, t.At(i, end), t.Down, 1, x.At(end, left), x.Down, k.TileCols, x.At(i, left), x.Down, -1, 0)
		}
		b.solve(i, rows, left, hi)
		end = i
	}
}

// start writes the vector of a block by itself. That of [a, b; c, a] is (b, i·Im λ).
func (b *substitution[T]) start(i, rows int) {
	*b.x.At(i, i), b.peaks[i] = 1, 1
	if rows == 2 {
		upper, im := scalar.Real(*b.t.At(i, i+1)), imag(b.values[i])
		if math.Abs(upper)+size(wide(*b.t.At(i+1, i))) <= min(b.noise.around(b.values[i]), 8*b.epsilon*b.noise.norm) {
			upper, im = 1, 1 // The pair is one repeated value, for which any basis will do.
		}
		most := max(math.Abs(upper), im)
		*b.x.At(i, i), *b.x.At(i+1, i+1) = scalar.New[T](upper/most, 0), scalar.New[T](im/most, 0)
	}
}

// solve replaces the right-hand sides of vectors [lo, hi), in the rows of the block at i, with their solutions for that block of T − λ.
func (b *substitution[T]) solve(i, rows, lo, hi int) {
	last := i + rows - 1
	diagonal, upper, lower := wide(*b.t.At(i, i)), wide(*b.t.At(i, last)), wide(*b.t.At(last, i))
	x0, x1, clearly := b.x.Row(i, hi), b.x.Row(last, hi), max(b.noise.unit*b.noise.norm*2, 0x1p-90)
	for j := lo; j < hi; j += b.blockAt(j) {
		width := b.blockAt(j)
		// A real vector has 0 for its imaginary part, and a block of one row repeats that row.
		k, paired := j+width-1, float64(width-1)
		r0, r1 := wide(x0[j])+complex(0, paired*scalar.Real(x0[k])), wide(x1[j])+complex(0, paired*scalar.Real(x1[k]))
		a := diagonal - b.values[j]
		switch determinant := a*a - upper*lower; {
		case rows == 1 && size(a) > clearly:
			r0 *= reciprocal(a)
			r1 = r0
		case rows == 1:
			r0 = b.divideAtTie(r0, a, j)
			r1 = r0
		case 16*size(determinant) > square(a)+square(upper)+square(lower)+clearly:
			// The block is well conditioned, so Cramer's rule is stable.
			inverse := reciprocal(determinant)
			r0, r1 = (a*r0-upper*r1)*inverse, (a*r1-lower*r0)*inverse
		default:
			r0, r1 = b.eliminate(a, upper, lower, [2]complex128{r0, r1}, j)
		}
		most := (size(r0) + size(r1)) / float64(3-rows)
		if most > 0x1p16 {
			shrink := math.Ldexp(1, -scalar.Exponent(most))
			b.blocked.Scale(k+1-i, width, b.x.From(i, j), b.x.From(i, j), shrink)
			r0, r1, most, b.peaks[j] = r0*complex(shrink, 0), r1*complex(shrink, 0), 1, 1
		}
		b.peaks[j] = math.Float64frombits(max(math.Float64bits(b.peaks[j]), math.Float64bits(most)))
		x0[k], x1[k] = scalar.New[T](imag(r0), 0), scalar.New[T](imag(r1), 0)
		x0[j], x1[j] = narrow[T](r0), narrow[T](r1)
	}
}

// eliminate solves [a, upper; lower, a]·x = r for vector j, with the greatest element for the first pivot.
func (b *substitution[T]) eliminate(a, upper, lower complex128, r [2]complex128, j int) (x0, x1 complex128) {
	pivot, beside, under, opposite, row, column := a, upper, lower, a, 0, 0
	if size(lower) > max(size(a), size(upper)) {
		pivot, beside, under, opposite, row = lower, a, a, upper, 1
	} else if size(upper) > size(a) {
		pivot, beside, under, opposite, column = upper, a, a, lower, 1
	}
	ratio := quotient(under, pivot)
	second := b.divideAtTie(r[1-row]-ratio*r[row], opposite-ratio*beside, j)
	r[column], r[1-column] = b.divideAtTie(r[row]-beside*second, pivot, j), second
	return r[0], r[1]
}

// divideAtTie returns r/pivot for vector j, where the pivot may be noise. If r is too, λ is repeated and has
// a vector for each time. They stay independent if the quotient is taken as 0, or is at least kept small.
func (b *substitution[T]) divideAtTie(r, pivot complex128, j int) complex128 {
	if size(pivot) > b.noise.around(b.values[j])+b.tiny {
		return quotient(r, pivot)
	}
	floor, roundoff := b.epsilon*size(b.values[j]), b.epsilon*b.noise.norm
	if size(r) <= 4*roundoff*b.peaks[j] {
		return 0
	}
	if size(r) <= 2*b.noise.unit*b.noise.norm*b.peaks[j] {
		floor = 4 * roundoff
	}
	if floor = max(floor, b.tiny); size(pivot) < floor {
		pivot = complex(floor, 0)
	}
	return quotient(r, pivot)
}

func quotient(x, d complex128) complex128 {
	if square(d) > 0x1p-400 {
		return x * reciprocal(d)
	}
	return scalar.Quotient(x, d)
}
