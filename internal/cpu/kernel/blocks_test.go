package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// The operands are small integers, so every set must give exactly the plain loop's answer.
type blockTest[T backend.Number] struct {
	*testing.T
	Blocks[T]
	rng    *rand.Rand
	fenced [2][3][]T // by side and operand
	side   guard.Side
}

func TestBlocks(t *testing.T) {
	for _, s := range Sets() {
		testBlocks[float32](t, s)
		testBlocks[float64](t, s)
		testBlocks[complex64](t, s)
		testBlocks[complex128](t, s)
	}
}

func testBlocks[T backend.Number](t *testing.T, s Set) {
	t.Run(fmt.Sprint(s, "/", backend.TypeOf[T]()), func(t *testing.T) {
		b := &blockTest[T]{T: t, Blocks: BlocksOf[T](s), rng: rand.New(rand.NewPCG(1, 2))}
		for side := range b.fenced {
			for i := range b.fenced[side] {
				b.fenced[side][i] = guard.Copy(t, guard.Side(side), make([]T, 4096))
			}
		}
		for m := 1; m <= 2*TileRows+1; m++ {
			for n := 1; n <= b.TileCols+b.Lanes+1; n++ {
				b.side = guard.Side(b.rng.IntN(2))
				b.multiply(m, n, 1+b.rng.IntN(9))
				b.substitute(m, n)
				b.copy(m, n)
				b.permute(m, n)
				b.transpose(m+3, n+3)
				if n <= b.Lanes {
					b.eliminate(n+m-1, n)
				}
			}
		}
	})
}

// operand returns an m×n matrix that touches a guard page, with NaN between its rows.
func (b *blockTest[T]) operand(which, m, n, stride int) []T {
	x, size := b.fenced[b.side][which], (m-1)*stride+n
	if b.side == guard.After {
		x = x[len(x)-size:]
	}
	for i := range size {
		if x[i] = scalar.NaN[T](); i%stride < n {
			x[i] = scalar.New[T](float64(b.rng.IntN(7)-3), float64(b.rng.IntN(7)-3))
		}
	}
	return x[:size]
}

