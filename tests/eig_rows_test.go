package tests

import (
	"math"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

func init() {
	table = append(table, op{
		name: "Eig", sparing: true, options: checkOption, draw: drawGeneralSpectrum,
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			w, v, err := bs.Eig(in[0], o...)
			return G.Nodes{w, v}, err
		},
		miss: func(in, out []array, _ options) float64 {
			a, v := in[0], out[1]
			lengths := v.Adjoint().Times(v).Diagonal().Apply(func(x complex128) complex128 { return x - 1 })
			return max(ref.Ratio(a.Times(v).Minus(timesColumns(v, out[0])), a, v), lengths.Largest()) / order(a)
		},
	}, op{
		name: "Eigvals", build: factorer(bs.Eigvals), sparing: true, options: checkOption, draw: drawGeneralSpectrum,
		miss: func(in, out []array, _ options) float64 { // Their sum is the trace of A, and that of their squares is the trace of A².
			a, w, last := in[0], out[0], len(out[0].Shape)-1
			first, second := a.Diagonal().Sum(last).Minus(w.Sum(last)), a.Times(a).Diagonal().Sum(last).Minus(ref.Zip(w, w, mul).Sum(last))
			size := max(1, w.Largest())
			return max(first.Largest()/size, second.Largest()/size/size) / order(a)
		},
	}, op{
		name: "GeneralizedEigh", sparing: true, symmetric: true, options: hermitianOptions,
		build: func(in G.Nodes, o options) (G.Nodes, error) {
			w, v, err := bs.GeneralizedEigh(in[0], in[1], o...)
			return G.Nodes{w, v}, err
		},
		draw: func(r source, z size, o options) []array {
			b := r.Normal(shape.Join(z.b, z.n, z.n)...).Scaled(0.1 / math.Pow(float64(z.n+1), 1.5)).Plus(ref.Identity(z.n).Scaled(2))
			return append(drawSeparatedHermitian(r, z, o), o.poisoned(o.hermitian(b)).Rounded(typeOf(r.dt)))
		},
		miss: func(in, out []array, o options) float64 {
			a, b, v := o.hermitian(in[0]), o.hermitian(in[1]), out[1]
			gram := v.Adjoint().Times(b).Times(v)
			return max(ref.Ratio(a.Times(v).Minus(timesColumns(b.Times(v), out[0])), a, v), ref.Ratio(gram.Minus(ref.Identity(a.Cols())))) / order(a)
		},
	})
}

// timesColumns returns V·diag(w).
func timesColumns(v, w array) array {
	return ref.Zip(options{}.stack(w, true), v.Transposed(), mul).Transposed()
}

// drawGeneralSpectrum is drawSeparated with a pair of values near ±i, whose real parts are equal or well apart.
func drawGeneralSpectrum(r source, z size, _ options) []array {
	corner := [2][2]complex128{{0, -1.2}, {0.8, 0}}
	if typeOf(r.dt).IsComplex() {
		corner[0][1] -= 0.8i
	}
	return []array{r.separated(z.a, z.n, z.n).Entries(func(i, j int, x complex128) complex128 {
		if z.n > 1 && max(i, j) < 2 {
			return corner[i][j] + (x-complex(math.Round(real(x)), 0))/4
		}
		return x
	}).Rounded(typeOf(r.dt))}
}
