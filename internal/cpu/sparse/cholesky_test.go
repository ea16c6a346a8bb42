package sparse

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// gridLower joins each point of a grid to its neighbours, and to each of some last rows.
func gridLower(side, dims, full int) *backend.Pattern {
	points := int(math.Round(math.Pow(float64(side), float64(dims))))
	return lowerOf(points+full, func(i int) (columns []int) {
		for step := 1; step < points && i < points; step *= side {
			if i/step%side > 0 {
				columns = append(columns, i-step)
			}
		}
		for j := 0; j < i && i >= points; j++ {
			columns = append(columns, j)
		}
		return columns
	})
}

// leafyLower has two cliques that share some rows, and so a wide front that is no root. Thin leaves hang from both.
func leafyLower() *backend.Pattern {
	const own, shared, leaves = 230, 40, 800
	r := rand.New(rand.NewPCG(6, 6))
	return lowerOf(shared+2*own+leaves, func(i int) (columns []int) {
		for j := range min(i, shared+2*own) {
			if (j < shared || j%2 == i%2) && (i < shared+2*own || r.IntN(10) == 0) {
				columns = append(columns, j)
			}
		}
		return columns
	})
}

func noise[T backend.Number](r *rand.Rand, s ...int) backend.Array {
	x := make([]T, backend.Array{Shape: s}.Size())
	for i := range x {
		x[i] = scalar.New[T](r.Float64()*2-1, r.Float64()*2-1)
	}
	return backend.FromSlice(x, s)
}

// dominantValues returns those of a matrix whose diagonal outweighs the rest of each row.
func dominantValues[T backend.Number](r *rand.Rand, p *backend.Pattern) backend.Array {
	a := noise[T](r, p.Entries())
	values, sums := backend.Slice[T](a), make([]float64, p.Rows)
	for i := range p.Rows {
		for e, j := range p.Row(i) {
			size := scalar.Abs(values[int(p.Start[i])+e])
			sums[i], sums[j] = sums[i]+size, sums[j]+size
		}
	}
	for i, sum := range sums {
		values[p.Start[i+1]-1] = scalar.New[T](1+sum, 0)
	}
	return a
}

// hermitianTimes returns A·X.
func hermitianTimes[T backend.Number](p *backend.Pattern, a, x backend.Array) backend.Array {
	from, k := backend.Slice[T](x), x.Shape[1]
	to := make([]T, len(from))
	for i := range p.Rows {
		for e, j := range p.Row(i) {
			value := backend.Slice[T](a)[int(p.Start[i])+e]
			for c := range k {
				if int(j) == i {
					to[i*k+c] += scalar.New[T](scalar.Real(value), 0) * from[i*k+c]
				} else {
					to[i*k+c] += value * from[int(j)*k+c]
					to[int(j)*k+c] += scalar.Conj(value) * from[i*k+c]
				}
			}
		}
	}
	return backend.FromSlice(to, x.Shape)
}

func inner[T backend.Number](x, y backend.Array) (sum float64) {
	for i, a := range backend.Slice[T](x) {
		sum += scalar.Real(scalar.Conj(a) * backend.Slice[T](y)[i])
	}
	return sum
}

