package band

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A bandLDL is A = L·D·Lᴴ for a positive definite A, with D in place of L's unit diagonal.
// Row i holds columns i − below to i.
type bandLDL[T backend.Number] struct {
	jets[T]
	n, below int
}

// index is the position of element (i, j). Element (i+1, j) lies f.below positions further on.
func (f bandLDL[T]) index(i, j int) int { return (i+1)*f.below + j }

// row returns row i of a factor without directions, indexed by column.
func (f *bandLDL[T]) row(i int) []T { return f.data[(i+1)*f.below:] }

func isPositivePivot(d float64) bool { return d > 0 && d <= math.MaxFloat64 }

// factor sets f from the lower band of A, whose rows have the given width.
// It stops at a pivot that is not positive and finite, and returns it.
func (f *bandLDL[T]) factor(band []T, width int) (bad int) {
	for i := range f.n {
		first, a, l := max(0, i-f.below), band[(i+1)*(width-1):], f.row(i)
		for j := first; j < i; j++ { // a row of L·D
			sum, earlier := a[j], f.row(j)
			for m := first; m < j; m++ {
				sum -= l[m] * scalar.Conj(earlier[m])
			}
			l[j] = sum
		}
		sum := a[i]
		for j := first; j < i; j++ {
			scaled, d := l[j], f.row(j)[j]
			if scalar.IsComplex[T]() {
				l[j] = scalar.Shrink(scaled, d)
			} else {
				l[j] = scaled / d
			}
			sum -= scaled * scalar.Conj(l[j])
		}
		if l[i] = scalar.New[T](scalar.Real(sum), 0); !isPositivePivot(scalar.Real(sum)) {
			return i
		}
	}
	return dense.NoPivot
}

// logDet sums the pivots' logarithms as one product, whose exponent it keeps apart.
func (f *bandLDL[T]) logDet() float64 {
	product, exponent := 1.0, 0
	for i := range f.n {
		d := scalar.Real(f.row(i)[i])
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
// It writes no other element of z, whose rows may be wider than f's.
func (f *bandLDL[T]) invert(z *bandLDL[T]) {
	for j := f.n - 1; j >= 0; j-- {
		last, diagonal := min(j+f.below, f.n-1), scalar.New[T](1/scalar.Real(f.row(j)[j]), 0)
		for i := last; i > j; i-- {
			var sum T
			row := z.row(i)
			for m := last; m > i; m-- {
				sum -= f.row(m)[j] * scalar.Conj(z.row(m)[i])
			}
			for m := i; m > j; m-- {
				sum -= f.row(m)[j] * row[m]
			}
			row[j] = sum
			diagonal -= f.row(i)[j] * scalar.Conj(sum)
		}
		z.row(j)[j] = scalar.New[T](scalar.Real(diagonal), 0)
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

func (e *engine[T]) BandLDL(band backend.Array, directions []backend.Array) (backend.Array, error) {
	batch, n, width := shape.Split(band.Shape)
	count, below, parts := shape.Size(batch), min(width, n)-1, 1<<len(directions)
	if err := host.Fits(band.Type, []int{count, n, below + 1, parts}); err != nil {
		return backend.Array{}, err
	}
	factors := &bandLDLBatch[T]{bandLDL[T]{jets[T]{pool.Get[T](count * n * (below + 1) * parts), parts}, n, below}, pool.Get[int](count)}
	host.EachMember(count, factors.nanoseconds(), func(i, _ int) {
		f, bands := factors.member(i), [][]T{backend.Slice[T](band)[i*n*width:]}
		if parts == 1 {
			factors.bad[i] = f.factor(bands[0], width)
			return
		}
		for _, d := range directions {
			bands = append(bands, backend.Slice[T](d)[i*n*width:])
		}
		factors.bad[i] = f.factorJets(bands, width)
	})
	return backend.Array{Type: band.Type, Shape: band.Shape, Handle: factors}, nil
}

func (e *engine[T]) BandLogDet(ldl backend.Array, check bool) (backend.Array, error) {
	factors := ldl.Handle.(*bandLDLBatch[T])
	batch, n, _ := shape.Split(ldl.Shape)
	return host.Compute(ldl.Type.Real(), batch, func(out backend.Array) error {
		var failed backend.FirstFailure
		host.EachMember(len(factors.bad), 20+n, func(i, _ int) {
			log := math.NaN()
			if pivot := factors.bad[i]; pivot != dense.NoPivot {
				failed.NotePivot(i, pivot)
			} else {
				f := factors.member(i)
				log = f.logDet()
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
func (e *engine[T]) BandLogDetGrad(ldl backend.Array) (backend.Array, error) {
	factors := ldl.Handle.(*bandLDLBatch[T])
	_, n, width := shape.Split(ldl.Shape)
	return host.Compute(ldl.Type, ldl.Shape, func(out backend.Array) error {
		host.EachMember(len(factors.bad), factors.nanoseconds(), func(member, _ int) {
			f, grad := factors.member(member), backend.Slice[T](out)[member*n*width:][:n*width]
			clear(grad)
			z := bandLDL[T]{jets[T]{grad, 1}, n, width - 1}
			switch {
			case factors.bad[member] != dense.NoPivot:
				scalar.FillNaN(grad)
			case f.parts == 1:
				f.invert(&z)
			default:
				f.invertAlong(&z)
			}
			for i := range n {
				for j := max(0, i-f.below); j < i; j++ {
					z.row(i)[j] *= 2
				}
			}
		})
		return nil
	})
}
