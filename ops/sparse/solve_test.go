package sparse_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

// A square lists the entries of a square matrix.
type square struct {
	n          int
	rows, cols []int
	values     []float64
}

func (a *square) add(i, j int, v float64) {
	a.rows, a.cols, a.values = append(a.rows, i), append(a.cols, j), append(a.values, v)
}

func (a *square) layout() layout { return newLayout(a.n, a.n, a.rows, a.cols) }

func squareOf(n int, elements ...float64) *square {
	a := &square{n: n}
	for at, v := range elements {
		if v != 0 {
			a.add(at/n, at%n, v)
		}
	}
	return a
}

// stencil returns a matrix on a square grid, whose entry for each step from a point to itself or a neighbour is given.
func stencil(side int, entry func(step int) float64) *square {
	a := &square{n: side * side}
	for i := range a.n {
		for _, step := range []int{-side, -1, 0, 1, side} {
			if j := i + step; j >= 0 && j < a.n && (j/side == i/side || j%side == i%side) {
				a.add(i, j, entry(step))
			}
		}
	}
	return a
}

func flow(side int) *square {
	return stencil(side, func(step int) float64 {
		if step == 0 {
			return 5
		}
		return math.Copysign(0.5, float64(step)) - 1
	})
}

// generator returns the generator of a Markov chain on a grid, whose rows add up to exactly 0.
func generator(r *rand.Rand, side int) *square {
	a := stencil(side, func(int) float64 { return float64(1 + r.IntN(9)) })
	for e, i := range a.rows {
		a.add(i, i, -a.values[e])
	}
	return a
}

// saddle returns [A Bᵀ; B 0], for a flow A and a constraint on each pair of points. The zero block may have its diagonal stored.
func saddle(r *rand.Rand, side int, stored bool) *square {
	a := flow(side)
	for j := 0; j+2 < side*side; j += 2 {
		for k, size := range []float64{1, 2, 0.5} {
			v := size * (1 + r.Float64())
			a.add(a.n, j+k, v)
			a.add(j+k, a.n, v)
		}
		if a.n++; stored {
			a.add(a.n-1, a.n-1, 0)
		}
	}
	return a
}

// band returns a Toeplitz matrix, whose first given diagonal is at an offset.
func band(n, offset int, diagonals ...float64) *square {
	a := &square{n: n}
	for i := range n {
		for k, v := range diagonals {
			if j := i + offset + k; j >= 0 && j < n {
				a.add(i, j, v)
			}
		}
	}
	return a
}

func (a *square) shuffled(r *rand.Rand) *square {
	order := r.Perm(a.n)
	for e, i := range a.rows {
		a.rows[e] = order[i]
	}
	return a
}

// drawScales returns powers of two, up to a given one and its reciprocal.
func drawScales(r *rand.Rand, n, most int) []float64 {
	scales := make([]float64, n)
	for i := range scales {
		scales[i] = math.Ldexp(1, r.IntN(2*most+1)-most)
	}
	return scales
}

func (a *square) scaled(rows, cols []float64) *square {
	b := &square{a.n, a.rows, a.cols, slices.Clone(a.values)}
	for e := range b.values {
		b.values[e] *= rows[a.rows[e]] * cols[a.cols[e]]
	}
	return b
}

func tensorOf[T backend.Number](data []T, s ...int) *tensor.Dense {
	return value.NewTemplate(backend.TypeOf[T](), s).Dense(backend.FromSlice(data, s))
}

func solver(p *sparse.Pattern, options ...ops.Option) *ops.Func {
	return ops.Compile("Solve", func(in exprs) exprs { return exprs{sparse.Solve(sparse.New(p, in[0]), in[1], options...)} })
}

