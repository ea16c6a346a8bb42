package sparse_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// squareLayout begins with the diagonal. By its kind, it has no more, or separate blocks, or an arrow's head, or entries anywhere.
func squareLayout(r *rand.Rand, n, kind int) layout {
	var rows, cols []int
	for i := range n {
		rows, cols = append(rows, i), append(cols, i)
	}
	for i := range n {
		switch kind % 4 {
		case 1:
			rows, cols = append(rows, i, r.IntN(i/3+1)*3+i%3), append(cols, r.IntN(i/3+1)*3+i%3, i)
		case 2:
			rows, cols = append(rows, i, n/2), append(cols, n/2, i)
		case 3:
			rows, cols = append(rows, i, r.IntN(n), i), append(cols, r.IntN(n), i, r.IntN(n))
		}
	}
	return newLayout(n, n, rows, cols)
}

// dominant makes the values of a squareLayout positive definite.
func (l layout) dominant(values *ops.Expr) *ops.Expr {
	n, _ := l.Dims()
	shift := make([]complex128, l.Len())
	for k, i := range l.rows[n:] {
		shift[i]++
		shift[l.cols[n+k]]++
	}
	for i := range n {
		shift[i] = 0.3*shift[i] + 1
	}
	return ops.Add(ops.Scale(values, 0.1), ops.Literal(shift))
}

// denseFactor returns the lower Cholesky factor of what sparse.Cholesky reads.
func (l layout) denseFactor(values *ops.Expr, upper bool) *ops.Expr {
	a := l.dense(l.dominant(values))
	if upper {
		a = ops.ConjTranspose(a)
	}
	half := ops.Add(ops.Tril(a, 0), ops.Tril(a, -1))
	return cholesky.Factor(ops.Scale(ops.Add(half, ops.ConjTranspose(half)), 0.5))
}

func TestCholeskyAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for trial, n := range []int{0, 1, 2, 3, 5, 8, 9, 13, 4, 30, 40, 60} {
		l, upper, k := squareLayout(r, n, trial), trial%3 == 1, 1+r.IntN(3)
		factor := func(values *ops.Expr) sparse.Factorization {
			return sparse.Cholesky(sparse.New(l.Pattern, l.dominant(values)), map[bool][]ops.Option{true: {ops.Upper}}[upper]...)
		}
		values, b := randomTensor(r, shape.Join(batches[r.IntN(4)], l.Len())...), randomTensor(r, shape.Join(batches[r.IntN(4)], n, k)...)
		agree(t, fmt.Sprint("LogDet ", trial), func(in exprs) *ops.Expr { return factor(in[0]).LogDet() },
			func(in exprs) *ops.Expr { return cholesky.LogDet(l.denseFactor(in[0], upper)) }, values)
		agree(t, fmt.Sprint("InverseDiagonal ", trial), func(in exprs) *ops.Expr { return factor(in[0]).InverseDiagonal() },
			func(in exprs) *ops.Expr { return ops.Real(ops.Diagonal(cholesky.Inv(l.denseFactor(in[0], upper)))) }, values)
		op := [][]ops.Option{{ops.Matrix}, {ops.Matrix, ops.Adjoint}, {ops.Matrix, ops.Transpose}}[trial/2%3]
		agree(t, fmt.Sprint("Solve ", trial), func(in exprs) *ops.Expr { return factor(in[0]).Solve(in[1], op...) }, func(in exprs) *ops.Expr {
			dense := l.denseFactor(in[0], upper)
			if slices.Contains(op, ops.Transpose) {
				dense = ops.Conj(dense)
			}
			return cholesky.Solve(dense, in[1], ops.Matrix)
		}, values, b)
		agree(t, fmt.Sprint("Sample ", trial), func(in exprs) *ops.Expr { // W·(Wᴴ·B), where W is the draw for the identity
			f := factor(in[0])
			return f.Sample(ops.MatMul(ops.ConjTranspose(f.Sample(ops.Identity(ops.Complex128, n), ops.Matrix)), in[1]), ops.Matrix)
		}, func(in exprs) *ops.Expr { return cholesky.Solve(l.denseFactor(in[0], upper), in[1], ops.Matrix) }, values, b)
	}
}

// TestSampleIsADenseFactors compares three derivatives of a draw itself. A full pattern is eliminated in some order, which the zeros of W show.
func TestSampleIsADenseFactors(t *testing.T) {
	const n = 9
	r := rand.New(rand.NewPCG(7, 8))
	l := squareLayout(r, n, 3)
	values := randomTensor(r, 2, l.Len())
	draw := func(values, noise *ops.Expr) *ops.Expr {
		return sparse.Cholesky(sparse.New(l.Pattern, l.dominant(values))).Sample(noise, ops.Matrix)
	}
	w := must(ops.Compile("W", func(in exprs) exprs { return exprs{draw(in[0], ops.Identity(ops.Complex128, n))} }).Call(values))[0].Complex128s()
	order, filled := make([]int, n), make([]int, n) // A pivot's column has more entries than its descendants' have.
	for e, x := range w[:n*n] {
		if order[e%n] = e % n; x != 0 {
			filled[e%n]++
		}
	}
	slices.SortFunc(order, func(i, j int) int { return filled[i] - filled[j] })
	gradientOf := func(f func(in exprs) *ops.Expr) func(in exprs) *ops.Expr {
		return func(in exprs) *ops.Expr { return vjp.Grad(ops.Sum(ops.Abs2(ops.Shift(f(in), 1))), in[0])[0] }
	}
	agree(t, "Sample", gradientOf(func(in exprs) *ops.Expr { return draw(in[0], in[1]) }), gradientOf(func(in exprs) *ops.Expr {
		p := ops.Take(ops.Identity(ops.Complex128, n), 0, ops.Literal(order))
		half := ops.MatMul(p, l.denseFactor(in[0], false))
		permuted := cholesky.Factor(ops.MatMul(half, ops.ConjTranspose(half)))
		return ops.MatMul(ops.MatrixTranspose(p), trsm.Solve(permuted, ops.MatMul(p, in[1]), ops.Adjoint, ops.Matrix))
	}), values, randomTensor(r, n, 2))
}

