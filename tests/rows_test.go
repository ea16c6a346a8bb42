package tests

import (
	"cmp"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// This file holds the parts that rows of the table share.

type builder = func(in G.Nodes, o options) (G.Nodes, error)

func one(n *G.Node, err error) (G.Nodes, error) { return G.Nodes{n}, err }

func unary(f func(x *G.Node) (*G.Node, error)) builder {
	return func(in G.Nodes, _ options) (G.Nodes, error) { return one(f(in[0])) }
}

func binary(f func(x, y *G.Node) (*G.Node, error)) builder {
	return func(in G.Nodes, _ options) (G.Nodes, error) { return one(f(in[0], in[1])) }
}

func factorer(f func(*G.Node, ...bs.Option) (*G.Node, error)) builder {
	return func(in G.Nodes, o options) (G.Nodes, error) { return one(f(in[0], o...)) }
}

func solver(f func(a, b *G.Node, o ...bs.Option) (*G.Node, error)) builder {
	return func(in G.Nodes, o options) (G.Nodes, error) { return one(f(in[0], in[1], o...)) }
}

func pair(f func(*G.Node) (*G.Node, *G.Node, error)) builder {
	return func(in G.Nodes, _ options) (G.Nodes, error) {
		first, second, err := f(in[0])
		return G.Nodes{first, second}, err
	}
}

func shapeOf(n *G.Node) []int {
	if n == nil {
		return nil
	}
	return n.Shape()
}

// structural is the row of an op on one stack of matrices, given what it should compute.
func structural(name string, f func(*G.Node) (*G.Node, error), want func(array) array) op {
	return op{
		name: name, build: unary(f),
		draw: func(r source, z size, _ options) []array { return []array{r.Positive(shape.Join(z.a, z.n, z.k)...)} },
		miss: func(in, out []array, _ options) float64 { return gap(out[0], want(in[0])) },
	}
}

func elementwise(name string, f func(*G.Node) (*G.Node, error), want func(complex128) complex128) op {
	return structural(name, f, func(a array) array { return a.Apply(want) })
}

func elementwise2(name string, f func(x, y *G.Node) (*G.Node, error), want func(x, y complex128) complex128) op {
	return op{
		name: name, build: binary(f),
		draw: func(r source, z size, _ options) []array {
			return []array{r.Positive(shape.Join(z.a, z.n, 1)...), r.Positive(shape.Join(z.b, max(1, z.n*(z.k%2)), z.k)...)}
		},
		miss: func(in, out []array, _ options) float64 { return gap(out[0], ref.Zip(in[0], in[1], want)) },
	}
}

func mul(x, y complex128) complex128   { return x * y }
func realPart(x complex128) complex128 { return complex(real(x), 0) }
func abs2(x complex128) complex128     { return complex(real(x)*real(x)+imag(x)*imag(x), 0) }

// system returns a with a right-hand side for it. When no option decides, one
// right-hand side comes as a vector wherever the default reading allows.
func (z size) system(r source, a array, o options) []array {
	rows := a.Shape[len(a.Shape)-2]
	b := shape.Join(z.b, rows, z.k)
	switch {
	case o.has(bs.Vector) || !o.has(bs.Matrix) && z.k == 1 && (z.b == nil || slices.Equal(z.a, z.b)):
		b = shape.Join(z.b, rows)
	case o.has(bs.Right):
		b = shape.Join(z.b, z.k, rows)
	}
	return []array{a, r.Normal(b...)}
}

func drawSquare(r source, z size, _ options) []array { return []array{r.General(z.a, z.n, z.n)} }

func drawTriangle(r source, z size, o options) []array { return []array{r.triangular(z.a, z.n, o)} }

func drawTriangularSystem(r source, z size, o options) []array {
	return z.system(r, r.triangular(z.a, z.n, o), o)
}

func zeroColumn(matrix array, pivot int) {
	for i := range matrix.Shape[0] {
		matrix.Data[i*matrix.Shape[1]+pivot] = 0
	}
}

// order is the greater dimension of a's matrices, by which LAPACK scales most ratios.
func order(a array) float64 { return float64(max(1, slices.Max(a.Shape[len(a.Shape)-2:]))) }

// gap is the largest difference, relative to want's largest element.
func gap(got, want array) float64 {
	if !slices.Equal(got.Shape, want.Shape) && (len(want.Shape) > 0 || !slices.Equal(got.Shape, dims(1))) {
		return math.Inf(1) // a complex scalar has shape (1)
	}
	return got.Minus(want).Largest() / cmp.Or(want.Largest(), 1)
}

// missLog is gap for logarithms, whose error is absolute near zero.
func missLog(got, want array) float64 {
	return gap(got, want) * cmp.Or(want.Largest(), 1) / max(1, want.Largest())
}

func exactly(got, want array) float64 {
	if got.Identical(want) {
		return 0
	}
	return math.Inf(1)
}

func missInverse(a, inverse array) float64 {
	return ref.Ratio(a.Times(inverse).Minus(ref.Identity(a.Shape[len(a.Shape)-1])), a, inverse) / order(a)
}