// turned returns the values in type T. Complex ones are turned by a phase of their row and one of their column.
func turned[T backend.Number](a *square) []T {
	values, phases := make([]T, len(a.values)), []complex128{1, 1 + 1i, 1i, 1 - 1i, -1}
	for e, v := range a.values {
		z := complex(v, 0)
		if scalar.IsComplex[T]() {
			z *= phases[a.rows[e]%5] * phases[a.cols[e]%3]
		}
		values[e] = scalar.New[T](real(z), imag(z))
	}
	return values
}

// backwardError solves A·x = b, or Aᴴ·x = b, and returns the greatest |b − A·x|ᵢ/(|A|·|x| + |b|)ᵢ in units of ε. No scaling changes that.
func backwardError[T backend.Number](r *rand.Rand, a *square, scales []float64, adjoint bool) (float64, error) {
	values, b, options := turned[T](a), make([]T, a.n), []ops.Option{ops.Vector}
	for i := range b {
		b[i] = scalar.New[T](r.NormFloat64()*scales[i], r.NormFloat64()*scales[i])
	}
	if adjoint {
		options = append(options, ops.Adjoint)
	}
	out, err := solver(a.layout().Pattern, options...).Call(tensorOf(values, len(values)), tensorOf(b, a.n))
	if err != nil {
		return 0, err
	}
	wide := func(v T) complex128 { return complex(scalar.Real(v), scalar.Imag(v)) }
	x, sums, lost, sizes := backend.Slice[T](must(value.ArrayOf(out[0]))), make([]complex128, a.n), make([]complex128, a.n), make([]float64, a.n)
	for e, v := range values {
		i, j := a.rows[e], a.cols[e]
		if adjoint {
			i, j, v = j, i, scalar.Conj(v)
		}
		term := wide(v)*wide(x[j]) - lost[i] // Kahan's summation
		sums[i], lost[i], sizes[i] = sums[i]+term, sums[i]+term-sums[i]-term, sizes[i]+cmplx.Abs(term)
	}
	worst := 0.0
	for i, v := range b {
		worst = max(worst, cmplx.Abs(wide(v)-sums[i])/(sizes[i]+scalar.Abs(v)))
	}
	return worst / backend.TypeOf[T]().Epsilon(), nil
}

func hardMatrices(r *rand.Rand) map[string]*square {
	growth, bordered, periodic := &square{n: 150}, band(3000, -1, -1, 2, -1), band(500, -1, -1.9, 1)
	for i := range growth.n { // Wilkinson's
		for j := range i {
			growth.add(i, j, -1)
		}
		if growth.add(i, i, 1); i < growth.n-1 {
			growth.add(i, growth.n-1, 1)
		}
	}
	for i := range bordered.n {
		bordered.add(i, i, 0.001)
		bordered.add(i, bordered.n, 1)
		bordered.add(bordered.n, i, 1)
	}
	bordered.n++
	star := &square{n: 3000}
	for i := 1; i < star.n; i++ { // One point has no diagonal, so its pivot waits for the centre.
		star.add(i, i, float64(min(i-1, 1))*(1+r.Float64()))
		star.add(i, 0, 1)
		star.add(0, i, 1)
	}
	periodic.add(0, periodic.n-1, 1)
	return map[string]*square{
		"flow":          flow(30),
		"shuffled flow": flow(30).shuffled(r),
		"saddle":        saddle(r, 24, false),
		"stored zeros":  saddle(r, 24, true),
		"random":        stencil(12, func(int) float64 { return r.NormFloat64() }),
		"tiny diagonal": stencil(16, func(step int) float64 {
			if step == 0 {
				return 1e-12
			}
			return math.Copysign(1+r.Float64(), float64(step)) * math.Sqrt(math.Abs(float64(step)))
		}),
		"growth":   growth,
		"bordered": bordered,
		"star":     star,
		"periodic": periodic,
		"chain":    band(3000, 0, 1, 3, 3.75, 2.5, 0.9375, 0.1875, 0.015625), // (1 + z/2)⁶, whose matching has scales beyond any range
	}
}

