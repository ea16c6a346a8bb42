package tests

import (
	"math"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

var hermitianOptions, checkOption = []options{{bs.Upper}, {bs.NoCheck}}, []options{{bs.NoCheck}}

func init() {
	for _, o := range spectralRows() {
		o.sparing = true
		table = append(table, o)
	}
}

func spectralRows() []op {
	return []op{{
		name: "Eigh", symmetric: true, options: hermitianOptions, draw: drawSeparatedHermitian,
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			w, v, err := bs.Eigh(in[0], o...)
			return G.Nodes{w, v}, err
		},
		miss: func(in, out []array, o options) float64 {
			return missFactors(o.hermitian(in[0]), out[1], out[0], out[1].Adjoint())
		},
	}, {
		name: "Eigvalsh", build: factorer(bs.Eigvalsh), symmetric: true, options: hermitianOptions, draw: drawSeparatedHermitian,
		miss: func(in, out []array, o options) float64 { return missPowers(o.hermitian(in[0]), out[0]) },
	}, hermitianFunction("HermitianSqrt", bs.HermitianSqrt, func(a, s array) float64 {
		return ref.Ratio(s.Times(s).Minus(a), a)
	}), hermitianFunction("HermitianInvSqrt", bs.HermitianInvSqrt, func(a, r array) float64 {
		return missInverse(a, r.Times(r)) * order(a)
	}), hermitianFunction("HermitianLog", bs.HermitianLog, func(a, log array) float64 {
		return ref.Ratio(exponential(log).Minus(a), a)
	}), {
		name: "SVD", options: checkOption, draw: drawSeparated,
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			u, s, vh, err := bs.SVD(in[0], o...)
			return G.Nodes{u, s, vh}, err
		},
		miss: func(in, out []array, _ options) float64 { return missFactors(in[0], out[0], out[1], out[2]) },
	}, {
		name: "SVDVals", build: factorer(bs.SVDVals), options: checkOption, draw: drawSeparated,
		miss: func(in, out []array, _ options) float64 {
			return missPowers(tall(in[0]).Adjoint().Times(tall(in[0])), out[0].Apply(abs2))
		},
	}, {
		name: "Polar", options: checkOption, order: 3, draw: drawAnyShape,
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			w, p, err := bs.Polar(in[0], o...)
			return G.Nodes{w, p}, err
		},
		miss: func(in, out []array, _ options) float64 {
			a, w, p := in[0], out[0], out[1]
			return max(exactly(p, p.Adjoint()), max(ref.Ratio(w.Times(p).Minus(a), a), missOrthonormal(tall(w)))/order(a))
		},
	}, {
		name: "NearestRotation", build: factorer(bs.NearestRotation), options: checkOption, order: 3, realOnly: true,
		draw: func(r source, z size, _ options) []array { // Whatever its determinant, one rotation is much the nearest.
			return []array{r.General(z.a, z.n, z.n).Entries(func(i, _ int, x complex128) complex128 { return when(i == 0, x/8, x) }).Rounded(typeOf(r.dt))}
		},
		miss: func(in, out []array, _ options) float64 {
			a, rotation := in[0], out[0]
			p := rotation.Adjoint().Times(a)
			return max(ref.Ratio(p.Minus(p.Adjoint()), a), missOrthonormal(rotation), rotation.LogDet().Apply(sinHalf).Largest()) / order(a)
		},
	}, {
		name: "Pinv", options: checkOption, order: 3, draw: drawAnyShape,
		build: func(in G.Nodes, o options) (G.Nodes, error) { return one(bs.Pinv(in[0], 0, o...)) },
		miss: func(in, out []array, _ options) float64 { // Penrose's conditions, at full rank
			a, inverse := in[0], out[0]
			if a.Rows() < a.Cols() {
				a, inverse = a.Adjoint(), inverse.Adjoint()
			}
			projector := a.Times(inverse)
			return max(ref.Ratio(inverse.Times(a).Minus(ref.Identity(a.Cols())), a, inverse), ref.Ratio(projector.Minus(projector.Adjoint()), a, inverse)) / order(a)
		},
	}, {
		name: "Lstsq/MinNorm", options: []options{sideOptions, {bs.NoCheck}},
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			return one(bs.Lstsq(in[0], in[1], append(options{bs.MinNorm}, o...)...))
		},
		draw: func(r source, z size, o options) []array { return z.system(r, drawAnyShape(r, z, o)[0], o) },
		miss: func(in, out []array, o options) float64 {
			if in[0].Rows() < in[0].Cols() {
				return row("Lstsq/wide").miss(in, out, o)
			}
			return row("Lstsq").miss(in, out, o)
		},
	}, {
		name: "QR/wide", build: pair(bs.QR),
		draw: func(r source, z size, _ options) []array {
			a, more := r.General(z.a, z.n, z.n), r.Normal(shape.Join(z.a, z.n, z.k)...)
			return []array{ref.Tabulate(shape.Join(z.a, z.n, z.n+z.k), func(at []int) complex128 {
				if last := len(at) - 1; at[last] >= z.n {
					return more.At(append(at[:last:last], at[last]-z.n)...)
				}
				return a.At(at...)
			})}
		},
		miss: func(in, out []array, _ options) float64 {
			a, q, r := in[0], out[0], out[1]
			return max(exactly(r, options{bs.Upper}.triangle(r)), max(ref.Ratio(q.Times(r).Minus(a), a), missOrthonormal(q))/order(a))
		},
	}, {
		name: "Expm", build: factorer(bs.Expm), options: checkOption, order: 3, draw: drawSquare,
		miss: func(in, out []array, _ options) float64 { return gap(out[0], exponential(in[0])) / order(in[0]) },
	}}
}

