package sparse_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

type exprs = []*ops.Expr

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A layout is a pattern with the lists that it was made from.
type layout struct {
	*sparse.Pattern
	rows, cols []int
}

func newLayout(m, n int, rows, cols []int) layout {
	return layout{must(sparse.NewPattern(m, n, rows, cols)), rows, cols}
}

// randomLayout has entries in no order, some at one place, and perhaps rows without any.
func randomLayout(r *rand.Rand, m, n int) layout {
	var rows, cols []int
	for range r.IntN(1 + min(m*n, 3*(m+n))) {
		rows, cols = append(rows, r.IntN(m)), append(cols, r.IntN(n))
	}
	return newLayout(m, n, rows, cols)
}

// dense returns the matrices as a product with zeros and ones, so it shares no code with package sparse.
func (l layout) dense(values *ops.Expr) *ops.Expr {
	m, n := l.Dims()
	places := make([]float64, l.Len()*m*n)
	for k, i := range l.rows {
		places[(k*m+i)*n+l.cols[k]] = 1
	}
	ones := ops.Cast(ops.Literal(places, l.Len(), m*n), values.Type().Real())
	if values.Type().IsComplex() {
		ones = ops.Complex(ones)
	}
	return ops.MatMul(values, ones).As(append(values.Shape()[:values.Rank()-1], m, n)...)
}

func randomTensor(r *rand.Rand, s ...int) *tensor.Dense {
	data := make([]complex128, shape.Size(s))
	for i := range data {
		data[i] = complex(r.NormFloat64(), r.NormFloat64())
	}
	return value.NewTemplate(backend.Complex128, s).Dense(backend.FromSlice(data, s))
}

// withDerivatives returns f's result, the gradients of a curved cost of that, and the gradients of a curved cost of those.
func withDerivatives(f func(in exprs) *ops.Expr) func(in exprs) exprs {
	return func(in exprs) exprs {
		results := exprs{f(in)}
		for last, order := results, 0; order < 2; order++ {
			cost := ops.Constant(ops.Float64, 0)
			for _, x := range last {
				cost = ops.Add(cost, ops.Sum(ops.Abs2(ops.Shift(x, 1))))
			}
			last = vjp.Grad(cost, in...)
			results = append(results, last...)
		}
		return results
	}
}

// agree compares two formulas and two of their derivatives, on the CPU's sparse routines and on the formulas that a device runs.
func agree(t *testing.T, name string, got, want func(in exprs) *ops.Expr, args ...G.Value) {
	t.Helper()
	wanted := must(ops.Compile("Dense", withDerivatives(want)).Call(args...))
	for _, engine := range []tensor.Engine{nil, value.NewEngine(struct{ backend.Backend }{value.EnvOf(value.Host).Host}, false)} {
		results, err := ops.CompileOn(engine, name, withDerivatives(got)).Call(args...)
		if err != nil {
			t.Fatal(err)
		}
		for i, result := range results {
			x, y := backend.Slice[float64](must(value.ArrayOf(result))), backend.Slice[float64](must(value.ArrayOf(wanted[i])))
			if !slices.Equal(result.Shape(), wanted[i].Shape()) || !(floats.Distance(x, y, 2) <= 1e-12*floats.Norm(y, 2)) {
				t.Fatalf("%s, result %d: got %v %v, want %v %v", name, i, result.Shape(), x, wanted[i].Shape(), y)
			}
		}
	}
}

var batches = [][]int{nil, {1}, {3}, {2, 1}}

func TestMatMulAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 60 {
		m, n, k := r.IntN(6), r.IntN(6), r.IntN(4)
		l := randomLayout(r, m, n)
		options, op := []ops.Option{ops.Matrix}, func(a *ops.Expr) *ops.Expr { return a }
		switch trial % 3 {
		case 1:
			options, op, m, n = append(options, ops.Transpose), ops.MatrixTranspose, n, m
		case 2:
			options, op, m, n = append(options, ops.Adjoint), ops.ConjTranspose, n, m
		}
		x, want := []int{n, k}, func(in exprs) *ops.Expr { return ops.MatMul(op(l.dense(in[0])), in[1]) }
		if trial%2 == 1 {
			options, x, want = append(options, ops.Right), []int{k, m}, func(in exprs) *ops.Expr { return ops.MatMul(in[1], op(l.dense(in[0]))) }
		}
		agree(t, fmt.Sprint("MatMul ", trial), func(in exprs) *ops.Expr { return sparse.MatMul(sparse.New(l.Pattern, in[0]), in[1], options...) }, want,
			randomTensor(r, shape.Join(batches[r.IntN(4)], l.Len())...), randomTensor(r, shape.Join(batches[r.IntN(4)], x...)...))
	}
}

func TestAlgebraAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 30 {
		m, n := r.IntN(6), r.IntN(6)
		q, z := randomLayout(r, n, n), randomLayout(r, m, n)
		agree(t, fmt.Sprint("Q + Zᵀ·W·Z + Q ", trial), func(in exprs) *ops.Expr {
			q, z := sparse.New(q.Pattern, in[0]), sparse.New(z.Pattern, in[1])
			return sparse.Dense(sparse.Add(sparse.Add(q, q), sparse.Product(sparse.Transpose(z), sparse.Product(sparse.Diagonal(in[2]), z))))
		}, func(in exprs) *ops.Expr {
			q, z := q.dense(in[0]), z.dense(in[1])
			return ops.Add(ops.Add(q, q), ops.MatMul(ops.MatrixTranspose(z), ops.MatMul(ops.DiagEmbed(in[2]), z)))
		}, randomTensor(r, shape.Join(batches[r.IntN(4)], q.Len())...), randomTensor(r, shape.Join(batches[r.IntN(4)], z.Len())...), randomTensor(r, m))
	}
}

// TestLongSumsKeepTheirDigits adds a tenth to itself in a row, at one place, and over a batch.
func TestLongSumsKeepTheirDigits(t *testing.T) {
	const n = 200_000
	cols := make([]int, n)
	for j := range cols {
		cols[j] = j
	}
	row, place, single := newLayout(1, n, make([]int, n), cols), newLayout(1, 1, make([]int, n), make([]int, n)), newLayout(1, 1, cols[:1], cols[:1])
	sums := must(ops.Compile("Sums", func(in exprs) exprs {
		ones := func(s ...int) *ops.Expr { return ops.BroadcastTo(ops.Constant(ops.Float32, 1), s...) }
		a := ones(1)
		return exprs{
			sparse.MatMul(sparse.New(row.Pattern, in[0]), ones(n)),
			sparse.MatMul(sparse.New(row.Pattern, in[0]), ones(n, 2)),
			sparse.Dense(sparse.New(place.Pattern, in[0])),
			vjp.Grad(ops.Sum(sparse.MatMul(sparse.New(single.Pattern, a), in[0].As(n, 1, 1))), a)[0],
			vjp.Grad(ops.Sum(sparse.MatMul(sparse.New(single.Pattern, a), in[0].As(1, n))), a)[0],
		}
	}).Call(tensor.New(tensor.WithBacking(slices.Repeat([]float32{0.1}, n)))))
	for i, sum := range sums {
		if got := float64(sum.Float32s()[0]); math.Abs(got/(n*0.1)-1) > 2e-5 {
			t.Errorf("sum %d is %v", i, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	wantError := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got error %v, want one that says %q", err, words)
		}
	}
	for words, c := range map[string]struct {
		m, n       int
		rows, cols []int
	}{
		"got 1 rows and 0 columns":               {2, 2, []int{0}, nil},
		"entry 1 lies at (2, 0), outside":        {2, 2, []int{0, 2}, []int{0, 0}},
		"entry 0 lies at (0, -1), outside":       {2, 2, []int{0}, []int{-1}},
		"must be from 0 to 2147483646; got -1, ": {-1, 2, nil, nil},
		"got 2, 1099511627776 and 0":             {2, 1 << 40, nil, nil},
	} {
		_, err := sparse.NewPattern(c.m, c.n, c.rows, c.cols)
		wantError(err, words)
	}
	p := newLayout(2, 3, []int{0, 1}, []int{0, 2}).Pattern
	for words, f := range map[string]func(a sparse.Matrix, v *ops.Expr) *ops.Expr{
		"sparse.New: need a value for each of the pattern's entries, (..., 2); got shape (1)": func(_ sparse.Matrix, v *ops.Expr) *ops.Expr {
			return sparse.Dense(sparse.New(p, ops.Slice(v, 0, 0, 1)))
		},
		"sparse.New: the pattern is nil":            func(_ sparse.Matrix, v *ops.Expr) *ops.Expr { return sparse.Dense(sparse.New(nil, v)) },
		"sparse.Dense: the matrix is a zero Matrix": func(sparse.Matrix, *ops.Expr) *ops.Expr { return sparse.Dense(sparse.Matrix{}) },
		"sparse.MatMul: B, read as vectors, must be (..., 3); got A (2, 3) and B (2)": func(a sparse.Matrix, v *ops.Expr) *ops.Expr {
			return sparse.MatMul(a, v)
		},
		"sparse.Add: the matrices must have one size": func(a sparse.Matrix, v *ops.Expr) *ops.Expr { return sparse.Dense(sparse.Add(a, sparse.Diagonal(v))) },
		"sparse.Product: the inner lengths":           func(a sparse.Matrix, _ *ops.Expr) *ops.Expr { return sparse.Dense(sparse.Product(a, a)) },
	} {
		_, err := ops.Compile("F", func(in exprs) exprs { return exprs{f(sparse.New(p, in[0]), in[0])} }).Call(tensor.New(tensor.WithBacking([]float64{1, 2})))
		wantError(err, words)
	}
}
