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
	unit     float64 // a few ε
	core     float64 // the greatest element of the part that was iterated on
	coupling float64 // the error of an element above the diagonal
}

func (p *problem[T]) noise() noise {
	r := noise{unit: backend.TieRoundoffs(p.n) * p.epsilon, core: greatest(p.hi-p.lo, p.t.From(p.lo, p.lo))}
	if r.coupling = r.unit * r.core; p.hi-p.lo < p.n {
		r.coupling = r.unit * greatest(p.n, p.t)
	}
	return r
}

// around returns the error of a well-conditioned eigenvalue. Those of a triangular A are exact, however small.
func (r noise) around(value complex128) float64 {
	return r.unit * max(r.core, scalar.GreaterPart(value))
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
		for j := left; j < hi; j += b.blockAt(j) {
			b.solve(i, rows, j)
		}
		end = i
	}
}

// start writes the vector of a block by itself. That of [a, b; c, a] is (b, i·Im λ).
func (b *substitution[T]) start(i, rows int) {
	*b.x.At(i, i), b.peaks[i] = 1, 1
	if rows == 2 {
		upper, im := scalar.Real(*b.t.At(i, i+1)), imag(b.values[i])
		if math.Abs(upper)+size(*b.t.At(i+1, i)) <= b.noise.around(b.values[i]) {
			upper, im = 1, 1 // The pair is one repeated value, for which any basis will do.
		}
		most := max(math.Abs(upper), im)
		*b.x.At(i, i), *b.x.At(i+1, i+1) = scalar.New[T](upper/most, 0), scalar.New[T](im/most, 0)
	}
}

// solve replaces the right-hand side in some rows of vector j, from row i, with the solution for that block of T − λ.
func (b *substitution[T]) solve(i, rows, j int) {
	t, x, value, width := b.t.From(i, i), b.x.From(i, j), b.values[j], b.blockAt(j)
	// If a pivot and its right-hand side are both noise, λ is repeated and has a vector for each time. Leaving
	// the other one out of this one keeps them independent. Elsewhere, a pivot is only kept from vanishing.
	tie, slight, floor := b.noise.around(value), b.noise.coupling*b.peaks[j], max(b.epsilon*size(value), b.tiny)
	divide := func(r, pivot complex128) complex128 {
		if s := size(pivot); s <= tie && size(r) <= slight {
			return 0
		} else if s < floor {
			pivot = complex(floor, 0)
		}
		return quotient(r, pivot)
	}
	var r [2]complex128
	for k := range rows {
		r[k] = element(x.From(k, 0), width)
	}
	if a := wide(*t.At(0, 0)) - value; rows == 1 {
		r[0] = divide(r[0], a)
	} else { // Gaussian elimination, with the greatest element for the first pivot.
		pivot, beside, under, opposite := a, wide(*t.At(0, 1)), wide(*t.At(1, 0)), a
		row, column := 0, 0
		if size(under) > max(size(a), size(beside)) {
			pivot, beside, under, opposite, row = under, a, a, beside, 1
		} else if size(beside) > size(a) {
			pivot, beside, under, opposite, column = beside, a, a, under, 1
		}
		ratio := quotient(under, pivot)
		second := divide(r[1-row]-ratio*r[row], opposite-ratio*beside)
		r[column], r[1-column] = divide(r[row]-beside*second, pivot), second
	}
	if most := size(r[0]) + size(r[1]); most > 0x1p16 {
		shrink := math.Ldexp(1, -scalar.Exponent(most))
		b.blocked.Scale(j+width-i, width, x, x, shrink)
		r[0], r[1], b.peaks[j] = r[0]*complex(shrink, 0), r[1]*complex(shrink, 0), 1
	} else if most > b.peaks[j] {
		b.peaks[j] = most
	}
	for k := range rows {
		setElement(x.From(k, 0), width, r[k])
	}
}

func quotient(x, d complex128) complex128 {
	if s := square(d); s > 0x1p-400 {
		return x * complex(real(d)/s, -imag(d)/s)
	}
	return scalar.Quotient(x, d)
}

// element returns the first element of a vector that takes one column, or two for its real and imaginary parts.
func element[T backend.Number](x dense.Mat[T], width int) complex128 {
	if width == 2 {
		return complex(scalar.Real(*x.At(0, 0)), scalar.Real(*x.At(0, 1)))
	}
	return wide(*x.At(0, 0))
}

func setElement[T backend.Number](x dense.Mat[T], width int, value complex128) {
	if *x.At(0, 0) = narrow[T](value); width == 2 {
		*x.At(0, 1) = scalar.New[T](imag(value), 0)
	}
}