func (b *blockTest[T]) equal(got, want []T, what ...any) {
	b.Helper()
	for i := range want {
		if got[i] != want[i] && (scalar.IsFinite(got[i]) || scalar.IsFinite(want[i])) {
			b.Fatalf("%v: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func conjUnder[T backend.Number](mode Mode, x T) T {
	if mode != 0 {
		return scalar.Conj(x)
	}
	return x
}

func (b *blockTest[T]) multiply(m, n, k int) {
	mode := Mode(b.rng.IntN(16)) &^ Unit
	a, aRow, aCol := b.operand(0, m, k, k+1), k+1, 1
	if b.rng.IntN(2) == 0 {
		a, aRow, aCol = b.operand(0, k, m, m+1), 1, m+1
	}
	x, c := b.operand(1, k, n, n+2), b.operand(2, m, n, n+3)
	want := slices.Clone(c)
	for i := range m * n {
		i, j := i/n, i%n
		sum := &want[i*(n+3)+j]
		if mode&Add == 0 {
			*sum, c[i*(n+3)+j] = 0, scalar.NaN[T]()
		}
		for p := range k {
			*sum -= 2 * conjUnder(mode&ConjA, a[i*aRow+p*aCol]) * conjUnder(mode&ConjB, x[p*(n+2)+j])
		}
	}
	b.Multiply(m, n, k, &a[0], aRow, aCol, &x[0], n+2, b.TileCols, &c[0], n+3, -2, mode)
	b.equal(c, want, "Multiply", m, n, k, mode)
}

func (b *blockTest[T]) substitute(m, n int) {
	mode, from := Mode(b.rng.IntN(8))&^Add, b.rng.IntN(m)
	a, x := b.operand(0, m, m, m), b.operand(1, m, n, n+1)
	want := slices.Clone(x)
	a0, aRow, aCol, x0, xRow := 0, m, 1, 0, n+1
	if b.rng.IntN(2) == 0 {
		a0, aRow, aCol, x0, xRow = len(a)-1, -1, -m, len(x)-n, -xRow
	}
	element := func(i, j int) *T { return &a[a0+i*aRow+j*aCol] }
	for i := m - 1; i >= from; i-- {
		row := x[x0+i*xRow:][:n]
		if *element(i, i) = scalar.NaN[T](); mode&Unit == 0 {
			*element(i, i) = scalar.New[T](-3, 3)
			for j := range row {
				row[j] *= conjUnder(mode&ConjA, *element(i, i))
			}
		}
		for p := range i {
			*element(p, i) = scalar.NaN[T]()
			for j := range row {
				row[j] += conjUnder(mode&ConjA, *element(i, p)) * x[x0+p*xRow+j]
			}
		}
	}
	b.Substitute(from, m, n, &a[a0], aRow, aCol, &x[x0], xRow, mode)
	b.equal(x, want, "Substitute", from, m, n, mode)
}

func (b *blockTest[T]) permute(m, n int) {
	x, pivots := b.operand(0, m, n, n+1), b.rng.Perm(m)
	before, want, first := slices.Clone(x), slices.Clone(x), b.rng.IntN(m)
	for i := first; i < m; i++ {
		swap(n, &want[i*(n+1)], &want[pivots[i]*(n+1)])
	}
	b.Permute(first, m-1, n, &x[0], n+1, &pivots[0])
	b.equal(x, want, "Permute", first, m, n)
	b.Permute(m-1, first, n, &x[0], n+1, &pivots[0])
	b.equal(x, before, "Permute backwards", first, m, n)
}

func (b *blockTest[T]) copy(m, n int) {
	cols := b.TileCols
	place := func(i, j int) int { return (j/cols*m+i)*cols + j%cols }
	src, dst := b.operand(0, m, n, n+1), b.operand(1, 1, place(m-1, n-1)+1, math.MaxInt)
	want := slices.Clone(dst)
	for i := range m * n {
		want[place(i/n, i%n)] = src[i/n*(n+1)+i%n] / 2
	}
	b.Copy(m, n, &dst[0], cols, m*cols, &src[0], n+1, 0.5)
	b.equal(dst, want, "Copy", m, n)
}

func (b *blockTest[T]) transpose(m, n int) {
	src, dst := b.operand(0, m, n, n+b.rng.IntN(20)), b.operand(1, n, m, m+2)
	srcRow, want := (len(src)-n)/(m-1), slices.Clone(dst)
	for i := range m * n {
		want[i%n*(m+2)+i/n] = src[i/n*srcRow+i%n]
	}
	b.Transpose(m, n, &dst[0], m+2, &src[0], srcRow)
	b.equal(dst, want, "Transpose", m, n)
}

// eliminate rebuilds P·A from the factors, in a panel that has a vector of columns on its left.
func (b *blockTest[T]) eliminate(m, n int) {
	left, width := b.Lanes, 2*b.Lanes
	a := b.operand(0, m, width, width)
	want, pivots := slices.Clone(a), guard.Copy(b, guard.After, make([]int, n))
	b.Eliminate(m, n, &a[left], width, left, width, &pivots[0])
	for j, p := range pivots {
		swap(width, &want[j*width], &want[p*width])
	}
	for i := range m {
		b.equal(a[i*width:], want[i*width:][:left], "rows swapped by Eliminate", m, n)
		for j := range n {
			var sum T
			for p := range min(i, j) + 1 {
				l := a[i*width+left+p]
				if p == i {
					l = 1
				}
				if sum += l * a[p*width+left+j]; scalar.Abs(l) > math.Sqrt2+1e-6 {
					b.Fatalf("Eliminate %d×%d: multiplier %v", m, n, l)
				}
			}
			if miss := scalar.Abs(sum - want[i*width+left+j]); !(miss < 30*float64(n)*backend.TypeOf[T]().Epsilon()) {
				b.Fatalf("Eliminate %d×%d: L·U misses by %g at (%d, %d)", m, n, miss, i, j)
			}
		}
	}
}

// BenchmarkMultiply reports the kernel's share of the peak, on a block of B in the second cache.
func BenchmarkMultiply(b *testing.B) {
	for _, s := range Sets() {
		benchmarkMultiply[float32](b, s)
		benchmarkMultiply[float64](b, s)
	}
}

func benchmarkMultiply[T backend.Number](b *testing.B, s Set) {
	b.Run(fmt.Sprint(s, "/", backend.TypeOf[T]()), func(b *testing.B) {
		const m, n, k = 48, 128, 256
		kernels, size := BlocksOf[T](s), backend.TypeOf[T]().Size()
		x, y, z := make([]T, m*(k+8)), make([]T, k*n), make([]T, m*n)
		clear(x) // untouched pages would all be one page
		clear(y)
		for b.Loop() {
			kernels.Multiply(m, n, k, &x[0], k+8, 1, &y[0], kernels.TileCols, k*kernels.TileCols, &z[0], n, 1, Add)
		}
		rate := 2 * m * n * k * float64(b.N) / float64(b.Elapsed())
		b.ReportMetric(rate, "GFLOP/s")
		if s != Portable {
			start := time.Now()
			flops := Peak(s, 1e7) * 8 / size
			b.ReportMetric(100*rate*float64(time.Since(start))/float64(flops), "%peak")
		}
	})
}
