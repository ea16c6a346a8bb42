package schur

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/ref"
)

func batchOf[T backend.Number](members ...matrix) backend.Array {
	var all []T
	for _, m := range members {
		data, _ := rounded[T](m)
		all = append(all, data...)
	}
	return backend.Array{Type: backend.TypeOf[T](), Shape: []int{len(members), members[0].n, members[0].n}, Host: scalar.Reinterpret[byte](all)}
}

func matricesOf(fs []family) (members []matrix) {
	for _, f := range fs {
		members = append(members, f.matrix)
	}
	return members
}

// A system is one member with its results.
type system struct {
	a, v, u   matrix
	w, labels []complex128
}

func solveAll(t *testing.T, c *Routines, a backend.Array) []system {
	t.Helper()
	results, err := c.Eig(a, 4, true)
	if err != nil {
		t.Fatal(err)
	}
	if alone, _ := c.Eig(a, 1, true); !bytes.Equal(alone[0].Host, results[0].Host) {
		t.Errorf("%v: the values depend on whether vectors are wanted", a.Shape)
	}
	n, systems := a.Shape[1], make([]system, a.Shape[0])
	in, w, v, u, labels := ref.FromHost(a).Data, ref.FromHost(results[0]).Data, ref.FromHost(results[1]).Data, ref.FromHost(results[2]).Data, ref.FromHost(results[3]).Data
	for i := range systems {
		member := func(data []complex128) matrix { return matrix{n, data[i*n*n:][:n*n]} }
		systems[i] = system{member(in), member(v), member(u), w[i*n:][:n], labels[i*n:][:n]}
	}
	return systems
}

// check fails unless the results keep the promises of backend.Eigensolver, and have a small residual. It returns LAPACK's ratio for that.
func (s system) check(t *testing.T, name string, typ backend.Type) (residual float64) {
	t.Helper()
	n, e, epsilon := s.a.n, s.a.exponent(), typ.Epsilon()
	a, stretched := s.a.scaled(-e), fill(s.a.n, func(i, j int) complex128 { return s.v.at(i, j) * scalar.Ldexp(s.w[j], -e) })
	if residual = a.times(s.v).distance(stretched) / (a.norm() * s.v.norm() * epsilon); !(residual < threshold) {
		t.Errorf("%s, order %d: the ratio of the residual is %.3g", name, n, residual)
	}
	columns := s.v.adjoint()
	for j, w := range s.w {
		if j > 0 && !(real(s.w[j-1]) < real(w) || real(s.w[j-1]) == real(w) && imag(s.w[j-1]) <= imag(w)) {
			t.Errorf("%s, order %d: value %d is out of order", name, n, j)
		}
		v, sum, most := columns.data[j*n:][:n], 0.0, 0.0
		for _, x := range v {
			sum, most = sum+square(x), max(most, cmplx.Abs(x))
		}
		// An element within rounding of half the greatest may or may not lead.
		sure := slices.IndexFunc(v, func(x complex128) bool { return cmplx.Abs(x) > 0.501*most })
		leads := func(x complex128) bool { return imag(x) == 0 && real(x) > 0.499*most }
		if !(math.Abs(sum-1) < threshold*epsilon) || !slices.ContainsFunc(v[:sure+1], leads) {
			t.Errorf("%s, order %d: vector %d is not normalized", name, n, j)
		}
		conjugate := false
		for k, other := range s.w {
			conjugate = conjugate || other == cmplx.Conj(w) &&
				slices.EqualFunc(v, columns.data[k*n:][:n], func(x, y complex128) bool { return x == cmplx.Conj(y) })
		}
		if !typ.IsComplex() && !conjugate {
			t.Errorf("%s, order %d: vector %d has no conjugate", name, n, j)
		}
	}
	if slices.Contains([]string{"random", "huge", "tiny", "cyclic shift", "ones", "repeated"}, name) || name == "reducible" && epsilon < 1e-10 {
		if ratio := identity(n).distance(s.u.times(s.v)) / (s.u.norm() * s.v.norm() * epsilon); !(ratio < threshold) {
			t.Errorf("%s, order %d: the ratio of the inverse is %.3g", name, n, ratio)
		}
	}
	return residual
}

