package tests

import (
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

// cyclicOffsets says how far to the right of the diagonal each of a row's values lies, around the edge.
// The second is the large one, so rows must be exchanged.
var cyclicOffsets = [...]int{0, 1, 5}

// cyclic returns the call of f on the matrices whose rows' values are the rows of the first operand.
func cyclic(name string, f func(a sparse.Matrix, b expr, options ...bs.Option) expr) builder {
	return func(in G.Nodes, o options) (G.Nodes, error) {
		return one(ops.Build(name, func(in []expr) expr {
			formula.CheckNumbers(in[1])
			batch, n, width := formula.Matrices(in[0])
			rows, cols := make([]int, n*width), make([]int, n*width)
			for e := range rows {
				rows[e], cols[e] = e/width, (e/width+cyclicOffsets[e%width%len(cyclicOffsets)])%n
			}
			return f(sparse.New(must(sparse.NewPattern(n, n, rows, cols)), in[0].As(shape.Join(batch, len(rows))...)), in[1], o...)
		}, in[:2]...))
	}
}

func drawCyclic(r source, z size, o options) []array {
	a := r.Uniform(shape.Join(z.a, z.n, len(cyclicOffsets))...).Scaled(0.2)
	return z.system(r, a.Entries(func(_, k int, x complex128) complex128 { return when(k == 1, r.Unit(), x) }).Rounded(typeOf(r.dt)), o)
}

func fromCyclic(values array) array {
	batch, n, _ := shape.Split(values.Shape)
	members := values.Members()
	return ref.Zeros(shape.Join(batch, n, n)...).Edit(func(member, i, j int, sum complex128) complex128 {
		for k, offset := range cyclicOffsets {
			sum += when((i+offset)%n == j, members[member].Row(i)[k], 0)
		}
		return sum
	})
}

func init() {
	table = append(table,
		op{
			name: "SparseSolve", sparing: true, options: []options{opOptions, {bs.Right}, sideOptions, {bs.NoCheck}},
			build: cyclic("SparseSolve", sparse.Solve), draw: drawCyclic,
			miss:  func(in, out []array, o options) float64 { return o.residual(fromCyclic(in[0]), in[1], out[0]) },
			spoil: func(matrix array, row int) { clear(matrix.Row(row)) },
		},
		op{
			name: "SparseMatMul", sparing: true, options: []options{opOptions, {bs.Right}, sideOptions},
			build: cyclic("SparseMatMul", sparse.MatMul), draw: drawCyclic,
			miss: func(in, out []array, o options) float64 {
				if o.isVector(in[0], in[1]) { // The product may have other batch axes than x, and so look like a matrix.
					o = append(options{bs.Vector}, o...)
				} else {
					o = append(options{bs.Matrix}, o...)
				}
				return o.residual(fromCyclic(in[0]), out[0], in[1])
			},
		})
}
