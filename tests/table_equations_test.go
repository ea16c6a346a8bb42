package tests

import (
	"math"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

func init() {
	for _, o := range equationRows() {
		o.sparing, o.options = true, checkOption
		table = append(table, o)
	}
}

// near returns matrices whose eigenvalues lie within about ½ of a center.
func (r source) near(center float64, batch []int, n int) array {
	noise := r.Normal(shape.Join(batch, n, n)...).Scaled(0.2 / math.Sqrt(float64(max(n, 1))))
	return noise.Plus(ref.Identity(n).Scaled(center)).Rounded(typeOf(r.dt))
}

// either picks by turns the center of a stable matrix, which doubling solves, and of one that needs the Schur method.
func (z size) either(stable, unstable float64) float64 {
	return []float64{stable, unstable}[(z.n+z.k)%2]
}

func equationRows() []op {
	return []op{{
		name: "Sylvester", order: 3,
		build: func(in G.Nodes, o options) (G.Nodes, error) { return one(bs.Sylvester(in[0], in[1], in[2], o...)) },
		draw: func(r source, z size, _ options) []array {
			return []array{r.near(2, z.a, z.n), r.near(1, z.b, z.k), r.Normal(shape.Join(z.b, z.n, z.k)...)}
		},
		miss: func(in, out []array, _ options) float64 {
			x := out[0]
			return ref.Ratio(in[0].Times(x).Plus(x.Times(in[1])).Minus(in[2]), in[0], x)
		},
	}, {
		name: "Lyapunov", build: solver(bs.Lyapunov),
		draw: func(r source, z size, _ options) []array {
			return []array{r.near(z.either(-2, 2), z.a, z.n), r.Normal(shape.Join(z.b, z.n, z.n)...)}
		},
		miss: func(in, out []array, _ options) float64 {
			a, x := in[0], out[0]
			return ref.Ratio(a.Times(x).Plus(x.Times(a.Adjoint())).Plus(in[1]), a, x)
		},
	}, {
		name: "DiscreteLyapunov", build: solver(bs.DiscreteLyapunov),
		draw: func(r source, z size, _ options) []array {
			return []array{r.near(z.either(0, 2), z.a, z.n), r.Normal(shape.Join(z.b, z.n, z.n)...)}
		},
		miss: func(in, out []array, _ options) float64 {
			a, x := in[0], out[0]
			return ref.Ratio(a.Times(x).Times(a.Adjoint()).Plus(in[1]).Minus(x), in[1]) / order(a)
		},
	}, riccatiRow("Riccati", bs.Riccati, -1, func(a, g, q, x array) float64 {
		return ref.Ratio(a.Adjoint().Times(x).Plus(x.Times(a)).Minus(x.Times(g).Times(x)).Plus(q), q)
	}), riccatiRow("DiscreteRiccati", bs.DiscreteRiccati, 0, func(a, g, q, x array) float64 {
		// X − Q = Aᴴ·X·(I + G·X)⁻¹·A, and G·X is small enough for Neumann's series.
		loop, gx := a, g.Times(x)
		for range 30 {
			loop = a.Minus(gx.Times(loop))
		}
		return ref.Ratio(a.Adjoint().Times(x).Times(loop).Plus(q).Minus(x), x)
	})}
}

// riccatiRow draws costs that are not Hermitian. Its residual takes G = B·R⁻¹·Bᴴ and Q's Hermitian part.
func riccatiRow(name string, f func(a, b, q, r *G.Node, options ...bs.Option) (*G.Node, error), center float64, residual func(a, g, q, x array) float64) op {
	part := func(a array) array { return a.Plus(a.Adjoint()).Scaled(0.5) }
	return op{
		name:  name,
		build: func(in G.Nodes, o options) (G.Nodes, error) { return one(f(in[0], in[1], in[2], in[3], o...)) },
		draw: func(r source, z size, _ options) []array {
			b := r.Normal(shape.Join(z.b, z.n, z.k)...).Scaled(0.25 / math.Sqrt(float64(max(z.n+z.k, 1))))
			return []array{r.near(center, z.a, z.n), b.Rounded(typeOf(r.dt)), r.near(1.5, z.b, z.n), r.near(4, z.a, z.k)}
		},
		miss: func(in, out []array, _ options) float64 {
			b, cost, x := in[1], part(in[3]), out[0]
			solved := b.Adjoint().Scaled(0.25)
			for range 20 { // Richardson's iteration converges, since R is near 4·I.
				solved = solved.Plus(b.Adjoint().Minus(cost.Times(solved)).Scaled(0.25))
			}
			return max(exactly(x, x.Adjoint()), residual(in[0], b.Times(solved), part(in[2]), x)/order(x))
		},
	}
}