func orPanic[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func factorsOf(set kernel.Set, p *backend.Pattern, values backend.Array) backend.SparseFactors {
	return orPanic(NewFactorer(set).SparseCholesky(p, values)).Handle.(backend.SparseFactors)
}

// testLargeFronts checks each routine against solves, which it checks by their residuals. It returns all that it computed.
func testLargeFronts[T backend.Number](t *testing.T, set kernel.Set, p *backend.Pattern) (all []byte) {
	r, n := rand.New(rand.NewPCG(2, 2)), p.Rows
	a, d := dominantValues[T](r, p), noise[T](r, p.Entries())
	f, along := factorsOf(set, p, a), []backend.Array{d}
	keep := func(x backend.Array, err error) backend.Array {
		all = append(all, orPanic(x, err).Host...)
		return x
	}
	solve := func(b backend.Array) backend.Array {
		return keep(f.Substitute(b, backend.Forward|backend.Backward, nil, true))
	}
	near := func(what string, got, want, size float64) {
		if !(math.Abs(got-want) <= 30*a.Type.Epsilon()*size) {
			t.Errorf("%v on %v, order %d: %s is %v, want %v", a.Type, set, n, what, got, want)
		}
	}
	norm := func(x backend.Array) float64 { return math.Sqrt(inner[T](x, x)) }
	for _, k := range []int{1, 5} {
		b, g := noise[T](r, n, k), noise[T](r, n, k)
		x := solve(b)
		near("⟨G, A·X⟩", inner[T](g, hermitianTimes[T](p, a, x)), inner[T](g, b), norm(g)*norm(b)/4)
		moved := keep(f.Substitute(b, backend.Forward|backend.Backward, along, true))
		near("the derivative of X", inner[T](g, moved), -inner[T](g, solve(hermitianTimes[T](p, d, x))), norm(g)*norm(moved))
		for _, others := range [][]backend.Array{nil, along} {
			moved = keep(f.Substitute(b, backend.Backward, append(others, d), true))
			near("the gradient of a draw", inner[T](keep(f.BackwardGrad(b, g, others, true)), d), inner[T](g, moved), norm(g)*norm(moved))
		}
	}
	inverse, tangent := backend.Slice[T](keep(f.LogDetGrad(nil, true))), backend.Slice[T](keep(f.LogDetGrad(along, true)))
	for _, i := range []int{0, n / 3, n / 2, n - 1} {
		unit := make([]T, n)
		unit[i] = 1
		column := solve(backend.FromSlice(unit, []int{n, 1}))
		moved := solve(hermitianTimes[T](p, d, column))
		for e, j := range p.Row(i) {
			at, count := int(p.Start[i])+e, scalar.New[T](float64(min(2, 1+i-int(j))), 0)
			near("the inverse's error", scalar.Abs(inverse[at]-count*scalar.Conj(backend.Slice[T](column)[j])), 0, norm(column))
			near("its derivative's", scalar.Abs(tangent[at]+count*scalar.Conj(backend.Slice[T](moved)[j])), 0, norm(moved))
		}
	}
	keep(f.LogDet(true))
	return all
}

func TestLargeFronts(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	patterns := []*backend.Pattern{gridLower(9, 3, 0), gridLower(30, 2, 3), randomLower(r, 600, 6, 600), gridLower(60, 1, 130)}
	tests := []func(*testing.T, kernel.Set, *backend.Pattern) []byte{
		testLargeFronts[float32], testLargeFronts[float64], testLargeFronts[complex64], testLargeFronts[complex128],
	}
	for s, set := range kernel.Sets() {
		for i, test := range tests {
			if set != kernel.Portable || i%3 == 0 {
				test(t, set, patterns[(i+s)%len(patterns)])
			}
		}
	}
	testLargeFronts[complex64](t, kernel.Sets()[0], leafyLower())
}

func TestThreadsDoNotChangeTheBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, p := range []*backend.Pattern{gridLower(14, 3, 0), gridLower(50, 2, 1), crossedLower(3000, 3000, 4), leafyLower()} {
		runtime.GOMAXPROCS(1)
		want := testLargeFronts[float64](t, kernel.Sets()[0], p)
		for _, threads := range []int{2, 5} {
			if runtime.GOMAXPROCS(threads); !bytes.Equal(testLargeFronts[float64](t, kernel.Sets()[0], p), want) {
				t.Errorf("order %d: %d threads change the results", p.Rows, threads)
			}
		}
	}
}