// grid returns the lower triangle of a square grid's matrix, with 5 on the diagonal and −1 to each neighbour.
func grid(side int) (*sparse.Pattern, []float64) {
	var rows, cols []int
	var values []float64
	for i := range side * side {
		rows, cols, values = append(rows, i), append(cols, i), append(values, 5)
		if i%side > 0 {
			rows, cols, values = append(rows, i), append(cols, i-1), append(values, -1)
		}
		if i >= side {
			rows, cols, values = append(rows, i), append(cols, i-side), append(values, -1)
		}
	}
	return must(sparse.NewPattern(side*side, side*side, rows, cols)), values
}

// TestGridHasItsKnownSpectrum has several goroutines meet at a new pattern.
func TestGridHasItsKnownSpectrum(t *testing.T) {
	const side = 120
	var want [3]float64
	for i := range side * side {
		eigenvalue := 5 - 2*math.Cos(math.Pi*float64(1+i/side)/(side+1)) - 2*math.Cos(math.Pi*float64(1+i%side)/(side+1))
		want[0], want[1], want[2] = want[0]+math.Log(eigenvalue), want[1]+1/eigenvalue, want[2]-1/eigenvalue/eigenvalue
	}
	p, values := grid(side)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			got := must(ops.Compile("Grid", func(in exprs) exprs {
				shift := ops.BroadcastTo(in[1], side*side)
				f := sparse.Cholesky(sparse.Add(sparse.New(p, in[0]), sparse.Diagonal(shift)))
				trace := ops.Sum(f.InverseDiagonal())
				return exprs{f.LogDet(), trace, vjp.Grad(trace, in[1])[0]}
			}).Call(tensor.New(tensor.WithBacking(values)), tensor.New(tensor.WithBacking([]float64{0}))))
			for i, x := range got {
				if x := backend.Slice[float64](must(value.ArrayOf(x)))[0]; !(math.Abs(x/want[i]-1) < 1e-12) {
					t.Errorf("result %d is %v, want %v", i, x, want[i])
				}
			}
		})
	}
	group.Wait()
}

func TestCholeskyNamesTheUsersRow(t *testing.T) {
	const side, row = 20, 137
	p, values := grid(side)
	diagonal := 3*row - row/side - 1 - side // the row's first entry
	for call, use := range map[string]func(f sparse.Factorization) *ops.Expr{
		"SparseLogDet":          sparse.Factorization.LogDet,
		"SparseInverseDiagonal": sparse.Factorization.InverseDiagonal,
		"SparseCholeskySolve":   func(f sparse.Factorization) *ops.Expr { return f.Solve(ops.Literal(values[:side*side])) },
		"SparseSample":          func(f sparse.Factorization) *ops.Expr { return f.Sample(ops.Literal(values[:side*side])) },
	} {
		for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
			batch := slices.Repeat(values, 3)
			batch[len(values)+diagonal] = bad
			run := func(options ...ops.Option) ([]*tensor.Dense, error) {
				return ops.Compile("F", func(in exprs) exprs { return exprs{use(sparse.Cholesky(sparse.New(p, in[0]), options...))} }).
					Call(tensor.New(tensor.WithShape(3, len(values)), tensor.WithBacking(batch)))
			}
			_, err := run()
			if e, ok := errors.AsType[*ops.NotPositiveDefiniteError](err); !ok || e.Op != call || e.Pivot != row || !slices.Equal(e.Batch, []int{1}) {
				t.Errorf("%s with %v in row %d of member 1: got %v", call, bad, row, err)
			}
			all := must(run(ops.NoCheck))[0].Float64s()
			for i, x := range all {
				if math.IsNaN(x) != (i/(len(all)/3) == 1) {
					t.Fatalf("%s under NoCheck: element %d is %v", call, i, x)
				}
			}
		}
	}
}

func TestCholeskyRefusals(t *testing.T) {
	wide, gap := newLayout(2, 3, []int{0, 1}, []int{0, 2}), newLayout(3, 3, []int{0, 2}, []int{0, 2})
	for words, f := range map[string]func(v *ops.Expr) *ops.Expr{
		"sparse.Cholesky: need a square matrix": func(v *ops.Expr) *ops.Expr { return sparse.Cholesky(sparse.New(wide.Pattern, v)).LogDet() },
		"not positive definite at pivot 1":      func(v *ops.Expr) *ops.Expr { return sparse.Cholesky(sparse.New(gap.Pattern, v)).LogDet() },
		"is a zero Factorization":               func(v *ops.Expr) *ops.Expr { return sparse.Factorization{}.Solve(v) },
		"Sample: B, read as vectors, must be (..., 3)": func(v *ops.Expr) *ops.Expr {
			return sparse.Cholesky(sparse.New(gap.Pattern, v)).Sample(v)
		},
	} {
		_, err := ops.Compile("F", func(in exprs) exprs { return exprs{f(in[0])} }).Call(tensor.New(tensor.WithBacking([]float64{1, 2})))
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got error %v, want one that says %q", err, words)
		}
	}
}
