package tests

import (
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops/sparse"
)

func init() {
	factoring := []options{{bs.Upper}, {bs.NoCheck}}
	table = append(table,
		op{
			name: "SparseCholeskySolve", sparing: true,
			options: []options{{bs.Upper}, {bs.Right}, sideOptions, {bs.NoCheck}},
			build: func(in G.Nodes, o options) (G.Nodes, error) {
				return one(bs.SparseCholeskySolve(meshPattern(shapeOf(in[0])), in[0], in[1], o...))
			},
			draw: func(r source, z size, o options) []array {
				return []array{drawMesh(r, z, o)[0], z.system(r, ref.Identity(z.n), o)[1]}
			},
			miss: func(in, out []array, o options) float64 { return o.residual(fromMesh(in[0], o), in[1], out[0]) },
		},
		op{
			name: "SparseLogDet", sparing: true, order: 3, options: factoring, draw: drawMesh,
			build: func(in G.Nodes, o options) (G.Nodes, error) {
				return one(bs.SparseLogDet(meshPattern(shapeOf(in[0])), in[0], o...))
			},
			miss: func(in, out []array, o options) float64 {
				a := fromMesh(in[0], o)
				return missLog(out[0], a.LogDet().Apply(realPart)) / order(a)
			},
		},
	)
}

// mesh lists four entries for each row: the diagonal, two in the lower triangle and one in the upper. Some share a place.
func mesh(n int) (rows, cols []int) {
	for i := range n {
		rows, cols = append(rows, i, i, i, max(i-2, 0)), append(cols, i, max(i-1, 0), i*2/3, i)
	}
	return rows, cols
}

// meshPattern returns the pattern for values of some shape, or an empty one for a shape that is to be refused.
func meshPattern(s []int) *sparse.Pattern {
	n := 0
	if len(s) > 0 && s[len(s)-1] < 1<<20 {
		n = s[len(s)-1] / 4
	}
	rows, cols := mesh(n)
	return must(sparse.NewPattern(n, n, rows, cols))
}

// drawMesh returns the values of diagonally dominant matrices, with NaN in the triangle that must not be read.
func drawMesh(r source, z size, o options) []array {
	values := r.Uniform(shape.Join(z.a, 4*z.n)...).Scaled(0.2)
	rows, cols := mesh(z.n)
	for e := range values.Data {
		if k := e % len(rows); k%4 == 0 {
			values.Data[e] += 2
		} else if rows[k] != cols[k] && rows[k] < cols[k] != o.has(bs.Upper) {
			values.Data[e] = ref.NaN
		}
	}
	return []array{values.Rounded(typeOf(r.dt))}
}

func fromMesh(values array, o options) array {
	last := len(values.Shape) - 1
	n := values.Shape[last] / 4
	a := ref.Zeros(shape.Join(values.Shape[:last], n, n)...)
	rows, cols := mesh(n)
	for e, value := range values.Data {
		k := e % len(rows)
		a.Data[(e/len(rows)*n+rows[k])*n+cols[k]] += value
	}
	return o.hermitian(a)
}

type countingFactorer struct {
	*cpu.Backend
	calls int
}

func (c *countingFactorer) SparseCholesky(lower *backend.Pattern, values backend.Array) (backend.Array, error) {
	c.calls++
	return c.Backend.SparseCholesky(lower, values)
}

func TestOneSparseFactorizationServesAll(t *testing.T) {
	for _, r := range routes {
		counter, g := &countingFactorer{Backend: cpu.New(kernel.Sets()[0])}, newGraph(f64)
		in := g.inputs(sample{row("SparseCholeskySolve"), f64, size{5, 2, nil, nil}, nil}.draw()...)
		p := meshPattern(in[0].Shape())
		x := must(bs.SparseCholeskySolve(p, in[0], in[1]))
		results := G.Nodes{must(bs.SparseCholeskySolve(p, in[0], x, bs.NoCheck)), must(bs.SparseLogDet(p, in[0]))}
		r.run(t, g, g.linearCost(results), in, target{engine: value.NewEngine(counter, false)}.option())
		if counter.calls != 1 {
			t.Errorf("%s factored %d times", r.name, counter.calls)
		}
	}
}
