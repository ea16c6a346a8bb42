package tests

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

func euclidean(x []complex128) complex128 { return cmplx.Sqrt(addUp(vector(x...).Apply(abs2).Data)) }

// packed is the row of an op on the elements of a triangle, up to the diagonal that lies so far below the main one.
func packed(name string, f func(*G.Node) (*G.Node, error), below int, then func(array) array) op {
	return op{
		name: name, build: unary(f), sparing: true,
		draw: func(r source, z size, _ options) []array {
			return []array{r.Normal(shape.Join(z.a, z.n*(z.n+1)/2)...)}
		},
		miss: func(in, out []array, _ options) float64 {
			v, n := in[0], 0
			last := len(v.Shape) - 1
			for n*(n+1)/2 < v.Shape[last] {
				n++
			}
			return gap(out[0], then(ref.Tabulate(shape.Join(v.Shape[:last], n+below, n+below), func(at []int) complex128 {
				if i, j := at[last]-below, at[last+1]; j <= i {
					return v.At(shape.Join(at[:last], i*(i+1)/2+j)...)
				}
				return when(at[last] == at[last+1], 1, 0)
			})))
		},
	}
}

func init() {
	table = append(table,
		op{
			name: "Einsum", sparing: true, forks: true,
			build: binary(func(a, b *G.Node) (*G.Node, error) { return bs.Einsum("...ji,...jk,...jj->...ki", a, b, a) }),
			draw: func(r source, z size, _ options) []array {
				return []array{r.Positive(shape.Join(z.a, z.n, z.n)...), r.Positive(shape.Join(z.b, z.n, z.k)...)}
			},
			miss: func(in, out []array, _ options) float64 {
				return gap(out[0], ref.Zip(in[1], options{}.stack(in[0].Diagonal(), true), mul).Transposed().Times(in[0]))
			},
		},
		op{
			name: "Kron", build: binary(bs.Kron), sparing: true,
			draw: func(r source, z size, _ options) []array {
				return []array{r.Normal(shape.Join(z.a, z.n, 2)...), r.Normal(shape.Join(z.b, 3, z.k)...)}
			},
			miss: func(in, out []array, _ options) float64 {
				aBatch, m, n := shape.Split(in[0].Shape)
				bBatch, p, q := shape.Split(in[1].Shape)
				batch, _ := shape.Broadcast(aBatch, bBatch)
				a, b := in[0].Plus(ref.Zeros(shape.Join(batch, m, n)...)), in[1].Plus(ref.Zeros(shape.Join(batch, p, q)...))
				return gap(out[0], ref.Tabulate(shape.Join(batch, m*p, n*q), func(at []int) complex128 {
					member, i, j := shape.Split(at)
					return a.At(shape.Join(member, i/p, j/q)...) * b.At(shape.Join(member, i%p, j%q)...)
				}))
			},
		},
		op{
			name: "Cross", build: binary(bs.Cross), sparing: true, forks: true,
			draw: func(r source, z size, _ options) []array {
				return []array{r.Normal(shape.Join(z.a, z.n, 3)...), r.Normal(shape.Join(z.b, 1, 3)...)}
			},
			miss: func(in, out []array, _ options) float64 {
				turn := ref.Of(dims(3, 3), 0, 0, 1, 1, 0, 0, 0, 1, 0) // A row times this is its elements 1, 2 and 0.
				a, b := in[0], in[1]
				want := ref.Zip(a, b.Times(turn), mul).Minus(ref.Zip(a.Times(turn), b, mul)).Times(turn)
				return gap(out[0], want) * cmp.Or(want.Largest(), 1) / cmp.Or(a.Largest()*b.Largest(), 1)
			},
		},
		reduction("Norm", bs.Norm, euclidean, -1, 0).thrice(),
		packed("FillTril", bs.FillTril, 0, func(l array) array { return l }),
		packed("CorrelationCholesky", bs.CorrelationCholesky, 1, func(l array) array {
			norms, _ := along(l, euclidean, -1)
			return ref.Zip(l, norms, func(x, norm complex128) complex128 { return x / norm })
		}).onReals(),
	)

	// onColumns gives a sweep the row of a formula of vectors, which it treats element by element.
	onColumns := func(arity int, f func(x, y expr) expr) *op {
		o := elementwise2("", nil, nil)
		draw := o.draw
		o.draw = func(r source, z size, chosen options) []array { return draw(r, z, chosen)[:arity] }
		o.build = func(in G.Nodes, _ options) (G.Nodes, error) {
			return one(ops.Build("Swept", func(in []expr) expr {
				n := in[0].Size()
				return f(in[0].As(n, 1, 1), in[arity-1].As(n, 1, 1)).As(n)
			}, in...))
		}
		return &o
	}
	onReals := func(o *op) *op { return new(o.onReals()) }
	axis := func(x expr, i int) expr { // puts x along one of three axes
		return ops.Concat(-1, slices.Insert(slices.Repeat([]expr{ops.BroadcastTo(constant(x, 0), x.Shape()...)}, 2), i, x)...)
	}
	hypotenuse := func(x, y number) number { return x.Mul(x).Add(y.Mul(y)).Sqrt() }
	sweeps = append(sweeps,
		sweep{name: "Einsum", want: number.Mul, row: onColumns(2, func(x, y expr) expr { return ops.Einsum("nij,njk->nik", x, y) })},
		sweep{name: "Kron", want: number.Mul, row: onColumns(2, ops.Kron)},
		sweep{name: "Cross", want: number.Mul, row: onColumns(2, func(x, y expr) expr { return ops.Index(ops.Cross(axis(x, 0), axis(y, 1)), -1, 2) })},
		sweep{name: "FillTril", want: func(x, _ number) number { return x }, row: onColumns(1, func(x, _ expr) expr { return ops.FillTril(x) })},
		sweep{
			name: "Mean", want: func(x, y number) number { return x.Add(y).Scale(0.5) },
			row: onColumns(2, func(x, y expr) expr { return ops.Mean(ops.Concat(-1, x, y), -1) }),
		},
		sweep{
			name: "Norm", want: hypotenuse, floor: inNorm(1),
			row: onReals(onColumns(2, func(x, y expr) expr { return ops.Norm(ops.Concat(-1, x, y), -1) })),
		},
		sweep{
			name: "Distances", want: hypotenuse, floor: inNorm(1),
			row: onReals(onColumns(2, func(x, y expr) expr {
				return ops.Distances(axis(x, 0), axis(y, 1))
			})),
		},
		sweep{
			name: "CorrelationCholesky", want: func(x, _ number) number { return x.Div(hypotenuse(x, exact.Constant(1))) },
			floor: func(order int, x, _, normal float64) float64 { return inNorm(0)(order, x, 1, normal) },
			row:   onReals(onColumns(1, func(x, _ expr) expr { return ops.Index(ops.Index(ops.CorrelationCholesky(x), -1, 0), -1, 1) })),
		},
	)
}

// inNorm is the floor of a function that grows as a power of r = ‖(x, y)‖. Its derivatives are
// accurate in norm, so each is measured against the size of them all.
func inNorm(power int) func(order int, x, y, _ float64) float64 {
	return func(order int, x, y, _ float64) float64 {
		if order == 0 {
			return 0
		}
		return min(math.Pow(max(math.Abs(x), math.Abs(y)), float64(power-order)), math.MaxFloat64)
	}
}
