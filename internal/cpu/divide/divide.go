// Package divide finds the eigenvalues of a real symmetric tridiagonal matrix, and the singular
// values of a real bidiagonal one, by divide and conquer.
//
// A matrix is halved until its subproblems are small enough for the QR iteration. In the basis of its halves'
// vectors, a subproblem is diagonal except for one vector z. So its values are the roots of a secular equation,
// and its vectors are those of the halves times a matrix known in closed form. See Gu and
// Eisenstat, SIAM J. Matrix Anal. Appl. 15 (1994) 1266 and 16 (1995) 79.
//
// Only the first and last elements of each vector go into z. Those are stored separately, so the values
// alone cost O(n²), and have the same bits as they do with vectors. All arithmetic is in float64.
package divide

import (
	"math"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A Solver holds the kernels and the accuracy to work to.
type Solver struct {
	secular kernel.Secular
	blocks  kernel.Blocks[float64]
	epsilon float64 // the relative tolerance of deflation and convergence
	sweeps  int     // the limit on QR sweeps, per value
}

// New returns a solver whose results will be rounded to a type with the given epsilon.
func New(set kernel.Set, epsilon float64) *Solver {
	return &Solver{kernel.SecularOf(set), kernel.BlocksOf[float64](set), max(epsilon/8, 0x1p-53), 60}
}

// A Basis is a square matrix with a vector in each row. The zero Basis stands for vectors that are not computed.
type Basis struct {
	data   []float64
	stride int
}

// Row returns vector i, followed by its padding.
func (b Basis) Row(i int) []float64 { return b.data[i*b.stride:][:b.stride] }

func (b Basis) wanted() bool { return b.data != nil }

// oddLines pads a row to an odd number of cache lines, so that a column maps to many cache sets.
func oddLines(n int) int { return (ceilDiv(n, kernel.Group) | 1) * kernel.Group }

func ceilDiv(n, d int) int { return (n + d - 1) / d }
func padded(n int) int     { return ceilDiv(n, kernel.Group) * kernel.Group }

// A Result holds the values and vectors, unsorted. A slot i identifies one of each: the value
// is d[i] of the diagonal that was passed in, and its vectors are row i of each basis.
type Result struct {
	Order       []int // the slots by ascending value
	Left, Right Basis // eigenvectors are in Right
}

// Release returns the memory to the pool.
func (r Result) Release() {
	pool.Put(r.Order)
	pool.Put(r.Left.data)
	pool.Put(r.Right.data)
}

// A problem is one decomposition in progress. Each subproblem owns a range of slots, and its
// vectors are zero outside the same range of columns.
type problem struct {
	*Solver
	Result
	d, e        []float64
	first, last []float64 // each right vector's first and last elements within its subproblem
	singular    bool
	failed      atomic.Bool
}

// Tridiagonal replaces the diagonal d with the eigenvalues. It destroys the off-diagonal e, which
// has the same length and ends in a spare element. It reports whether the iteration converged.
func (s *Solver) Tridiagonal(d, e []float64, vectors bool, workers int) (Result, bool) {
	return (&problem{Solver: s, d: d, e: e}).run(vectors, workers)
}

// Bidiagonal is Tridiagonal for the singular values of the matrix with e above its diagonal.
func (s *Solver) Bidiagonal(d, e []float64, vectors bool, workers int) (Result, bool) {
	return (&problem{Solver: s, d: d, e: e, singular: true}).run(vectors, workers)
}

func (p *problem) run(vectors bool, workers int) (Result, bool) {
	n := len(p.d)
	ends := pool.Get[float64](2 * n)
	defer pool.Put(ends)
	p.Order, p.first, p.last = pool.Get[int](n), ends[:n], ends[n:]
	if stride := oddLines(n); vectors {
		p.Right = Basis{pool.Get[float64](n * stride), stride}
		if p.singular {
			p.Left = Basis{pool.Get[float64](n * stride), stride}
		}
	}
	p.solve(0, n, workers)
	return p.Result, !p.failed.Load()
}

// end returns the end of the columns of a subproblem whose rows end at hi. A bidiagonal subproblem has one
// more column than rows, unless it is the last, and the right vector in that slot spans its null space.
func (p *problem) end(hi int) int {
	if p.singular && hi < len(p.d) {
		return hi + 1
	}
	return hi
}

// solve decomposes the subproblem in rows [lo, hi).
func (p *problem) solve(lo, hi, workers int) {
	n := hi - lo
	if n <= leafOrder {
		p.solveLeaf(lo, hi)
		return
	}
	// Removing the middle row splits a bidiagonal matrix, and subtracting a rank-one term splits a tridiagonal one.
	mid := lo + n/2
	second := mid
	if p.singular {
		second++
	} else {
		p.d[mid-1] -= math.Abs(p.e[mid-1])
		p.d[mid] -= math.Abs(p.e[mid-1])
	}
	if workers = min(workers, parallel.Workers(n*(500+4*n))); workers == 1 {
		p.solve(lo, mid, 1)
		p.solve(second, hi, 1)
	} else {
		halves, each := [2][2]int{{lo, mid}, {second, hi}}, ceilDiv(workers, 2)
		parallel.Each(2, 2, func(i int) { p.solve(halves[i][0], halves[i][1], each) })
	}
	if !p.failed.Load() {
		p.merge(lo, mid, hi, workers)
	}
}

// scaleFactor returns the power of two that takes norm into [½, 1), but at most 2¹⁰⁰⁰, so that it is finite.
func scaleFactor(norm float64) float64 {
	_, exponent := math.Frexp(norm)
	return math.Ldexp(1, -max(exponent, -1000))
}

func largest(x []float64) (most float64) {
	for _, a := range x {
		if a = math.Abs(a); a > most {
			most = a
		}
	}
	return most
}

func scale(x []float64, factor float64) {
	for i := range x {
		x[i] *= factor
	}
}

// sortSlots orders slots by their values. It is an insertion sort, since the lists are short or nearly sorted.
func sortSlots(slots []int, values []float64) {
	for i, slot := range slots {
		for ; i > 0 && values[slots[i-1]] > values[slot]; i-- {
			slots[i] = slots[i-1]
		}
		slots[i] = slot
	}
}

// mergeSlots merges two sorted lists of slots into dst.
func mergeSlots(dst, a, b []int, values []float64) {
	for i := range dst {
		if len(b) == 0 || len(a) > 0 && values[a[0]] <= values[b[0]] {
			dst[i], a = a[0], a[1:]
		} else {
			dst[i], b = b[0], b[1:]
		}
	}
}
