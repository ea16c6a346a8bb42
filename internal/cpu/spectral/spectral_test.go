package spectral

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	gonum "gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestSpectraInLanes has enough members for the lanes to take every family at their greatest order.
func TestSpectraInLanes(t *testing.T) {
	for _, typ := range ref.Types {
		r := newRig(t, New(kernel.Sets()[0]).byType[typ], typ)
		for _, n := range []int{5, laneOrders[typ]} {
			if testing.Short() {
				n = min(n, 20)
			}
			stack := func(families []ref.Family) ref.Array {
				members := make([]ref.Array, len(families))
				for i, f := range families {
					members[i] = f.Matrix
				}
				return ref.Stack([]int{len(members)}, members...)
			}
			r.checkEigh(stack(r.Families(n, n, true)), false)
			r.checkSVD(stack(r.Families(n, n, false)))
		}
	}
}

func (r rig) results(x []backend.Array, err error) []backend.Array {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return x
}

// checkEigh shows Eigh only one triangle and the real part of the diagonal.
func (r rig) checkEigh(a ref.Array, upper bool, what ...any) {
	r.Helper()
	stored := r.Host(a.Entries(func(i, j int, x complex128) complex128 {
		switch {
		case i == j:
			return complex(real(x), math.NaN())
		case j > i == upper:
			return x
		}
		return ref.NaN
	}))
	all, values := r.results(r.backend().Eigh(stored, upper, true, true)), r.results(r.backend().Eigh(stored, upper, false, true))
	r.Eigen(a, all, "Eigh", a.Shape, what)
	r.identical(values, all[:1], "Eigh without vectors", a.Shape, what)
}

func (r rig) checkSVD(a ref.Array, what ...any) {
	r.Helper()
	all, values := r.results(r.backend().SVD(r.Host(a), true, true)), r.results(r.backend().SVD(r.Host(a), false, true))
	r.Singular(a, all, "SVD", a.Shape, what)
	r.identical(values, all[:1], "SVD without vectors", a.Shape, what)
}

func (r rig) identical(got, want []backend.Array, what ...any) {
	r.Helper()
	if !slices.EqualFunc(got, want, func(a, b backend.Array) bool { return ref.FromHost(a).Identical(ref.FromHost(b)) }) {
		r.Fatalf("%v: the results differ", what)
	}
}

// someFamilies returns every family at small sizes, and a different few at each larger one and in each rig.
func (r rig) someFamilies(m, n int, hermitian bool) (some []ref.Family) {
	every := 1 + m*n*min(m, n)/12000
	if testing.Short() {
		every += 7
	}
	for i, f := range r.Families(m, n, hermitian) {
		if (i+m+len(r.Name()))%every == 0 {
			some = append(some, f)
		}
	}
	return some
}

// The orders lie around a leaf of divide and conquer, a panel, a band, and a batch of roots.
var spectralOrders = []int{1, 2, 3, 4, 9, 15, 16, 17, 18, 24, 25, 33, 34, 49, 67}

func TestEighFamilies(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, n := range spectralOrders {
			for i, f := range r.someFamilies(n, n, true) {
				r.checkEigh(f.Matrix, (i+n)%2 == 0, f.Name)
			}
		}
	})
}

func TestSVDFamilies(t *testing.T) {
	// From twice as many rows as columns, and 400 elements, tinyBlocking starts with a QR factorization.
	sizes := [][2]int{{1, 5}, {5, 1}, {2, 3}, {7, 4}, {17, 20}, {35, 18}, {36, 18}, {18, 37}, {3, 140}, {401, 1}}
	for _, n := range spectralOrders {
		sizes = append(sizes, [2]int{n, n})
	}
	eachRig(t, tinyBlocking, func(r rig) {
		for _, s := range sizes {
			for _, f := range r.someFamilies(s[0], s[1], false) {
				r.checkSVD(f.Matrix, f.Name)
			}
		}
	})
}

