// Package schur finds the Schur forms of general square matrices on the CPU, and from them eigenvalues and eigenvectors.
//
// The form is A = Z·T·Zᴴ with a unitary Z. For complex numbers T is upper triangular. For real ones it may also have
// 2×2 blocks on its diagonal, one for each conjugate pair of eigenvalues. Such a block is [a, b; c, a] with b·c < 0, and
// every other element below the diagonal is exactly 0. All matrices here have contiguous rows.
package schur

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A Solver holds the kernels for one element type, and is safe to share.
type Solver[T backend.Number] struct {
	blocked     *dense.Blocked[T]
	passes      kernel.Passes[T]
	francis     *kernel.Francis // is nil if the set has none for T
	large       int             // the least order of a block that takes many shifts at a time
	mostSweeps  int             // without a deflation, before the iteration gives up
	epsilon     float64
	tiny        float64 // in a matrix of norm near 1, an element this small is as good as 0
	maxExponent int     // is that of the greatest finite number
}

// NewSolver returns the solver for a set that this CPU can run.
func NewSolver[T backend.Number](set kernel.Set) *Solver[T] {
	t := backend.TypeOf[T]()
	s := &Solver[T]{
		blocked: dense.NewBlocked[T](set, dense.CacheBlocking), passes: kernel.PassesOf[T](set), francis: set.Francis(t),
		large: 64, mostSweeps: 600, epsilon: t.Epsilon(), tiny: 0x1p-960, maxExponent: 1024,
	}
	if t.Real() == backend.Float32 {
		s.tiny, s.maxExponent = 0x1p-96, 128
	}
	return s
}

// A Workspace decomposes matrices of one order, one after another.
type Workspace[T backend.Number] struct {
	*Solver[T]
	n     int
	order []int // row i of the permuted matrix is row order[i] of A
}

// Workspace returns one for matrices of order n > 0. It must be released.
func (s *Solver[T]) Workspace(n int) *Workspace[T] {
	return &Workspace[T]{Solver: s, n: n, order: pool.Get[int](n)}
}

// Release gives the memory back to the pool.
func (w *Workspace[T]) Release() { pool.Put(w.order) }

// Decompose overwrites A, which is in t, with T, and sets z to Z. If z is the zero Mat, it finds only
// the blocks on T's diagonal. It does not balance. The bits of the result do not depend on workers.
//
// It returns 0, NotFinite or NoConvergence. After a fault, t and z have arbitrary content.
func (w *Workspace[T]) Decompose(t, z dense.Mat[T], workers int) backend.Fault {
	if !finite(w.n, t) {
		return backend.NotFinite
	}
	lo, hi := isolate(w.n, t, w.order)
	if !w.factor(form[T]{w.n, t, z}, lo, hi, workers) {
		return backend.NoConvergence
	}
	if z.Base != nil {
		w.restoreRows(z)
	}
	return 0
}

// factor finds the form of a finite T that is triangular outside its core, rows and columns [lo, hi), and reports whether it converged.
func (w *Workspace[T]) factor(f form[T], lo, hi, workers int) bool {
	core := form[T]{n: hi - lo, t: f.t.From(lo, lo)}
	if f.whole() {
		setIdentity(f.n, f.z)
		core.z = f.z.From(lo, lo)
	}
	exponent := normalize(core.n, core.t)
	w.reduce(core, workers)
	if !w.iterate(core, workers) {
		return false
	}
	core.scale(exponent)
	if f.whole() && core.n > 0 {
		w.turn(core.n, core.z, workers, rowsOf(f.t.From(lo, hi), f.n-hi), columnsOf(f.t.From(0, lo), lo))
	}
	return true
}

// A form is a matrix T of order n on its way to Schur form, with the Z that keeps Z·T·Zᴴ the same.
// If z is the zero Mat, only what bears on the eigenvalues is kept up.
type form[T backend.Number] struct {
	n    int
	t, z dense.Mat[T]
}

func (f form[T]) whole() bool { return f.z.Base != nil }

// reach returns the first row and the end of the columns that a similarity within the block [lo, hi) must change.
func (f form[T]) reach(lo, hi int) (top, right int) {
	if f.whole() {
		return 0, f.n
	}
	return lo, hi
}

// scale multiplies a finished T by a power of two.
func (f form[T]) scale(exponent int) {
	if exponent == 0 {
		return
	}
	scale(f.n, f.t, exponent)
	for i := range f.n - 1 { // A block's upper corner may have underflowed.
		if *f.t.At(i+1, i) != 0 && *f.t.At(i, i+1) == 0 {
			f.rotate(i, 0, 1)
		}
	}
}

// Values sets values to the eigenvalues of a Schur form of order n, in the order of its diagonal.
// The first of a conjugate pair has the positive imaginary part.
func Values[T backend.Number](n int, t dense.Mat[T], values []complex128) {
	for i := 0; i < n; i++ {
		values[i] = wide(*t.At(i, i))
		if i+1 < n && *t.At(i+1, i) != 0 {
			re, im := real(values[i]), geometricMean(size(wide(*t.At(i, i+1))), size(wide(*t.At(i+1, i))))
			values[i], values[i+1] = complex(re, im), complex(re, -im)
			i++
		}
	}
}

func setIdentity[T backend.Number](n int, a dense.Mat[T]) {
	a.Clear(n, n)
	for i := range n {
		*a.At(i, i) = 1
	}
}