func TestSolveIsBackwardStable(t *testing.T) {
	t.Run("float32", func(t *testing.T) { testStability[float32](t, 20) })
	t.Run("float64", func(t *testing.T) { testStability[float64](t, 300) })
	t.Run("complex64", func(t *testing.T) { testStability[complex64](t, 20) })
	t.Run("complex128", func(t *testing.T) { testStability[complex128](t, 300) })
}

func testStability[T backend.Number](t *testing.T, widest int) {
	t.Helper()
	for name, a := range hardMatrices(rand.New(rand.NewPCG(5, 6))) {
		r := rand.New(rand.NewPCG(5, 8))
		for _, most := range []int{0, widest} {
			rows, cols := drawScales(r, a.n, most), drawScales(r, a.n, most)
			for adjoint, scales := range map[bool][]float64{false: rows, true: cols} {
				if miss, err := backwardError[T](rand.New(rand.NewPCG(9, 10)), a.scaled(rows, cols), scales, adjoint); err != nil || !(miss < 15) {
					t.Errorf("%s, scaled by up to 2^%d, adjoint %v: backward error %.3gε, error %v", name, most, adjoint, miss, err)
				}
			}
		}
	}
}

// regularLayout returns a pattern of some kind, and the offsets that make random values in it well conditioned.
func regularLayout(r *rand.Rand, n, kind int) (layout, []float64) {
	a, order := &square{n: n}, r.Perm(n)
	for i := range n {
		if kind%2 == 0 {
			order[i] = i
		}
		switch a.add(i, order[i], 12); kind / 2 {
		case 1: // an arrow
			a.add(i, 0, 0)
			a.add(0, i, 0)
		case 2: // disconnected, with repeated entries
			a.add(i, i/3*3, 0)
			a.add(i, i/3*3, 0)
		case 3:
			a.add(r.IntN(n), r.IntN(n), 0)
			a.add(i, r.IntN(n), 0)
		}
	}
	return a.layout(), a.values
}

func TestSolveAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for trial := range 48 {
		n, k := r.IntN(12), r.IntN(4)
		l, offsets := regularLayout(r, n, trial%8)
		options, b := [][]ops.Option{{ops.Matrix}, {ops.Matrix, ops.Transpose}, {ops.Matrix, ops.Adjoint}}[trial%3], []int{n, k}
		if trial >= 24 {
			options, b = append(options, ops.Right), []int{k, n}
		}
		values := func(v *ops.Expr) *ops.Expr { return ops.Add(v, ops.Complex(ops.Literal(offsets, len(offsets)))) }
		agree(t, fmt.Sprint("Solve ", trial),
			func(in exprs) *ops.Expr { return sparse.Solve(sparse.New(l.Pattern, values(in[0])), in[1], options...) },
			func(in exprs) *ops.Expr { return solve.Solve(l.dense(values(in[0])), in[1], options...) },
			randomTensor(r, shape.Join(batches[r.IntN(4)], l.Len())...), randomTensor(r, shape.Join(batches[r.IntN(4)], b...)...))
	}
}

