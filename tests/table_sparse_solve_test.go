package tests

import (
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops/sparse"
)

// cyclicOffsets says how far to the right of the diagonal each of a row's values lies, around the edge.
// The second is the large one, so rows must be exchanged.
var cyclicOffsets = [...]int{0, 1, 5}

func init() {
	table = append(table, op{
		name: "SparseSolve", sparing: true, options: []options{opOptions, {bs.Right}, sideOptions, {bs.NoCheck}},
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			s := shapeOf(in[0])
			if len(s) < 2 {
				return one(bs.SparseSolve(nil, in[0], in[1], o...))
			}
			batch, n, width := shape.Split(s)
			rows, cols := make([]int, n*width), make([]int, n*width)
			for e := range rows {
				rows[e], cols[e] = e/width, (e/width+cyclicOffsets[e%width%len(cyclicOffsets)])%n
			}
			values, err := bs.Reshape(in[0], shape.Join(batch, len(rows))...)
			if err != nil {
				return nil, err
			}
			return one(bs.SparseSolve(must(sparse.NewPattern(n, n, rows, cols)), values, in[1], o...))
		},
		draw: func(r source, z size, o options) []array {
			a := r.Uniform(shape.Join(z.a, z.n, len(cyclicOffsets))...).Scaled(0.2)
			return z.system(r, a.Entries(func(_, k int, x complex128) complex128 { return when(k == 1, r.Unit(), x) }).Rounded(typeOf(r.dt)), o)
		},
		miss: func(in, out []array, o options) float64 {
			batch, n, _ := shape.Split(in[0].Shape)
			members := in[0].Members()
			return o.residual(ref.Zeros(shape.Join(batch, n, n)...).Edit(func(member, i, j int, sum complex128) complex128 {
				for k, offset := range cyclicOffsets {
					sum += when((i+offset)%n == j, members[member].Row(i)[k], 0)
				}
				return sum
			}), in[1], out[0])
		},
		spoil: func(matrix array, row int) { clear(matrix.Row(row)) },
	})
}