// TestSpectralAgainstGonum compares the values of real matrices with those of the QR iteration.
func TestSpectralAgainstGonum(t *testing.T) {
	const n = 70
	r := newRig(t, newEngine[float64](kernel.Sets()[0], kernel.Portable, dense.CacheBlocking), backend.Float64)
	compare := func(got []backend.Array, want []float64, name string) {
		w := ref.FromHost(backend.FromSlice(want, []int{1, n}))
		r.Near(ref.FromHost(got[0]).As(1, n), w, w.Largest(), name)
	}
	for _, f := range r.Families(n, n, true) {
		var oracle gonum.EigenSym
		if a := r.Host(f.Matrix); oracle.Factorize(gonum.NewSymDense(n, backend.Slice[float64](a)), true) {
			compare(r.results(r.backend().Eigh(a, false, false, true)), oracle.Values(nil), f.Name)
		} else {
			t.Errorf("gonum has no eigenvalues for %s", f.Name)
		}
	}
	for _, f := range r.Families(n+9, n, false) {
		var oracle gonum.SVD
		if a := r.Host(f.Matrix); oracle.Factorize(gonum.NewDense(n+9, n, backend.Slice[float64](a)), gonum.SVDNone) {
			compare(r.results(r.backend().SVD(a, false, true)), oracle.Values(nil), f.Name)
		} else {
			t.Errorf("gonum has no singular values for %s", f.Name)
		}
	}
}

// TestSpectralOfADiagonal asks for exact values, however far apart.
func TestSpectralOfADiagonal(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, n := range []int{3, 40} {
			want := ref.Tabulate([]int{n}, func(i []int) complex128 { return complex(3*math.Pow(8, -float64(i[0])), 0) })
			want.Data[n-1] = 0
			places := r.Perm(n)
			a := r.Host(ref.Identity(n).Entries(func(i, _ int, x complex128) complex128 { return x * want.Data[places[i]] }))
			r.identical(r.results(r.backend().SVD(a, false, true)), []backend.Array{r.Host(want)}, "SVD", n)
			slices.Reverse(want.Data)
			r.identical(r.results(r.backend().Eigh(a, false, false, true)), []backend.Array{r.Host(want)}, "Eigh", n)
		}
	})
}

func TestSpectralNamesTheFirstBadMember(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		c := r.backend()
		for name, call := range map[string]func(a ref.Array, check bool) ([]backend.Array, error){
			"Eigh": func(a ref.Array, check bool) ([]backend.Array, error) { return c.Eigh(r.Host(a), false, true, check) },
			"SVD":  func(a ref.Array, check bool) ([]backend.Array, error) { return c.SVD(r.Host(a), true, check) },
			"tall": func(a ref.Array, check bool) ([]backend.Array, error) {
				return c.SVD(r.Host(a.As(2, 2, 144, 4)), true, check)
			},
		} {
			good := r.Normal(2, 2, 24, 24)
			bad := good.Edit(func(member, i, j int, x complex128) complex128 {
				if i == 23 && j == 5 {
					return [...]complex128{x, complex(math.Inf(-1), 0), x, ref.NaN}[member]
				}
				return x
			})
			var fault *backend.MemberError
			if _, err := call(bad, true); !errors.As(err, &fault) || *fault != (backend.MemberError{Member: 1, Fault: backend.NotFinite}) {
				r.Fatalf("%s: got %v", name, err)
			}
			unchecked := r.results(call(bad, false))
			for i, x := range r.results(call(good, true)) {
				want := ref.FromHost(x).As(4, 1, x.Size()/4).Edit(func(member, _, _ int, x complex128) complex128 {
					return [...]complex128{x, ref.NaN}[member%2]
				})
				if !ref.FromHost(unchecked[i]).As(want.Shape...).Identical(want) {
					r.Errorf("%s: result %d is not NaN in just the bad members", name, i)
				}
			}
		}
	})
}

// decompositions returns the results of Eigh on h, and then those of SVD on a.
func (r rig) decompositions(h, a ref.Array) []backend.Array {
	r.Helper()
	return append(r.results(r.backend().Eigh(r.Host(h), false, true, true)), r.results(r.backend().SVD(r.Host(a), true, true))...)
}