func TestSolveRefusesSingularMatrices(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 14))
	repeated, hidden := flow(20), flow(20)
	for e, i := range repeated.rows { // Row 7 becomes three times row 300.
		switch i {
		case 7:
			repeated.values[e] = 0
		case 300:
			repeated.add(7, repeated.cols[e], 3*repeated.values[e])
		}
	}
	for at := range 9 {
		hidden.add(400+at/3, 400+at%3, float64(1+at))
	}
	hidden.n += 3
	for name, c := range map[string]struct {
		a    *square
		rows []int // that may be named, or nil for any
	}{
		"no entries":    {&square{n: 2}, nil},
		"an empty row":  {squareOf(3, 1, 2, 3, 0, 0, 0, 4, 5, 7), []int{1}},
		"in structure":  {squareOf(4, 1, 2, 3, 4, 5, 0, 0, 0, 6, 7, 8, 1, 9, 0, 0, 0), []int{1, 3}},
		"a stored zero": {&square{3, []int{0, 1, 2}, []int{1, 2, 0}, []float64{1, 0, 1}}, []int{1}},
		"not finite":    {squareOf(3, 1, 0, 0, 0, 1, 0, math.NaN(), 0, 1), []int{2}},
		"rounding":      {squareOf(3, 1, 2, 3, 4, 5, 6, 7, 8, 9), nil},
		"a small block": {hidden, []int{400, 401, 402}},
		"repeated":      {repeated, []int{7, 300}},
		"a generator":   {generator(r, 25), nil},
	} {
		for _, most := range []int{0, 20} {
			scales := drawScales(r, c.a.n, most)
			a := c.a.scaled(scales, drawScales(r, c.a.n, most))
			for _, run := range []func(*rand.Rand, *square, []float64, bool) (float64, error){backwardError[float32], backwardError[float64], backwardError[complex128]} {
				_, err := run(r, a, scales, false)
				if e, ok := errors.AsType[*ops.SingularError](err); !ok || e.Op != "SparseSolve" || c.rows != nil && !slices.Contains(c.rows, e.Pivot) {
					t.Errorf("%s, scaled by up to 2^%d: got %v, want a row among %v", name, most, err, c.rows)
				}
			}
		}
	}
}

func TestSolveKeepsMembersApart(t *testing.T) {
	p := squareOf(2, 1, 1, 1, 1).layout().Pattern
	values, b := tensorOf([]float64{0, 2, 4, 0, 1, 1, 0, 0, 2, 0, 0, 4}, 3, 1, 4), tensorOf([]float64{4, 4}, 2)
	_, err := solver(p).Call(values, b)
	if e, ok := errors.AsType[*ops.SingularError](err); !ok || !slices.Equal(e.Batch, []int{1, 0}) || e.Pivot != 1 {
		t.Errorf("got %v, want row 1 of member [1 0]", err)
	}
	if got := fmt.Sprint(must(solver(p, ops.NoCheck).Call(values, b))[0].Float64s()); got != "[1 2 NaN NaN 2 1]" {
		t.Errorf("under NoCheck, got %v", got)
	}
}

func TestSolveTakesHilbertsMatrix(t *testing.T) {
	a := &square{n: 10}
	for at := range 100 {
		a.add(at/10, at%10, 1/float64(1+at/10+at%10))
	}
	r := rand.New(rand.NewPCG(15, 16))
	if miss, err := backwardError[float64](r, a, drawScales(r, a.n, 0), false); err != nil || !(miss < 15) {
		t.Errorf("backward error %.3gε, error %v", miss, err)
	}
}

// TestSolveDependsOnItsOperandsAlone varies the threads, and what a shared pattern has met before.
func TestSolveDependsOnItsOperandsAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(17, 18))
	a := saddle(r, 70, true)
	other, b := a.scaled(drawScales(r, a.n, 9), drawScales(r, a.n, 9)), tensorOf(drawScales(r, 20*a.n, 3), a.n, 20)
	run := func(p *sparse.Pattern, a *square) []float64 {
		return must(solver(p).Call(tensorOf(a.values, len(a.values)), b))[0].Float64s()
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want, shared := run(a.layout().Pattern, a), a.layout().Pattern
	runtime.GOMAXPROCS(5)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if run(shared, other); !slices.Equal(run(shared, a), want) {
				t.Error("the solutions differ")
			}
		})
	}
	group.Wait()
}

