package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// jets is an array of numbers that carry their mixed derivatives along m directions: polynomials in
// ε₁, …, εₘ, where each εᵢ² is 0. A number's 2ᵐ coefficients are adjacent, and the bits of
// a coefficient's position say which εᵢ it goes with. With no direction it is a plain array.
//
// Any derivative of a log determinant is so the work of one algorithm, in time linear in the order.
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

func (r jetRun[T]) at(i, part int) T { return *mat[T]{r.first, 0, r.step, 1}.at(i, part) }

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

// A bandLDL is A = L·D·Lᴴ for a positive definite A, with D in place of L's unit diagonal.
// Row i holds columns i − below to i.
type bandLDL[T backend.Number] struct {
	jets[T]
	n, below int
}

// index is the position of element (i, j). The next row's is below further on.
func (f bandLDL[T]) index(i, j int) int { return (i+1)*f.below + j }

// factor sets f from the lower band of A and those of its directions, whose rows have
// the given width. It stops at a pivot that is not positive and finite, and returns it.
func (f bandLDL[T]) factor(bands [][]T, width int) (bad int) {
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
		if pivot := scalar.Real(d[0]); !(pivot > 0 && pivot <= math.MaxFloat64) {
			return i
		}
	}
	return noPivot
}

// logDet sums the pivots' logarithms as one product, whose exponent it keeps apart.
func (f bandLDL[T]) logDet() float64 {
	product, exponent := 1.0, 0
	for i := range f.n {
		d := scalar.Real(f.at(f.index(i, i))[0])
		if next := product * d; next > 0x1p-500 && next < 0x1p500 {
			product = next
			continue
		}
		p, pe := math.Frexp(product)
		q, qe := math.Frexp(d)
		product, exponent = p*q, exponent+pe+qe
	}
	return math.Log(product) + float64(exponent)*math.Ln2
}

// invert sets z to the lower band of A⁻¹, by the recurrence of Takahashi, Fagan and Chen (1973):
// Z·L = L⁻ᴴ·D⁻¹ is upper triangular, which gives each column of the band from the later ones.
func (f bandLDL[T]) invert(z bandLDL[T]) {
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

// A bandLDLBatch holds such factors, one member after another.
type bandLDLBatch[T backend.Number] struct {
	bandLDL[T]
	bad []int // each member's bad pivot
}

func (b *bandLDLBatch[T]) Bytes() int { return len(b.data)*backend.TypeOf[T]().Size() + 8*len(b.bad) }

func (b *bandLDLBatch[T]) Release() {
	pool.Put(b.data)
	pool.Put(b.bad)
	b.data, b.bad = nil, nil
}

func (b *bandLDLBatch[T]) member(i int) bandLDL[T] {
	f, size := b.bandLDL, b.n*(b.below+1)*b.parts
	f.data = f.data[i*size:][:size]
	return f
}

// nanoseconds estimates the time to factor or to invert a member.
func (b *bandLDLBatch[T]) nanoseconds() int { return b.n * b.parts * (b.below + 1) * (b.below + 10) }

func (e *blocked[T]) BandLDL(band backend.Array, directions []backend.Array) (backend.Array, error) {
	batch, n, width := shape.Split(band.Shape)
	count, below, parts := shape.Size(batch), min(width, n)-1, 1<<len(directions)
	if err := fits(band.Type, []int{count, n, below + 1, parts}); err != nil {
		return backend.Array{}, err
	}
	factors := &bandLDLBatch[T]{bandLDL[T]{jets[T]{pool.Get[T](count * n * (below + 1) * parts), parts}, n, below}, pool.Get[int](count)}
	eachMember(count, factors.nanoseconds(), func(i, _ int) {
		bands := append(make([][]T, 0, 4), backend.Slice[T](band)[i*n*width:])
		for _, d := range directions {
			bands = append(bands, backend.Slice[T](d)[i*n*width:])
		}
		factors.bad[i] = factors.member(i).factor(bands, width)
	})
	return backend.Array{Type: band.Type, Shape: band.Shape, Handle: factors}, nil
}

func (e *blocked[T]) BandLogDet(ldl backend.Array, check bool) (backend.Array, error) {
	factors := ldl.Handle.(*bandLDLBatch[T])
	batch, n, _ := shape.Split(ldl.Shape)
	return compute(ldl.Type.Real(), batch, func(out backend.Array) error {
		var failed backend.FirstBad
		eachMember(len(factors.bad), 20+n, func(i, _ int) {
			log := math.NaN()
			if pivot := factors.bad[i]; pivot != noPivot {
				failed.Note(i, pivot)
			} else {
				log = factors.member(i).logDet()
			}
			if out.Type == backend.Float32 {
				backend.Slice[float32](out)[i] = float32(log)
			} else {
				backend.Slice[float64](out)[i] = log
			}
		})
		return failed.Err(check)
	})
}

// BandLogDetGrad returns the band of A⁻¹, doubled off the diagonal, where an element stands for its mirror image too.
func (e *blocked[T]) BandLogDetGrad(ldl backend.Array) (backend.Array, error) {
	factors := ldl.Handle.(*bandLDLBatch[T])
	_, n, width := shape.Split(ldl.Shape)
	return compute(ldl.Type, ldl.Shape, func(out backend.Array) error {
		eachMember(len(factors.bad), factors.nanoseconds(), func(member, _ int) {
			f, grad := factors.member(member), backend.Slice[T](out)[member*n*width:][:n*width]
			z := f
			z.data = pool.Get[T](len(f.data))
			defer pool.Put(z.data)
			if factors.bad[member] == noPivot {
				f.invert(z)
			} else {
				fillNaN(z.data)
			}
			clear(grad)
			for i := range n {
				row := grad[(i+1)*(width-1):]
				for j := max(0, i-z.below); j < i; j++ {
					row[j] = 2 * z.at(z.index(i, j))[z.parts-1]
				}
				row[i] = z.at(z.index(i, i))[z.parts-1]
			}
		})
		return nil
	})
}
