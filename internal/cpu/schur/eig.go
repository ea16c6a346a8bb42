package schur

import (
	"math/bits"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A problem takes one member of a job after another from A to its results, by way of
// the Schur form of D⁻¹·Pᵀ·A·P·D/2^shrunk, for the permutation P that isolates and the D that balances.
type problem[T backend.Number] struct {
	*job
	*Workspace[T]
	form[T]
	n, workers int
	lo, hi     int   // bound the core
	exponents  []int // of D
	shrunk     int   // is 0 unless A's Schur form might overflow

	// These follow T's diagonal.
	values []complex128
	places []int // in the results
	labels []int
	peaks  []float64
	radii  []float64

	// With X the triangular matrix of T's eigenvectors, these are X, X⁻¹, Z·X and X⁻¹·Zᴴ.
	x, y, right, left dense.Mat[T]
	vector            []complex128
	buffers           [][]T
}

func (s *Solver[T]) newProblem(j *job, n, workers int) *problem[T] {
	ints, reals, numbers := make([]int, 3*n), make([]float64, 2*n), make([]complex128, 2*n)
	p := &problem[T]{
		job: j, Workspace: s.Workspace(n), form: form[T]{n: n}, n: n, workers: workers,
		exponents: ints[:n], places: ints[n : 2*n], labels: ints[2*n:], peaks: reals[:n], radii: reals[n:], values: numbers[:n], vector: numbers[n:],
	}
	for _, m := range []*dense.Mat[T]{&p.t, &p.z, &p.x, &p.y, &p.right, &p.left}[:j.matrices()] {
		var buffer []T
		*m, buffer = s.blocked.Scratch(n, n)
		p.buffers = append(p.buffers, buffer)
	}
	return p
}

func (p *problem[T]) release() {
	p.Release()
	for _, buffer := range p.buffers {
		pool.Put(buffer)
	}
}

func (p *problem[T]) solve(member int) {
	if p.load(member) {
		p.finish(member, p.factor(p.form, p.lo, p.hi, p.workers))
	} else {
		p.spoil(member, backend.NotFinite)
	}
}

// matrix returns a member of A.
func (p *problem[T]) matrix(member int) dense.Mat[T] {
	return dense.RowMajor(backend.Slice[T](p.a), member*p.n*p.n, p.n)
}

// load sets T to a member, isolated and with its core balanced, and reports whether it is finite.
func (p *problem[T]) load(member int) bool {
	if !p.loadUnbalanced(member) {
		return false
	}
	n, lo, hi := p.n, p.lo, p.hi
	if !Balance(hi-lo, p.t.From(lo, lo), p.exponents[lo:]) || hi-lo == n {
		return true
	}
	for i := lo; i < hi; i++ {
		for j := range lo {
			*p.t.At(j, i) = dense.TimesPower(*p.t.At(j, i), p.exponents[i])
		}
		for j := hi; j < n; j++ {
			*p.t.At(i, j) = dense.TimesPower(*p.t.At(i, j), -p.exponents[i])
		}
	}
	return p.excess(greatest(n, p.t)) == 0 || p.loadUnbalanced(member)
}

func (p *problem[T]) loadUnbalanced(member int) bool {
	p.blocked.Copy(p.n, p.n, p.t, p.matrix(member))
	most := greatest(p.n, p.t)
	if !scalar.IsFinite(most) {
		return false
	}
	p.lo, p.hi = isolate(p.n, p.t, p.order)
	if p.shrunk = p.excess(most) * count(p.lo < p.hi); p.shrunk > 0 {
		scale(p.n, p.t, -p.shrunk)
	}
	clear(p.exponents)
	return true
}

// excess returns the power of two to divide a matrix by, given its greatest part, so that no unitary similarity of it overflows.
func (p *problem[T]) excess(most float64) int {
	return max(0, dense.Exponent(most)+bits.Len(uint(p.n))+2-p.maxExponent)
}

// finish writes a member's results, given its form.
func (p *problem[T]) finish(member int, converged bool) {
	if !converged {
		p.spoil(member, backend.NoConvergence)
		return
	}
	n := p.n
	Values(n, p.t, p.values)
	for j := 0; p.shrunk > 0 && j < n; j++ {
		p.values[j] = dense.TimesPower(p.values[j], p.shrunk)
	}
	p.sort()
	put(&p.results[valuesAt], member*n, p.places, p.values)
	if p.wants(vectorsAt) {
		p.finishVectors(member)
	}
}

// sort rounds the values to the precision of the results, and finds their places. Counting has no branch to mispredict.
func (p *problem[T]) sort() {
	if p.a.Type.Real() == backend.Float32 {
		for j, value := range p.values {
			p.values[j] = complex128(complex64(value))
		}
	}
	for j, value := range p.values {
		below, equal := 0, 0
		for _, other := range p.values {
			below += count(real(other) < real(value))
			equal += count(real(other) == real(value))
		}
		for k := 0; equal > 1 && k < p.n; k++ {
			if other := p.values[k]; real(other) == real(value) {
				below += count(imag(other) < imag(value) || imag(other) == imag(value) && k < j)
			}
		}
		p.places[j] = below
	}
}

func (p *problem[T]) spoil(member int, fault backend.Fault) {
	p.faults.NoteFault(member, fault)
	for _, result := range p.results {
		each := result.Size() / (p.a.Size() / (p.n * p.n)) * (1 + count(result.Type.IsComplex()))
		if result.Type.Real() == backend.Float32 {
			scalar.FillNaN(backend.Slice[float32](result)[member*each:][:each])
		} else {
			scalar.FillNaN(backend.Slice[float64](result)[member*each:][:each])
		}
	}
}

// put sets the elements of an array at some places, counted from first.
func put(a *backend.Array, first int, places []int, values []complex128) {
	switch a.Type {
	case backend.Float32:
		putAs(backend.Slice[float32](*a)[first:], places, values)
	case backend.Float64:
		putAs(backend.Slice[float64](*a)[first:], places, values)
	case backend.Complex64:
		putAs(backend.Slice[complex64](*a)[first:], places, values)
	default:
		putAs(backend.Slice[complex128](*a)[first:], places, values)
	}
}

func putAs[T backend.Number](to []T, places []int, values []complex128) {
	for j, value := range values {
		to[places[j]] = narrow[T](value)
	}
}