func TestEig(t *testing.T) {
	eachType(t, testEig[float32], testEig[float64], testEig[complex64], testEig[complex128])
}

func testEig[T backend.Number](t *testing.T) {
	rng, worst := rand.New(rand.NewPCG(5, 6)), 0.0
	for range *rounds {
		for _, set := range kernel.Sets() {
			for _, n := range []int{1, 2, 3, 4, 5, 7, 10, 16} {
				fs := families[T](rng, n)
				for i, s := range solveAll(t, New(set), batchOf[T](matricesOf(fs)...)) {
					worst = max(worst, s.check(t, fs[i].name, backend.TypeOf[T]()))
				}
			}
		}
	}
	t.Logf("the worst ratio is %.3g", worst)
}

// TestNearOverflow has matrices whose Schur forms are out of range. So is one value of the last, but none of its vectors.
func TestNearOverflow(t *testing.T) {
	eachType(t, testNearOverflow[float32], testNearOverflow[float64], testNearOverflow[complex64], testNearOverflow[complex128])
}

func testNearOverflow[T backend.Number](t *testing.T) {
	c, typ, top := New(kernel.Sets()[0]), backend.TypeOf[T](), NewSolver[T](kernel.Portable).maxExponent
	for _, a := range []matrix{
		{2, []complex128{0.75, 0.75, -0.75, -0.625}},
		{2, []complex128{0.75, 0.75, -0.75, -0.75}},
		{3, []complex128{0.75, 0.75, 0.125, -0.75, -0.625, 0.125, 0.0625, 0.125, 0.25}},
		{3, []complex128{0.25, 0.875, -0.875, 0, 0.125, 0.5, 0, 0.5, 0.125}},
	} {
		for _, s := range solveAll(t, c, batchOf[T](slices.Repeat([]matrix{a.scaled(top), a}, 8)...)) {
			s.check(t, "near overflow", typ)
		}
	}
	s := solveAll(t, c, batchOf[T](matrix{2, []complex128{0.75, 0.75, 0.75, 0.75}}.scaled(top)))[0]
	if want := (matrix{2, []complex128{1, 1, -1, 1}}); !math.IsInf(real(s.w[1]), 1) ||
		!(s.v.distance(fill(2, func(i, j int) complex128 { return want.at(i, j) / math.Sqrt2 })) < threshold*typ.Epsilon()) {
		t.Errorf("got the values %v and the vectors %v", s.w, s.v.data)
	}
}

// TestVectorsThatBalancingSpoils has matrices whose vectors only inverse iteration can mend.
func TestVectorsThatBalancingSpoils(t *testing.T) {
	c := New(kernel.Sets()[0])
	for _, a := range [][]complex128{
		{-9.93e-07, -3.58e+13, -2.19e-74, -1.18e-35, 4.08e+57, -2.35e+09, 4.69e+57, -1.1e-07, 1.91e-51},
		{-2.69e+70, 1.75e+25, -1.12e-66, 2.76e+28, 6.79e-16, -2.24e+72, -5.34e+54, 8.91e-63, -3.63e-71},
	} {
		solveAll(t, c, batchOf[float64](matrix{3, a}))[0].check(t, "wild", backend.Float64)
	}
	ring := fill(80, func(i, j int) complex128 { return where(i+1 == j, 1) + where(i == 79 && j == 0, 0x1p-46) })
	solveAll(t, c, batchOf[float32](ring))[0].check(t, "nearly nilpotent", backend.Float32)
}

// TestLeftVectorsInAnyUnits scales the rows alone. The greatest value stays well conditioned, and its gradient is its left vector times its right one.
func TestLeftVectorsInAnyUnits(t *testing.T) {
	eachType(t, testLeftVectors[float32], testLeftVectors[float64], testLeftVectors[complex64], testLeftVectors[complex128])
}

