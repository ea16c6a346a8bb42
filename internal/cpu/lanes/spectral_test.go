package lanes

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// unitary returns the first n columns of a product of two reflections of order m.
func (t trial) unitary(m, n int) ref.Array {
	q := diagonal(m, n, func(int) complex128 { return 1 })
	for range 2 {
		v := t.Normal(m, 1)
		q = q.Minus(v.Times(v.Adjoint().Times(q)).Scaled(2 / v.Dot(v)))
	}
	return q
}

func diagonal(m, n int, value func(i int) complex128) ref.Array {
	return ref.Matrix(m, n, func(i, j int) complex128 {
		if i != j {
			return 0
		}
		return value(i)
	})
}

// spectra returns one row of values of each kind that is hard for an iteration.
func (t trial) spectra(n int) []ref.Array {
	eps := t.typ.Epsilon()
	kinds := [distinct]func(int) float64{
		func(int) float64 { return t.NormFloat64() },
		func(i int) float64 { return 1 + float64(i%3)*eps },
		func(i int) float64 { return math.Pow(eps, 2*float64(i)/float64(n)) },
		func(i int) float64 { return float64(i % 3 / 2) },
		func(int) float64 { return 0 },
	}
	return several(func(kind int) ref.Array {
		return ref.Matrix(1, n, func(_, j int) complex128 { return complex(kinds[kind](j), 0) })
	})
}

// compose returns U·diag(s)·Vᴴ.
func compose(u, s, vh ref.Array) ref.Array {
	return u.Entries(func(_, j int, x complex128) complex128 { return x * s.Data[j] }).Times(vh)
}

// values returns an array for n real numbers of each member.
func (t trial) values(n int) backend.Array {
	t.Solver = t.real
	return t.empty(t.count, n)
}

func (t trial) valueRows(a backend.Array) []ref.Array {
	a.Shape = []int{t.count, 1, a.Shape[1]}
	return t.members(a)
}

func (t trial) unexpected(member int, fault backend.Fault) { t.Errorf("member %d: %v", member, fault) }

func (t trial) orthonormal(q ref.Array, what string) {
	t.Helper()
	t.Near(q.Adjoint().Times(q), ref.Identity(q.Cols()), float64(q.Rows()), what)
}

func (t trial) ascending(x []complex128, what string) {
	t.Helper()
	for i := 1; i < len(x); i++ {
		if real(x[i]) < real(x[i-1]) {
			t.Fatalf("%s: %v is out of order", what, x)
		}
	}
}

// phased checks the rule for the columns' phases, allowing for rounding at its threshold.
func (t trial) phased(q ref.Array, what string) {
	t.Helper()
	for j := range q.Cols() {
		column := ref.Of([]int{q.Rows()}, q.Transposed().Row(j)...)
		for _, x := range column.Data {
			if size := cmplx.Abs(x) / column.Largest(); size > 0.499 && imag(x) == 0 && real(x) > 0 {
				break
			} else if size > 0.501 {
				t.Fatalf("%s: the lead of %v is not positive", what, column.Data)
			}
		}
	}
}

// scales reach both ends of the range, at one order.
func (t trial) scales(n int) []float64 {
	if _, least, greatest := t.limits(); n == 3 {
		return []float64{1, least / t.typ.Epsilon(), greatest / 8}
	}
	return []float64{1}
}

func TestEigh(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range []int{1, 2, 3, 4, 7, 16} {
			for _, scale := range t.scales(n) {
				spectra, upper := t.spectra(n), t.IntN(2) == 0
				as := several(func(i int) ref.Array {
					q := t.unitary(n, n)
					return compose(q, spectra[i], q.Adjoint())
				})
				a := t.batch(several(func(i int) ref.Array { return as[i].Scaled(scale).Part(triangle(upper), ref.NaN) }))
				w, alone, v := t.values(n), t.values(n), t.empty(a.Shape...)
				t.Eigh([]backend.Array{w, v}, a, upper, t.unexpected)
				if t.Eigh([]backend.Array{alone}, a, upper, t.unexpected); !bytes.Equal(w.Host, alone.Host) {
					t.Errorf("order %d: the values depend on whether vectors are wanted", n)
				}
				ws := t.valueRows(w)
				for i, v := range t.members(v) {
					what, w := fmt.Sprintf("order %d, kind %d, scale %g", n, i, scale), ws[i].Scaled(1/scale)
					t.ascending(w.Data, what)
					t.Near(compose(v, w, v.Adjoint()), as[i], float64(n)*as[i].Norm(), what)
					t.orthonormal(v, what)
					t.phased(v, what)
				}
			}
		}
	})
}

