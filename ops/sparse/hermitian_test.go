package sparse_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

func TestHermitianAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for trial := range 12 {
		n := r.IntN(6)
		l, options, read := randomLayout(r, n, n), []ops.Option{}, ops.Tril
		if trial%2 == 1 {
			options, read = append(options, ops.Upper), func(a *ops.Expr, k int) *ops.Expr { return ops.Triu(a, -k) }
		}
		agree(t, fmt.Sprint("Hermitian ", trial), func(in exprs) *ops.Expr {
			return sparse.Dense(sparse.Hermitian(sparse.New(l.Pattern, in[0]), options...))
		}, func(in exprs) *ops.Expr {
			half := ops.Add(read(l.dense(in[0]), 0), read(l.dense(in[0]), -1))
			return ops.Scale(ops.Add(half, ops.ConjTranspose(half)), 0.5)
		}, randomTensor(r, shape.Join(batches[r.IntN(4)], l.Len())...))
	}
}

func TestLowerGramAgreesWithDense(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for trial := range 20 {
		m := r.IntN(6)
		l := randomLayout(r, m, r.IntN(6))
		agree(t, fmt.Sprint("LowerGram ", trial), func(in exprs) *ops.Expr {
			return sparse.Dense(sparse.LowerGram(sparse.New(l.Pattern, in[0]), in[1]))
		}, func(in exprs) *ops.Expr {
			a := l.dense(in[0])
			return ops.Tril(ops.MatMul(ops.ConjTranspose(a), ops.MatMul(ops.DiagEmbed(in[1]), a)), 0)
		}, randomTensor(r, shape.Join(batches[r.IntN(4)], l.Len())...), randomTensor(r, shape.Join(batches[r.IntN(4)], m)...))
	}
}

func TestHermitianAndLowerGramRefuseShapes(t *testing.T) {
	p := newLayout(3, 2, []int{0, 2}, []int{0, 1}).Pattern
	for words, f := range map[string]func(a sparse.Matrix, v *ops.Expr) sparse.Matrix{
		"sparse.Hermitian: need a square matrix":                 func(a sparse.Matrix, _ *ops.Expr) sparse.Matrix { return sparse.Hermitian(a) },
		"sparse.LowerGram: need a weight for each row, (..., 3)": sparse.LowerGram,
	} {
		_, err := ops.Compile("F", func(in exprs) exprs { return exprs{sparse.Dense(f(sparse.New(p, in[0]), in[0]))} }).Call(tensorOf([]float64{1, 2}, 2))
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got error %v, want one that says %q", err, words)
		}
	}
}