func testLeftVectors[T backend.Number](t *testing.T) {
	rng, epsilon := rand.New(rand.NewPCG(15, 16)), backend.TypeOf[T]().Epsilon()
	for _, n := range slices.Repeat([]int{2, 3, 6, 12}, *rounds) {
		members := make([]matrix, 20)
		for k := range members {
			units := rng.Perm(n)
			members[k] = fill(n, func(i, _ int) complex128 {
				return complex(rng.NormFloat64(), rng.NormFloat64()) * complex(math.Pow(epsilon, float64(units[i]/2*4)/float64(n)), 0)
			})
		}
		for k, s := range solveAll(t, New(kernel.Sets()[0]), batchOf[T](members...)) {
			w := slices.MaxFunc(s.w, func(x, y complex128) int { return cmp.Compare(cmplx.Abs(x), cmplx.Abs(y)) })
			row := slices.Index(s.w, w)
			u := fill(n, func(i, j int) complex128 { return where(j == row, cmplx.Conj(s.u.at(j, i))) })
			stretched := fill(n, func(i, j int) complex128 { return u.at(i, j) * cmplx.Conj(w) })
			if ratio := s.a.adjoint().times(u).distance(stretched) / (s.a.adjoint().norm() * u.norm() * epsilon); !(ratio < threshold) {
				t.Errorf("order %d, member %d: the ratio of the residual is %.3g", n, k, ratio)
			}
		}
	}
}

// dgeev returns gonum's eigenvalues. For a complex A they are those of [Re A, −Im A; Im A, Re A], which are A's and their conjugates.
func dgeev(t *testing.T, a matrix, typ backend.Type) (values []complex128) {
	t.Helper()
	if n, given := a.n, a; typ.IsComplex() {
		a = fill(2*n, func(i, j int) complex128 { return given.at(i%n, j%n) * [...]complex128{1i, 1, -1i}[1+i/n-j/n] })
	}
	n := a.n
	data, _ := rounded[float64](a)
	re, im, work := make([]float64, n), make([]float64, n), make([]float64, 100*n)
	if (gonum.Implementation{}).Dgeev(lapack.LeftEVNone, lapack.RightEVNone, n, data, n, re, im, nil, 1, nil, 1, work, len(work)) != 0 {
		t.Fatal("Dgeev has not converged")
	}
	for j := range n {
		values = append(values, complex(re[j], im[j]))
	}
	return values
}

func TestValuesMatchDgeev(t *testing.T) {
	eachType(t, testDgeev[float32], testDgeev[float64], testDgeev[complex64], testDgeev[complex128])
}

func testDgeev[T backend.Number](t *testing.T) {
	rng, typ, worst := rand.New(rand.NewPCG(7, 8)), backend.TypeOf[T](), 0.0
	for _, n := range slices.Repeat([]int{2, 3, 6, 12, 30, 70}[:6-count(typ.IsComplex())], *rounds) {
		// These have values that are well conditioned once the matrix is balanced.
		fs := slices.DeleteFunc(families[T](rng, n), func(f family) bool {
			return !slices.Contains([]string{"even", "clustered", "random", "huge", "tiny", "badly scaled", "companion", "cyclic shift", "skew"}, f.name)
		})
		for i, s := range solveAll(t, New(kernel.Sets()[0]), batchOf[T](matricesOf(fs)...)) {
			var left []complex128
			most := 0.0
			for _, w := range s.w {
				if left, most = append(left, w), max(most, cmplx.Abs(w)); typ.IsComplex() {
					left = append(left, cmplx.Conj(w))
				}
			}
			for _, want := range dgeev(t, s.a, typ) {
				got := slices.MinFunc(left, func(x, y complex128) int { return cmp.Compare(cmplx.Abs(x-want), cmplx.Abs(y-want)) })
				ratio, k := cmplx.Abs(got-want)/most/(float64(n)*typ.Epsilon()), slices.Index(left, got)
				if !(ratio < threshold) {
					t.Fatalf("%s, order %d: %v is not among %v", fs[i].name, n, want, left)
				}
				left, worst = slices.Delete(left, k, k+1), max(worst, ratio)
			}
		}
	}
	t.Logf("the worst ratio is %.3g", worst)
}