// checkSVD holds the decompositions of some matrices, times scale, to their definition.
func (t trial) checkSVD(as []ref.Array, scale float64) {
	t.Helper()
	m, n := as[0].Rows(), as[0].Cols()
	a, k := t.batch(several(func(i int) ref.Array { return as[i].Scaled(scale) })), min(m, n)
	s, alone, u, vh := t.values(k), t.values(k), t.empty(t.count, m, k), t.empty(t.count, k, n)
	t.SVD([]backend.Array{s, u, vh}, a, t.unexpected)
	if t.SVD([]backend.Array{alone}, a, t.unexpected); !bytes.Equal(s.Host, alone.Host) {
		t.Errorf("%d×%d: the values depend on whether vectors are wanted", m, n)
	}
	ss, vhs := t.valueRows(s), t.members(vh)
	for i, u := range t.members(u) {
		what, s := fmt.Sprintf("%d×%d, member %d, scale %g", m, n, i, scale), ss[i].Scaled(1/scale)
		t.ascending(append(s.Scaled(-1).Data, 0), what)
		t.Near(compose(u, s, vhs[i]), as[i], float64(max(m, n))*as[i].Norm(), what)
		t.orthonormal(u, what)
		t.orthonormal(vhs[i].Adjoint(), what)
		t.phased(u, what)
	}
}

func TestSVD(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, dims := range [][2]int{{1, 1}, {1, 4}, {5, 1}, {2, 2}, {3, 3}, {3, 8}, {9, 4}, {7, 7}, {16, 16}} {
			m, n, k := dims[0], dims[1], min(dims[0], dims[1])
			for _, scale := range t.scales(k) {
				spectra := t.spectra(k)
				t.checkSVD(several(func(i int) ref.Array { return compose(t.unitary(m, k), spectra[i], t.unitary(n, k).Adjoint()) }), scale)
			}
		}
	})
}

// TestSVDOfSingularBands has zeros on the diagonal, where the plain iteration makes no progress.
func TestSVDOfSingularBands(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range []int{2, 3, 6} {
			t.checkSVD(several(func(zeros int) ref.Array {
				return ref.Matrix(n, n, func(i, j int) complex128 {
					if j == i+1 || j == i && (zeros+1)>>(i%3)&1 == 0 {
						return 1
					}
					return 0
				})
			}), 1)
		}
	})
}

// TestSortingNetwork rests on the fact that a network that sorts all lists of 0 and 1 sorts anything.
func TestSortingNetwork(t *testing.T) {
	for n := 1; n <= 13; n++ {
		network, keys := sortingNetwork(n), make([]int, n)
		for pattern := range 1 << n {
			for i := range keys {
				keys[i] = pattern >> i & 1
			}
			for _, p := range network {
				keys[p[0]], keys[p[1]] = min(keys[p[0]], keys[p[1]]), max(keys[p[0]], keys[p[1]])
			}
			if !slices.IsSorted(keys) {
				t.Fatalf("%0*b ends as %v", n, pattern, keys)
			}
		}
	}
}

// TestSpectralFaults puts three bad members among matrices that need no sweep.
func TestSpectralFaults(t *testing.T) {
	defer func(old int) { sweepsPerValue = old }(sweepsPerValue)
	sweepsPerValue = 0
	const n = 5
	eachSolver(t, func(t trial) {
		as := slices.Repeat([]ref.Array{ref.Identity(n)}, t.count)
		as[1], as[2], as[t.count-1] = ref.Identity(n), t.Definite(n), ref.Identity(n)
		as[1].Row(3)[1], as[t.count-1].Row(n - 1)[n-1] = ref.NaN, complex(math.Inf(-1), 0)
		want := map[int]backend.Fault{1: backend.NotFinite, 2: backend.NoConvergence, t.count - 1: backend.NotFinite}

		a := t.batch(as)
		for name, run := range map[string]func(v backend.Array, fail func(int, backend.Fault)){
			"Eigh": func(v backend.Array, fail func(int, backend.Fault)) {
				t.Eigh([]backend.Array{t.values(n), v}, a, false, fail)
			},
			"SVD": func(u backend.Array, fail func(int, backend.Fault)) {
				t.SVD([]backend.Array{t.values(n), u, t.empty(a.Shape...)}, a, fail)
			},
		} {
			v, got := t.empty(a.Shape...), map[int]backend.Fault{}
			var mu sync.Mutex
			run(v, func(member int, fault backend.Fault) {
				mu.Lock()
				defer mu.Unlock()
				got[member] = fault
			})
			if !maps.Equal(got, want) {
				t.Errorf("%s: faults %v, want %v", name, got, want)
			}
			for i := range t.count {
				if _, bad := want[i]; !bad {
					t.Near(member(v, i), ref.Identity(n), 0, name, i)
				} else if !cmplx.IsNaN(member(v, i).Data[0]) {
					t.Errorf("%s: bad member %d is not NaN", name, i)
				}
			}
		}
	})
}
