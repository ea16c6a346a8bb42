package tests

import (
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

func init() {
	table = append(table,
		bandedSolveRow("BandedSolve", 2, 1),
		bandedSolveRow("BandedSolve/tridiagonal", 1, 1),
		op{
			name: "TridiagonalSolve", sparing: true, options: bandOptions,
			build: func(in G.Nodes, o options) (G.Nodes, error) {
				return one(bs.TridiagonalSolve(in[0], in[1], in[2], in[3], o...))
			},
			draw: func(r source, z size, o options) []array {
				a := r.needsExchanges(z.a, z.n, 1, 1)
				b := z.system(r, a, o)[1]
				if len(z.a) == 1 && z.a[0] > 1 { // one diagonal serves the whole batch
					first := r.needsExchanges(nil, z.n, 1, 1)
					a = first.Plus(r.Uniform(shape.Join(z.a, z.n, z.n)...).Scaled(0.1)).Rounded(typeOf(r.dt))
					return []array{diagonalOf(first, -1), diagonalOf(a, 0), diagonalOf(a, 1), b}
				}
				return []array{diagonalOf(a, -1), diagonalOf(a, 0), diagonalOf(a, 1), b}
			},
			miss: func(in, out []array, o options) float64 {
				return o.residual(fromDiagonals(in[0], in[1], in[2]), in[3], out[0])
			},
		},
		op{
			name: "BandedLogDet", build: factorer(bs.BandedLogDet), order: 3,
			draw: func(r source, z size, _ options) []array {
				a := r.Uniform(shape.Join(z.a, z.n, z.n)...).Scaled(0.3 / float64(z.k+1)).Plus(ref.Identity(z.n).Scaled(2))
				return []array{bandOf(a, z.k, 0).Rounded(typeOf(r.dt))}
			},
			miss: func(in, out []array, o options) float64 {
				return missLog(out[0], o.hermitian(fromBand(in[0], in[0].Cols()-1)).LogDet().Apply(realPart)) / order(in[0])
			},
		},
		updateRow("CholeskyUpdate", bs.CholeskyUpdate, 1),
		updateRow("CholeskyDowndate", bs.CholeskyDowndate, -1),
		op{
			name: "Rcond", sparing: true, draw: drawSquare, constant: true,
			build: func(in G.Nodes, _ options) (G.Nodes, error) {
				rcond, err := bs.Rcond(in[0])
				if err != nil {
					return nil, err
				}
				return G.Nodes{rcond, must(bs.Scale(in[0], 0))}, nil // G.Grad refuses a cost that no gradient passes through
			},
			miss: func(in, out []array, _ options) (miss float64) {
				for i, a := range in[0].Members() {
					if over := real(out[0].Data[i]) / trueRcond(a); !(over > 0.999 && over < 3) {
						return math.Inf(1)
					}
				}
				return 0
			},
		},
	)
}

var bandOptions = []options{opOptions, sideOptions, {bs.NoCheck}}

func bandedSolver(below int) builder {
	return func(in G.Nodes, o options) (G.Nodes, error) { return one(bs.BandedSolve(in[0], below, in[1], o...)) }
}

func bandedSolveRow(name string, below, above int) op {
	row := op{
		name: name, build: bandedSolver(below), sparing: true, options: bandOptions,
		draw: func(r source, z size, o options) []array {
			return z.system(r, bandOf(r.needsExchanges(z.a, z.n, below, above), below, above), o)
		},
		miss: func(in, out []array, o options) float64 { return o.residual(fromBand(in[0], below), in[1], out[0]) },
	}
	if name == "BandedSolve" {
		row.blocked, row.spoil = true, func(band array, pivot int) {
			copy(band.Data, band.Entries(func(i, j int, x complex128) complex128 { return when(i+j-below == pivot, 0, x) }).Data)
		}
	}
	return row
}

func updateRow(name string, f func(l, v *G.Node, o ...bs.Option) (*G.Node, error), sign float64) op {
	return op{
		name: name, build: solver(f), sparing: true, options: []options{{bs.Upper}, sideOptions, {bs.NoCheck}}, blocked: sign > 0,
		draw: func(r source, z size, o options) []array {
			in := drawTriangularSystem(r, z, o)
			return []array{in[0], in[1].Scaled(0.15 / math.Sqrt(float64(max(1, z.n*z.k)))).Rounded(typeOf(r.dt))}
		},
		miss: func(in, out []array, o options) float64 {
			v, diagonal := o.stack(in[1], o.isVector(in[0], in[1])), out[0].Diagonal()
			a := o.gram(in[0]).Plus(v.Times(v.Adjoint()).Scaled(sign))
			positive := exactly(diagonal, diagonal.Apply(func(x complex128) complex128 { return complex(math.Abs(real(x)), 0) }))
			return max(positive, exactly(out[0], o.triangle(out[0])), ref.Ratio(o.gram(out[0]).Minus(a), a)/order(a))
		},
	}
}

// needsExchanges returns well-conditioned banded matrices. Where the band allows, some
// pairs of rows have their large elements off the diagonal, and zeros on it.
func (r source) needsExchanges(batch []int, n, below, above int) array {
	a := r.Uniform(shape.Join(batch, n, n)...).Scaled(0.3 / float64(below+above+1))
	a = fromBand(bandOf(a, below, above), below)
	for _, member := range a.Members() {
		for i := 0; i < n; i++ {
			if min(below, above) > 0 && i+1 < n && r.IntN(2) == 0 {
				copy(member.Row(i)[i:], []complex128{0, r.Unit()})
				i++
				member.Row(i)[i-1] = r.Unit()
			} else {
				member.Row(i)[i] = r.Unit()
			}
		}
	}
	return a.Rounded(typeOf(r.dt))
}

// bandOf stores a band of a, with NaN in the places that must not be read.
func bandOf(a array, below, above int) array {
	batch, n, _ := shape.Split(a.Shape)
	return ref.Tabulate(shape.Join(batch, n, below+1+above), func(index []int) complex128 {
		member, i, j := shape.Split(index)
		if j += i - below; j < 0 || j >= n {
			return ref.NaN
		}
		return a.At(shape.Join(member, i, j)...)
	})
}

func fromBand(band array, below int) array {
	batch, n, width := shape.Split(band.Shape)
	members := band.Members()
	return ref.Zeros(shape.Join(batch, n, n)...).Edit(func(member, i, j int, _ complex128) complex128 {
		if j += below - i; j < 0 || j >= width {
			return 0
		}
		return members[member].Row(i)[j]
	})
}

// diagonalOf returns the diagonal of a that is offset by −1, 0 or 1.
func diagonalOf(a array, offset int) array {
	batch, n, _ := shape.Split(a.Shape)
	return ref.Tabulate(shape.Join(batch, max(0, n-offset*offset)), func(index []int) complex128 {
		i := index[len(batch)]
		return a.At(shape.Join(index[:len(batch)], i+max(0, -offset), i+max(0, offset))...)
	})
}

func fromDiagonals(diagonals ...array) (a array) {
	n := diagonals[1].Shape[len(diagonals[1].Shape)-1]
	a = ref.Zeros(n, n)
	for k, d := range diagonals {
		last := len(d.Shape) - 1
		a = a.Plus(ref.Zeros(shape.Join(d.Shape[:last], n, n)...).Edit(func(member, i, j int, _ complex128) complex128 {
			if j-i != k-1 {
				return 0
			}
			return d.Data[member*d.Shape[last]+min(i, j)]
		}))
	}
	return a
}

// trueRcond inverts a in double precision.
func trueRcond(a array) float64 {
	if len(a.Data) == 0 {
		return 1
	}
	g := newGraph(c128)
	inverse := must(bs.Inv(g.input(a)))
	must(0, G.NewTapeMachine(g.ExprGraph).RunAll())
	norm := func(a array) float64 { return a.Apply(modulus).Sum(0).Largest() }
	return 1 / norm(a) / norm(array{Shape: a.Shape, Data: inverse.Value().(*tensor.Dense).Complex128s()})
}

func modulus(x complex128) complex128 { return complex(math.Hypot(real(x), imag(x)), 0) }