func BenchmarkSolve(b *testing.B) {
	r := rand.New(rand.NewPCG(19, 20))
	for _, c := range []struct {
		name string
		a    *square
	}{
		{"flow", flow(300)}, {"saddle", saddle(r, 300, false)}, {"zeros", saddle(r, 300, true)}, {"shuffled", flow(300).shuffled(r)},
		{"random", stencil(300, func(int) float64 { return r.NormFloat64() })},
	} {
		p, values, rhs := c.a.layout().Pattern, tensorOf(c.a.values, len(c.a.values)), tensorOf(drawScales(r, c.a.n, 2), c.a.n)
		step := ops.Compile("Step", func(in exprs) exprs { return vjp.Grad(ops.Sum(sparse.Solve(sparse.New(p, in[0]), in[1])), in...) })
		for i, f := range []*ops.Func{solver(p), step} {
			b.Run(c.name+[]string{"/fwd", "/step"}[i], func(b *testing.B) {
				must(f.Call(values, rhs))
				for b.Loop() {
					must(f.Call(values, rhs))
				}
			})
		}
	}
}

// TestSolveKeepsWhatItsScalingHides has a solution that falls slowly along a chain, whose scales rise by three bits a row.
func TestSolveKeepsWhatItsScalingHides(t *testing.T) {
	diagonals := []float64{1} // of (1 + 0.9z)⁸
	for k := range 8 {
		diagonals = append(diagonals, diagonals[k]*0.9*float64(8-k)/float64(k+1))
	}
	a, last := band(600, 0, diagonals...), make([]float64, 600)
	last[599] = 1
	if miss, err := backwardError[float64](rand.New(rand.NewPCG(21, 22)), a, last, false); err != nil || !(miss < 15) {
		t.Errorf("backward error %.3gε, error %v", miss, err)
	}
}

type luCounter struct {
	*cpu.Backend
	count int
}

func (c *luCounter) SparseLU(p *backend.Pattern, values backend.Array) (backend.Array, error) {
	c.count++
	return c.Backend.SparseLU(p, values)
}

func TestSolvesShareOneFactorization(t *testing.T) {
	r, counter := rand.New(rand.NewPCG(23, 24)), &luCounter{Backend: cpu.New(kernel.Sets()[0])}
	l, _ := regularLayout(r, 9, 7)
	must(ops.CompileOn(value.NewEngine(counter, false), "Twice", withDerivatives(func(in exprs) *ops.Expr {
		return sparse.Solve(sparse.New(l.Pattern, in[0]), sparse.Solve(sparse.New(l.Pattern, in[0]), in[1], ops.Adjoint, ops.NoCheck))
	})).Call(randomTensor(r, l.Len()), randomTensor(r, 9)))
	if counter.count != 1 {
		t.Errorf("got %d factorizations", counter.count)
	}
}

func TestSolveRefusesFactorsBeyondMemory(t *testing.T) {
	diagonal := &backend.Pattern{Rows: 2, Cols: 2, Start: []int32{0, 1, 2}, Column: []int32{0, 1}}
	_, err := cpu.New(kernel.Sets()[0]).SparseLU(diagonal, backend.Array{Type: backend.Float64, Shape: []int{1e13, 2}})
	if err == nil || !strings.Contains(err.Error(), "with 2 entries in each factor, needs") {
		t.Errorf("got %v", err)
	}
}

// TestSolveRefusesDependentRows makes one row a sum of multiples of others, in integers, which elimination then rounds.
func TestSolveRefusesDependentRows(t *testing.T) {
	r := rand.New(rand.NewPCG(25, 26))
	for trial := range 300 {
		n := 2 + r.IntN(40)
		a, order := &square{n: n}, r.Perm(n)
		for i := 1; i < n; i++ {
			for _, j := range []int{order[i], r.IntN(n), r.IntN(n), r.IntN(n)} {
				v := float64(r.IntN(19) - 9)
				a.add(i, j, v)
				a.add(0, j, v*float64(i%5-2))
			}
		}
		if _, err := backwardError[float64](r, a, drawScales(r, n, 0), false); !errors.As(err, new(*ops.SingularError)) {
			t.Errorf("trial %d: got %v", trial, err)
		}
	}
}