// hermitianFunction is the row of a function of positive definite matrices, given the residual of its definition.
func hermitianFunction(name string, f func(*G.Node, ...bs.Option) (*G.Node, error), residual func(a, out array) float64) op {
	return op{
		name: name, build: factorer(f), order: 3, symmetric: true, options: hermitianOptions,
		draw: func(r source, z size, o options) []array { return []array{r.positiveDefinite(z.a, z.n, o)} },
		miss: func(in, out []array, o options) float64 {
			return max(exactly(out[0], out[0].Adjoint()), residual(o.hermitian(in[0]), out[0])/order(in[0]))
		},
	}
}

// sides makes a matrix square, tall or wide by turns.
func (z size) sides() (rows, cols int) { return z.n + 2*((z.n+z.k)%3%2), z.n + 2*((z.n+z.k)%3/2) }

func drawAnyShape(r source, z size, _ options) []array {
	rows, cols := z.sides()
	return []array{r.General(z.a, rows, cols)}
}

// separated returns matrices whose values are about 1 apart. Each vector has one large element, so
// that its phase does not jump between the points of a difference.
func (r source) separated(batch []int, rows, cols int) array {
	values := r.Perm(min(rows, cols))
	noise := r.Normal(shape.Join(batch, rows, cols)...).Scaled(0.1 / math.Sqrt(float64(max(rows, cols, 1))))
	return noise.Entries(func(i, j int, x complex128) complex128 {
		if i == j {
			return x + complex(float64(1+values[i]), 0)
		}
		return x
	})
}

func drawSeparated(r source, z size, _ options) []array {
	rows, cols := z.sides()
	return []array{r.separated(z.a, rows, cols).Rounded(typeOf(r.dt))}
}

func drawSeparatedHermitian(r source, z size, o options) []array {
	return []array{o.poisoned(o.hermitian(r.separated(z.a, z.n, z.n).Minus(ref.Identity(z.n).Scaled(2)))).Rounded(typeOf(r.dt))}
}

func tall(a array) array {
	if a.Rows() < a.Cols() {
		return a.Adjoint()
	}
	return a
}

// sinHalf is 0 for the logarithm of a positive number, and 1 for that of a negative one.
func sinHalf(log complex128) complex128 { return complex(math.Sin(imag(log)/2), 0) }

func missOrthonormal(q array) float64 {
	return ref.Ratio(q.Adjoint().Times(q).Minus(ref.Identity(q.Cols())))
}

// missFactors is the error of A = U·diag(values)·Vᴴ.
func missFactors(a, u, values, vh array) float64 {
	scaled := ref.Zip(options{}.stack(values, true), vh, mul)
	return max(ref.Ratio(u.Times(scaled).Minus(a), a), missOrthonormal(u), missOrthonormal(vh.Adjoint())) / order(a)
}

// missPowers compares the sums of some eigenvalues, and of their squares, with the traces of A and A².
func missPowers(a, values array) float64 {
	last := len(values.Shape) - 1
	first, second := a.Diagonal().Sum(last).Minus(values.Sum(last)), a.Times(a).Diagonal().Sum(last).Minus(values.Apply(abs2).Sum(last))
	size := max(1, values.Largest())
	return max(first.Largest()/size, second.Largest()/size/size) / order(a)
}

// exponential sums the Taylor series of A/8, and squares that three times.
func exponential(a array) array {
	sum := a.Scaled(0).Plus(ref.Identity(a.Cols()))
	for k := 14; k > 0; k-- {
		sum = a.Times(sum).Scaled(1 / float64(8*k)).Plus(ref.Identity(a.Cols()))
	}
	for range 3 {
		sum = sum.Times(sum)
	}
	return sum
}
