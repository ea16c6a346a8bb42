package kernel

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

//go:generate go run -C _asm ./eigen

// Passes holds the kernels that multiply a matrix by a vector, in one pass over the matrix.
// Their n is a multiple of Blocks.Lanes.
type Passes[T backend.Number] struct {
	// Dots sets out[i] to Σⱼ A[i][j]·conj(x[j]), for an m×n A.
	Dots func(m, n int, a *T, aRow int, x, out *T)
	// DotsAndAdd is Dots that, in the same pass over A, adds Σᵢ w[i]·A[i][j] to y[j].
	DotsAndAdd func(m, n int, a *T, aRow int, x, out, w, y *T)
}

// PassesOf returns a set's Passes for T.
func PassesOf[T backend.Number](s Set) Passes[T] {
	k := Passes[T]{dots[T], dotsAndAdd[T]}
	if s != Portable {
		vectorPasses(&k, s)
	}
	return k
}

// Group is the number of float64 lanes in the widest vector. The Secular kernels have no
// remainder loops, so the counts that they vectorize must be multiples of it.
const Group = 8

// Secular holds the kernels of divide and conquer, which finds the roots λ of the secular
// equation 1 + Σⱼ wⱼ/(pⱼ − λ) = 0. The k poles are pⱼ = dⱼ if squared is 0, and pⱼ = dⱼ² if it is 1.
// Root i is stored as an offset τᵢ from a pole, its origin, whose dⱼ is oᵢ. That gives
// δⱼᵢ = pⱼ − λᵢ without cancellation.
type Secular struct {
	// Rotate sets x, y = c·x + s·y, c·y − s·x for n elements, a multiple of Group.
	Rotate func(n int, x, y *float64, c, s float64)
	// Sums evaluates the equation at n roots, a multiple of Group. It writes four rows of n: Σⱼ wⱼ/δⱼᵢ over the
	// poles below the root and over those above, and then Σⱼ wⱼ/δⱼᵢ² in the same way.
	Sums func(k, n int, d, w, o, tau *float64, squared float64, out *float64)
	// Weights sets out[j] to Πᵢ δⱼᵢ/(pⱼ − qᵢ) over k roots, for n poles, a multiple of Group.
	// Here qᵢ is below[i], squared as the poles are, and a divisor of 0 is left out.
	Weights func(k, n int, d, below, o, tau *float64, squared float64, out *float64)
	// Columns sets the k×n matrix S to cᵢ·zⱼ/δⱼᵢ, for n a multiple of Group, where
	// cᵢ = 1/√(squares[i] + Σⱼ (zⱼ/δⱼᵢ)²). It leaves cᵢ in squares[i].
	Columns func(k, n int, d, z, o, tau *float64, squared float64, s *float64, sRow int, squares *float64)
}

// SecularOf returns a set's Secular kernels.
func SecularOf(s Set) Secular {
	k := Secular{rotate, secularSums, secularWeights, secularColumns}
	if s != Portable {
		vectorSecular(&k, s)
	}
	return k
}

func dots[T backend.Number](m, n int, a *T, aRow int, x, out *T) {
	rows, xs, sums := unsafe.Slice(a, (m-1)*aRow+n), unsafe.Slice(x, n), unsafe.Slice(out, m)
	for i := range sums {
		var even, odd T
		for j, row := 1, rows[i*aRow:][:n]; j < n; j += 2 {
			even += row[j-1] * scalar.Conj(xs[j-1])
			odd += row[j] * scalar.Conj(xs[j])
		}
		sums[i] = even + odd
	}
}

func dotsAndAdd[T backend.Number](m, n int, a *T, aRow int, x, out, w, y *T) {
	dots(m, n, a, aRow, x, out)
	rows, ys := unsafe.Slice(a, (m-1)*aRow+n), unsafe.Slice(y, n)
	for i, weight := range unsafe.Slice(w, m) {
		for j, element := range rows[i*aRow:][:n] {
			ys[j] += weight * element
		}
	}
}

func rotate(n int, x, y *float64, c, s float64) {
	xs, ys := unsafe.Slice(x, n), unsafe.Slice(y, n)
	for i, a := range xs {
		xs[i], ys[i] = c*a+s*ys[i], c*ys[i]-s*a
	}
}

// PoleGap returns a − b if squared is 0, and a² − b², without cancellation, if it is 1.
func PoleGap(a, b, squared float64) float64 { return (a - b) * ((a+b)*squared + (1 - squared)) }

func secularSums(k, n int, d, w, o, tau *float64, squared float64, out *float64) {
	weights, offsets, sums := unsafe.Slice(w, k), unsafe.Slice(tau, n), unsafe.Slice(out, 4*n)
	for i, origin := range unsafe.Slice(o, n) {
		var below, above, belowSlope, aboveSlope float64
		for j, pole := range unsafe.Slice(d, k) {
			r := 1 / (PoleGap(pole, origin, squared) - offsets[i])
			if term := weights[j] * r; r < 0 {
				below, belowSlope = below+term, belowSlope+term*r
			} else {
				above, aboveSlope = above+term, aboveSlope+term*r
			}
		}
		sums[i], sums[n+i], sums[2*n+i], sums[3*n+i] = below, above, belowSlope, aboveSlope
	}
}

func secularWeights(k, n int, d, below, o, tau *float64, squared float64, out *float64) {
	others, offsets, products := unsafe.Slice(below, k), unsafe.Slice(tau, k), unsafe.Slice(out, n)
	for j, pole := range unsafe.Slice(d, n) {
		product := 1.0
		for i, origin := range unsafe.Slice(o, k) {
			factor := PoleGap(pole, origin, squared) - offsets[i]
			if gap := PoleGap(pole, others[i], squared); gap != 0 {
				factor /= gap
			}
			product *= factor
		}
		products[j] = product
	}
}

func secularColumns(k, n int, d, z, o, tau *float64, squared float64, s *float64, sRow int, squares *float64) {
	origins, offsets, sums := unsafe.Slice(o, n), unsafe.Slice(tau, n), unsafe.Slice(squares, n)
	numerators, rows := unsafe.Slice(z, k), unsafe.Slice(s, (k-1)*sRow+n)
	for j, pole := range unsafe.Slice(d, k) {
		for i, origin := range origins {
			x := numerators[j] / (PoleGap(pole, origin, squared) - offsets[i])
			rows[j*sRow+i] = x
			sums[i] += x * x
		}
	}
	for i, sum := range sums {
		sums[i] = 1 / math.Sqrt(sum)
	}
	for j := range k {
		for i, c := range sums {
			rows[j*sRow+i] *= c
		}
	}
}
