package band

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// jets is an array of numbers that carry their mixed derivatives along m directions: polynomials in
// ε₁, …, εₘ, where each εᵢ² is 0. A number's 2ᵐ coefficients are adjacent, and the bits of
// a coefficient's position say which εᵢ it goes with. With no direction it is a plain array.
//
// Any derivative of a log determinant is thus the work of one algorithm, in time linear in the order.
type jets[T backend.Number] struct {
	data  []T
	parts int // 2ᵐ
}

func (a jets[T]) at(i int) []T { return a.data[i*a.parts:][:a.parts] }

// A jetRun is some evenly spaced jets.
type jetRun[T backend.Number] struct {
	first *T
	step  int // in coefficients
}

func (a jets[T]) run(i, step int) jetRun[T] { return jetRun[T]{&a.data[i*a.parts], step * a.parts} }

func (r jetRun[T]) at(i, part int) T {
	return *dense.Mat[T]{Base: r.first, Down: r.step, By: 1}.At(i, part)
}

// subtractJets does z −= Σ xᵢ·yᵢ over n terms, with y conjugated if conj.
func subtractJets[T backend.Number](z []T, x, y jetRun[T], n int, conj bool) {
	for part, sum := range z {
		for left := part; ; left = (left - 1) & part { // every subset
			for i := range n {
				if v := y.at(i, part^left); conj {
					sum -= x.at(i, left) * scalar.Conj(v)
				} else {
					sum -= x.at(i, left) * v
				}
			}
			if left == 0 {
				break
			}
		}
		z[part] = sum
	}
}

// divideJets sets q = x/d, for a real d.
func divideJets[T backend.Number](q, x, d []T) {
	for part, rest := range x {
		for right := part; right != 0; right = (right - 1) & part {
			rest -= q[part^right] * d[right]
		}
		q[part] = scalar.Shrink(rest, d[0])
	}
}

func keepReal[T backend.Number](x []T) {
	for i := 0; i < len(x) && scalar.IsComplex[T](); i++ {
		x[i] = scalar.New[T](scalar.Real(x[i]), 0)
	}
}

// factorJets is factor for A and then its directions.
func (f bandLDL[T]) factorJets(bands [][]T, width int) (bad int) {
	scaled := jets[T]{pool.Get[T]((f.below + 1) * f.parts), f.parts} // a row of L·D
	defer pool.Put(scaled.data)
	for i := range f.n {
		first := max(0, i-f.below)
		for j := first; j <= i; j++ {
			sum, stored := scaled.at(j-first), (i+1)*(width-1)+j
			for part := range sum {
				sum[part] = 0
			}
			for b, band := range bands {
				sum[1<<b>>1] = band[stored]
			}
			subtractJets(sum, scaled.run(0, 1), f.run(f.index(j, first), 1), j-first, true)
			if j < i {
				divideJets(f.at(f.index(i, j)), sum, f.at(f.index(j, j)))
			}
		}
		d := f.at(f.index(i, i))
		copy(d, scaled.at(i-first))
		keepReal(d)
		if !isPositivePivot(scalar.Real(d[0])) {
			return i
		}
	}
	return dense.NoPivot
}

// invertJets is invert for a factor with directions, and a z like it.
func (f bandLDL[T]) invertJets(z bandLDL[T]) {
	clear(z.data)
	for j := f.n - 1; j >= 0; j-- {
		last, diagonal := min(j+f.below, f.n-1), z.at(z.index(j, j))
		diagonal[0] = 1
		divideJets(diagonal, diagonal, f.at(f.index(j, j)))
		if last == j {
			continue
		}
		column := func(of bandLDL[T], i, j int) jetRun[T] { return of.run(of.index(i, j), of.below) }
		for i := j + 1; i <= last; i++ {
			sum := z.at(z.index(i, j))
			subtractJets(sum, column(f, j+1, j), z.run(z.index(i, j+1), 1), i-j, false)
			if i < last {
				subtractJets(sum, column(f, i+1, j), column(z, i+1, i), last-i, true)
			}
		}
		subtractJets(diagonal, column(f, j+1, j), column(z, j+1, j), last-j, true)
		keepReal(diagonal)
	}
}

// invertAlong sets a plain z to the derivative of A⁻¹'s band along all the directions.
func (f bandLDL[T]) invertAlong(z *bandLDL[T]) {
	whole := f
	whole.data = pool.Get[T](len(f.data))
	defer pool.Put(whole.data)
	f.invertJets(whole)
	for i := range f.n {
		for j := max(0, i-f.below); j <= i; j++ {
			z.row(i)[j] = whole.at(f.index(i, j))[f.parts-1]
		}
	}
}