func TestTies(t *testing.T) {
	eachType(t, testTies[float32], testTies[float64], testTies[complex64], testTies[complex128])
}

func testTies[T backend.Number](t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range *rounds {
		for _, n := range []int{2, 3, 4, 6, 12} {
			fs := families[T](rng, n)
			for i, s := range solveAll(t, New(kernel.Sets()[0]), batchOf[T](matricesOf(fs)...)) {
				want, known := map[string]struct{ labels, lost int }{
					"zero": {1, 0}, "identity": {1, 0}, "ones": {2, 0}, "repeated": {2, 0}, "random": {n, 0}, "badly scaled": {n, 0}, "cyclic shift": {n, 0},
					"Jordan": {1, n}, "defective": {1, n}, "nilpotent": {1, n},
				}[fs[i].name]
				labels, lost := map[complex128]bool{}, 0
				for j, label := range s.labels {
					labels[label], lost = true, lost+count(cmplx.IsNaN(s.u.at(j, 0)))
				}
				if known && (len(labels) != want.labels || lost != want.lost) {
					t.Errorf("%s, order %d: %d labels and %d rows of NaN, want %v", fs[i].name, n, len(labels), lost, want)
				}
			}
		}
	}
}

func TestAMemberDependsOnNeitherNeighboursNorThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	c, rng := New(kernel.Sets()[0]), rand.New(rand.NewPCG(11, 12))
	for _, members := range [][]matrix{
		matricesOf(families[float64](rng, 5)), matricesOf(families[float64](rng, 16)),
		{fill(200, func(_, _ int) complex128 { return complex(rng.NormFloat64(), 0) })},
	} {
		runtime.GOMAXPROCS(1)
		want := solveAll(t, c, batchOf[float64](members...))
		runtime.GOMAXPROCS(3)
		slices.Reverse(members)
		for i, s := range solveAll(t, c, batchOf[float64](members...)) {
			if len(members) == 1 {
				s.check(t, "random", backend.Float64)
			}
			if other := want[len(want)-1-i]; !slices.Equal(s.w, other.w) || !slices.Equal(s.v.data, other.v.data) {
				t.Errorf("order %d: member %d has changed", s.a.n, i)
			}
		}
	}
}

func TestAMemberThatDoesNotConverge(t *testing.T) {
	for _, set := range kernel.Sets() {
		e := newEngine[float64](set)
		e.mostSweeps = oddPeriod - 1
		var c Routines
		c.byType[backend.Float64] = e.run
		members := slices.Repeat([]matrix{fill(4, func(i, j int) complex128 { return complex(float64(1+min(i, j)), 0) })}, 20)
		members[11] = fill(4, func(i, j int) complex128 { return where(i == (j+1)%4, 1) })
		_, err := c.Eig(batchOf[float64](members...), 2, true)
		if e, ok := errors.AsType[*backend.MemberError](err); !ok || *e != (backend.MemberError{Member: 11, Fault: backend.NoConvergence}) {
			t.Errorf("%v: got the error %v", set, err)
		}
	}
}

func TestAMemberThatIsNotFinite(t *testing.T) {
	for _, set := range kernel.Sets() {
		members := slices.Repeat([]matrix{fill(3, func(i, j int) complex128 { return complex(float64(1+i*i+j), 0) })}, 20)
		members[7], members[13] = identity(3), identity(3)
		members[7].data[2], members[13].data[4] = cmplx.Inf(), cmplx.NaN()
		_, err := New(set).Eig(batchOf[float32](members...), 1, true)
		if e, ok := errors.AsType[*backend.MemberError](err); !ok || *e != (backend.MemberError{Member: 7, Fault: backend.NotFinite}) {
			t.Errorf("%v: got the error %v", set, err)
		}
		results, _ := New(set).Eig(batchOf[float32](members...), 4, false)
		for i, result := range results {
			for k, x := range ref.FromHost(result).Data {
				if member := k * len(members) / result.Size(); cmplx.IsNaN(x) != (member == 7 || member == 13) {
					t.Fatalf("%v: result %d of member %d has %v", set, i, member, x)
				}
			}
		}
	}
}