// TestADenseRowKeepsItsDigits eliminates many equal rows that meet only the last one. Their roundings all err one way.
func TestADenseRowKeepsItsDigits(t *testing.T) {
	const n = 200_000
	star := &backend.Pattern{Rows: n + 1, Cols: n + 1}
	for i := range int32(n + 1) {
		star.Start, star.Column = append(star.Start, i), append(star.Column, i)
	}
	star.Start, star.Column = append(star.Start, 2*n+1), append(star.Column[:n], slices.Clone(star.Column)...)
	values, b := slices.Repeat([]float32{10}, 2*n+1), slices.Repeat([]float32{1}, n+1)
	copy(values[n:], b)
	values[2*n], b[n] = n/5, n/5 // The last unknown is then 1.
	f := factorsOf(kernel.Sets()[0], star, backend.FromSlice(values, []int{2*n + 1}))
	x := orPanic(f.Substitute(backend.FromSlice(b, []int{n + 1, 1}), backend.Forward|backend.Backward, nil, true))
	diagonal := backend.Slice[float32](orPanic(f.LogDetGrad(nil, true)))[2*n]
	if last := backend.Slice[float32](x)[n]; !(math.Abs(float64(last)-1) < 3e-5 && math.Abs(float64(diagonal)*n/10-1) < 3e-5) {
		t.Errorf("the last unknown is %v and its variance %v, want 1 and %v", last, diagonal, 10.0/n)
	}
}

// TestRefusesAFactorThatCannotFit eliminates the centre of a star first, which fills the whole factor.
func TestRefusesAFactorThatCannotFit(t *testing.T) {
	const n = 500_000
	star := &backend.Pattern{Rows: n, Cols: n, Start: []int32{0, 1}, Column: []int32{0}}
	natural := make([]int32, n)
	for i := int32(1); i < n; i++ {
		star.Start, star.Column, natural[i] = append(star.Start, 2*i+1), append(star.Column, 0, i), i
	}
	backend.Derived(star, treeKey{}, func() *tree { return analyse(star, graphOf(star), natural) })
	_, err := NewFactorer(kernel.Portable).SparseCholesky(star, backend.FromSlice(make([]float64, 2*n-1), []int{2*n - 1}))
	if want := "a sparse Cholesky factor of 125000250000 entries needs 2000.0 GB"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

// crossedLower is the pattern of Zᵀ·Z, for rows of Z that each have one level of each of two factors.
func crossedLower(rows, first, second int) *backend.Pattern {
	r, partners := rand.New(rand.NewPCG(4, 4)), make([][]int, first+second)
	for range rows {
		i := first + r.IntN(second)
		partners[i] = append(partners[i], r.IntN(first))
	}
	return lowerOf(first+second, func(i int) []int { return partners[i] })
}

func BenchmarkCholesky(b *testing.B) {
	for _, c := range []struct {
		name  string
		lower func() *backend.Pattern
	}{
		{"plane300", func() *backend.Pattern { return gridLower(300, 2, 0) }},
		{"plane1000", func() *backend.Pattern { return gridLower(1000, 2, 0) }},
		{"solid", func() *backend.Pattern { return gridLower(40, 3, 0) }},
		{"crossed", func() *backend.Pattern { return crossedLower(73000, 3000, 1100) }},
		{"line", func() *backend.Pattern { return gridLower(100000, 1, 0) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, r, factorer := c.lower(), rand.New(rand.NewPCG(5, 5)), NewFactorer(kernel.Sets()[0])
			values, x, t := dominantValues[float64](r, p), noise[float64](r, p.Rows, 1), treeOf(p)
			f, many := factorsOf(kernel.Sets()[0], p, values), noise[float64](r, p.Rows, 32)
			run := func(name string, compute func() (backend.Array, error)) {
				b.Run(name, func(b *testing.B) {
					host.Free(orPanic(compute()))
					for b.Loop() {
						host.Free(orPanic(compute()))
					}
				})
			}
			run("analyse", func() (backend.Array, error) { analyse(p, graphOf(p), t.order).index(); return backend.Array{}, nil })
			run("factor", func() (backend.Array, error) { return factorer.SparseCholesky(p, values) })
			run("solve", func() (backend.Array, error) { return f.Substitute(x, backend.Forward|backend.Backward, nil, true) })
			run("many", func() (backend.Array, error) { return f.Substitute(many, backend.Forward|backend.Backward, nil, true) })
			run("invert", func() (backend.Array, error) { return f.LogDetGrad(nil, true) })
			run("tangent", func() (backend.Array, error) { return f.LogDetGrad([]backend.Array{values}, true) })
		})
	}
}
