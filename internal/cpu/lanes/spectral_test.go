package lanes

import (
	"bytes"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// values returns an array for n real numbers of each member.
func (t trial) values(n int) backend.Array {
	t.Solver = t.real
	return t.empty(t.count, n)
}

func (t trial) unexpected(member int, fault backend.Fault) { t.Errorf("member %d: %v", member, fault) }

// firsts returns the distinct members' results, having checked that the rest repeat them bit for bit.
func (t trial) firsts(results []backend.Array) (firsts []backend.Array) {
	t.Helper()
	for _, a := range results {
		t.members(backend.Array{Type: a.Type, Shape: []int{t.count, 1, a.Size() / t.count}, Host: a.Host})
		a.Shape, a.Host = append([]int{distinct}, a.Shape[1:]...), a.Host[:len(a.Host)/t.count*distinct]
		firsts = append(firsts, a)
	}
	return firsts
}

// eachFew calls body on the families in lots. It takes every other lot, since it is called for each kind of batch.
func (t trial) eachFew(families []ref.Family, body func(as []ref.Array, first string)) {
	for i := t.IntN(2) * distinct; i < len(families); i += 2 * distinct {
		body(several(func(k int) ref.Array { return families[(i+k)%len(families)].Matrix }), families[i].Name)
	}
}

func TestEigh(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range []int{1, 2, 3, 4, 7, 16} {
			t.eachFew(t.Families(n, n, true), func(as []ref.Array, first string) {
				upper := t.IntN(2) == 0
				a := t.batch(several(func(i int) ref.Array { return as[i].Part(triangle(upper), ref.NaN) }))
				results, alone := []backend.Array{t.values(n), t.empty(a.Shape...)}, t.values(n)
				t.Eigh(results, a, upper, t.unexpected)
				t.Eigen(ref.Stack([]int{distinct}, as...), t.firsts(results), n, "from", first)
				if t.Eigh([]backend.Array{alone}, a, upper, t.unexpected); !bytes.Equal(results[0].Host, alone.Host) {
					t.Errorf("order %d: the values depend on whether vectors are wanted", n)
				}
			})
		}
	})
}

func (t trial) checkSVD(as []ref.Array, first string) {
	t.Helper()
	a, m, n := t.batch(as), as[0].Rows(), as[0].Cols()
	k := min(m, n)
	results, alone := []backend.Array{t.values(k), t.empty(t.count, m, k), t.empty(t.count, k, n)}, t.values(k)
	t.SVD(results, a, t.unexpected)
	t.Singular(ref.Stack([]int{distinct}, as...), t.firsts(results), m, n, "from", first)
	if t.SVD([]backend.Array{alone}, a, t.unexpected); !bytes.Equal(results[0].Host, alone.Host) {
		t.Errorf("%d×%d: the values depend on whether vectors are wanted", m, n)
	}
}

func TestSVD(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, s := range [][2]int{{1, 1}, {1, 4}, {5, 1}, {2, 2}, {3, 3}, {3, 8}, {9, 4}, {7, 7}, {16, 16}} {
			t.eachFew(t.Families(s[0], s[1], false), t.checkSVD)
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
			}), "singular bands")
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