// probe tries the results of decompositions on a few vectors, which is quick at any order.
// It allows for the root of the order, where LAPACK allows for the order itself.
func (r rig) probe(h, a ref.Array, results []backend.Array, what any) {
	r.Helper()
	try := func(name string, a, u, values, vh ref.Array) {
		_, exponent := math.Frexp(a.Largest())
		unit, root := math.Ldexp(1, -exponent), math.Sqrt(float64(a.Rows()))
		x, y := r.Normal(a.Cols(), 2), r.Normal(u.Cols(), 2)
		a, values = a.Scaled(unit), values.Scaled(unit)
		scaled := vh.Times(x).Entries(func(i, _ int, x complex128) complex128 { return x * values.Data[i] })
		r.Near(u.Times(scaled), a.Times(x), root*a.Norm()*x.Norm(), name, what, "residual")
		r.Near(u.Adjoint().Times(u.Times(y)), y, root*y.Norm(), name, what, "Uᴴ·U")
		r.Near(vh.Times(vh.Adjoint().Times(y)), y, root*y.Norm(), name, what, "Vᴴ·V")
	}
	v := ref.FromHost(results[1])
	try("Eigh", h, v, ref.FromHost(results[0]), v.Adjoint())
	try("SVD", a, ref.FromHost(results[3]), ref.FromHost(results[2]), ref.FromHost(results[4]))
}

// TestLargeFamilies has orders on both sides of the one at which blocks of reflectors widen.
func TestLargeFamilies(t *testing.T) {
	if testing.Short() {
		t.Skip("the families are slow to draw at these orders")
	}
	for i, typ := range ref.Types {
		r, n := newRig(t, New(kernel.Sets()[0]).byType[typ], typ), dense.CacheBlocking.Whole+i
		general := r.Families(n, n, false)
		for j, f := range r.Families(n, n, true) {
			r.probe(f.Matrix, general[j].Matrix, r.decompositions(f.Matrix, general[j].Matrix), fmt.Sprint(typ, " ", f.Name))
		}
	}
}

// TestSpectralThreads goes past the sizes at which passes and products are split.
func TestSpectralThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		typ  backend.Type
		m, n int
	}{{backend.Float64, 600, 590}, {backend.Complex64, 250, 260}, {backend.Float32, 700, 200}, {backend.Complex128, 120, 600}} {
		r := newRig(t, New(kernel.Sets()[0]).byType[c.typ], c.typ)
		if testing.Short() {
			c.m, c.n = min(c.m, 260), min(c.n, 260)
		}
		a, h := r.Normal(c.m, c.n), r.Normal(min(c.m, c.n), min(c.m, c.n))
		h = h.Plus(h.Adjoint()).Rounded(c.typ)
		runtime.GOMAXPROCS(1)
		want := r.decompositions(h, a)
		r.probe(h, a, want, c)
		for _, threads := range []int{2, 7} {
			runtime.GOMAXPROCS(threads)
			r.identical(r.decompositions(h, a), want, c, threads, "threads")
		}
	}
}

func TestSpectralRefusesWorkThatCannotFit(t *testing.T) {
	c, huge := New(kernel.Portable), backend.Array{Type: backend.Float32, Shape: []int{1 << 22, 1 << 22}}
	_, eighErr := c.Eigh(huge, false, false, true)
	_, svdErr := c.SVD(huge, false, true)
	for _, err := range []error{eighErr, svdErr} {
		if err == nil || !strings.Contains(err.Error(), "no room to work") {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkSpectral(b *testing.B) {
	c := New(kernel.Sets()[0])
	for _, s := range []struct {
		typ         backend.Type
		count, m, n int
	}{
		{backend.Float64, 1, 8, 8}, {backend.Float64, 64, 32, 32}, {backend.Float32, 64, 64, 64}, {backend.Float64, 1, 256, 256},
		{backend.Float64, 1, 1024, 1024}, {backend.Float32, 1, 2048, 2048}, {backend.Complex128, 1, 512, 512}, {backend.Float64, 1, 20000, 100},
	} {
		b.Run(fmt.Sprintf("%v,%dx%dx%d", s.typ, s.count, s.m, s.n), func(b *testing.B) {
			a := ref.NewSource(s.typ, 1).Normal(s.count, s.m, s.n).Host(s.typ)
			run := func(name string, call func() ([]backend.Array, error)) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						results, err := call()
						if err != nil {
							b.Fatal(err)
						}
						for _, x := range results {
							host.Free(x)
						}
					}
				})
			}
			if s.m == s.n {
				run("Eigh", func() ([]backend.Array, error) { return c.Eigh(a, false, true, true) })
				run("Eigenvalues", func() ([]backend.Array, error) { return c.Eigh(a, false, false, true) })
			}
			run("SVD", func() ([]backend.Array, error) { return c.SVD(a, true, true) })
			run("SingularValues", func() ([]backend.Array, error) { return c.SVD(a, false, true) })
		})
	}
}
