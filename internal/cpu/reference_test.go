package cpu

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// tinyBlocking sends matrices of modest size down every blocked path.
var tinyBlocking = blocking{whole: 12, tile: 5, depth: 20, width: 256}

// A rig is one set of algorithms under test.
type rig struct {
	*testing.T
	typed
	typ backend.Type
	rng *rand.Rand
}

func newRig(t *testing.T, e typed, typ backend.Type) rig {
	return rig{t, e, typ, rand.New(rand.NewPCG(1, 2))}
}

func eachRig(t *testing.T, b blocking, body func(rig)) {
	for i, set := range kernel.Sets() {
		if set == kernel.Portable && i > 0 && b != tinyBlocking {
			continue // slow, and the noasm tag covers it
		}
		for typ, e := range []typed{
			newBlocked[float32](set, b), newBlocked[float64](set, b), newBlocked[complex64](set, b), newBlocked[complex128](set, b),
		} {
			t.Run(fmt.Sprint(set, "/", backend.Type(typ)), func(t *testing.T) {
				t.Parallel()
				body(newRig(t, e, backend.Type(typ)))
			})
		}
	}
}

// A dense is a matrix for plain reference arithmetic.
type dense struct {
	m, n int
	data []complex128
}

func tabulate(m, n int, element func(i, j int) complex128) dense {
	a := dense{m, n, make([]complex128, m*n)}
	for i := range a.data {
		a.data[i] = element(i/n, i%n)
	}
	return a
}

func square(elements ...complex128) dense {
	n := int(math.Sqrt(float64(len(elements))))
	return dense{n, n, elements}
}

func eye(n int) dense {
	a := dense{n, n, make([]complex128, n*n)}
	for i := range n {
		a.data[i*n+i] = 1
	}
	return a
}

func (a dense) at(i, j int) complex128 { return a.data[i*a.n+j] }

func (a dense) plus(scale complex128, b dense) dense {
	return tabulate(a.m, a.n, func(i, j int) complex128 { return a.at(i, j) + scale*b.at(i, j) })
}

func (a dense) scaled(s complex128) dense {
	return tabulate(a.m, a.n, func(i, j int) complex128 { return s * a.at(i, j) })
}

//go:norace
func (a dense) times(b dense) dense {
	c := dense{a.m, b.n, make([]complex128, a.m*b.n)}
	for i := range a.m {
		row := c.data[i*c.n:][:c.n]
		for k, x := range a.data[i*a.n:][:a.n] {
			for j, y := range b.data[k*b.n:][:len(row)] {
				row[j] += x * y
			}
		}
	}
	return c
}

func (a dense) op(op backend.Op) dense {
	m, n := op.Dims(a.m, a.n)
	return tabulate(m, n, func(i, j int) complex128 {
		x := a.at(op.Dims(i, j))
		if op.Conjugates() {
			return cmplx.Conj(x)
		}
		return x
	})
}

// part replaces what is outside t.
func (a dense) part(t backend.Triangle, outside complex128) dense {
	lo, hi := t.Band(max(a.m, a.n))
	return tabulate(a.m, a.n, func(i, j int) complex128 {
		if j-i < lo || j-i > hi {
			return outside
		}
		return a.at(i, j)
	})
}

// norm is the greatest column sum, and NaN if any element is.
func (a dense) norm() (norm float64) {
	for j := range a.n {
		var sum float64
		for i := range a.m {
			sum += math.Abs(real(a.at(i, j))) + math.Abs(imag(a.at(i, j)))
		}
		norm = max(norm, sum)
	}
	return norm
}

// random returns a Gaussian matrix that every precision holds exactly.
func (r rig) random(m, n int) dense {
	return tabulate(m, n, func(int, int) complex128 {
		x := complex(float32(r.rng.NormFloat64()), 0)
		if r.typ.IsComplex() {
			x += complex(0, float32(r.rng.NormFloat64()))
		}
		return complex128(x)
	})
}

// dominant returns a matrix whose triangles are well conditioned.
func (r rig) dominant(n int) dense {
	return r.random(n, n).scaled(complex(1/float64(n+4), 0)).plus(1, eye(n))
}

// definite returns a Hermitian positive definite matrix.
func (r rig) definite(n int) dense {
	a := r.dominant(n)
	return a.plus(1, a.op(backend.Adjoint))
}

func elementsAs[T backend.Number](data []complex128, s []int) backend.Array {
	out := make([]T, len(data))
	for i, x := range data {
		out[i] = scalar.New[T](real(x), imag(x))
	}
	return backend.FromSlice(out, s)
}

func elementsOf[T backend.Number](a backend.Array) []complex128 {
	out := make([]complex128, a.Size())
	for i, x := range backend.Slice[T](a) {
		out[i] = complex(scalar.Real(x), scalar.Imag(x))
	}
	return out
}

// stack returns the members as an array with the given batch axes.
func (r rig) stack(batch []int, members ...dense) backend.Array {
	var data []complex128
	for _, a := range members {
		data = append(data, a.data...)
	}
	return [...]func([]complex128, []int) backend.Array{
		elementsAs[float32], elementsAs[float64], elementsAs[complex64], elementsAs[complex128],
	}[r.typ](data, shape.Join(batch, members[0].m, members[0].n))
}

func (r rig) array(a dense) backend.Array { return r.stack(nil, a) }

// randoms returns a batch of random matrices, as an array and one by one.
func (r rig) randoms(batch []int, m, n int) (backend.Array, []dense) {
	members := make([]dense, shape.Size(batch))
	for i := range members {
		members[i] = r.random(m, n)
	}
	return r.stack(batch, members...), members
}

func (r rig) must(a backend.Array, err error) backend.Array {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return a
}

func (r rig) elements(a backend.Array, err error) []complex128 {
	r.Helper()
	return [...]func(backend.Array) []complex128{
		elementsOf[float32], elementsOf[float64], elementsOf[complex64], elementsOf[complex128],
	}[r.must(a, err).Type](a)
}

func (r rig) members(a backend.Array, err error) (members []dense) {
	r.Helper()
	data := r.elements(a, err)
	_, m, n := shape.Split(a.Shape)
	for member := range slices.Chunk(data, m*n) {
		members = append(members, dense{m, n, member})
	}
	return members
}

func (r rig) matrix(a backend.Array, err error) dense {
	r.Helper()
	return r.members(a, err)[0]
}

// near holds ‖got − want‖/(scale·ε) under LAPACK's threshold.
func (r rig) near(got, want dense, scale float64, what ...any) {
	r.Helper()
	if miss := got.plus(-1, want).norm(); miss != 0 && !(miss/scale < 30*r.typ.Epsilon()) {
		r.Fatalf("%v: ratio %.3g", what, miss/scale/r.typ.Epsilon())
	}
}

func (r rig) solves(a, x, b dense, what ...any) {
	r.Helper()
	r.near(a.times(x), b, a.norm()*x.norm(), what...)
}
