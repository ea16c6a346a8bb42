package tests

import (
	"math/cmplx"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// An op is a row of the table that drives the value, gradient, type, layout and error tests.
type op struct {
	name  string
	build func(in G.Nodes, o options) (G.Nodes, error)
	// options lists groups of which a call takes one or none.
	options []options
	draw    func(r source, z size, o options) []array
	// miss is the error of out, in units that a stable algorithm keeps near the roundoff.
	miss func(in, out []array, o options) float64

	order     int  // of the derivatives to check, if more than 2
	sparing   bool // is a long formula on kernels that have tests of their own, so takes fewer and smaller samples
	blocked   bool // has block edges, so is run at many sizes
	symmetric bool // its operands are Hermitian
	forks     bool // uses an operand twice
	constant  bool // passes no gradient on
	realOnly  bool // refuses complex numbers
	// spoil makes the given pivot of one matrix bad, if the op checks pivots.
	spoil func(matrix array, pivot int)
}

// size is a problem size: matrices of order n with batch axes a, and k right-hand sides with batch axes b.
type size struct {
	n, k int
	a, b []int
}

var (
	opOptions   = options{bs.Transpose, bs.Adjoint}
	sideOptions = options{bs.Vector, bs.Matrix}
)

var table = []op{
	{
		name: "Solve", build: solver(bs.Solve), order: 3, blocked: true, spoil: zeroColumn,
		options: []options{opOptions, {bs.Right}, sideOptions, {bs.NoCheck}},
		draw:    func(r source, z size, o options) []array { return z.system(r, r.General(z.a, z.n, z.n), o) },
		miss:    func(in, out []array, o options) float64 { return o.residual(in[0], in[1], out[0]) },
	},
	{
		name: "TriangularSolve", build: solver(bs.TriangularSolve), order: 3, blocked: true, spoil: zeroColumn,
		options: []options{{bs.Upper}, {bs.UnitDiagonal}, opOptions, {bs.Right}, sideOptions, {bs.NoCheck}},
		draw:    drawTriangularSystem,
		miss:    func(in, out []array, o options) float64 { return o.residual(o.triangle(in[0]), in[1], out[0]) },
	},
	{
		name: "Cholesky", build: factorer(bs.Cholesky), order: 3, blocked: true, symmetric: true, spoil: zeroColumn,
		options: []options{{bs.Upper}, {bs.NoCheck}},
		draw:    func(r source, z size, o options) []array { return []array{r.positiveDefinite(z.a, z.n, o)} },
		miss: func(in, out []array, o options) float64 {
			a := o.hermitian(in[0])
			return max(exactly(out[0], o.triangle(out[0])), ref.Ratio(o.gram(out[0]).Minus(a), a)/order(a))
		},
	},
	{
		name: "CholeskySolve", build: solver(bs.CholeskySolve), order: 3, blocked: true, spoil: zeroColumn,
		options: []options{{bs.Upper}, {bs.Right}, sideOptions, {bs.NoCheck}},
		draw:    drawTriangularSystem,
		miss:    func(in, out []array, o options) float64 { return o.residual(o.gram(in[0]), in[1], out[0]) },
	},
	{
		name: "CholeskyInv", build: factorer(bs.CholeskyInv), blocked: true, spoil: zeroColumn,
		options: []options{{bs.Upper}, {bs.NoCheck}},
		draw:    drawTriangle,
		miss:    func(in, out []array, o options) float64 { return missInverse(o.gram(in[0]), out[0]) },
	},
	{
		name: "CholeskyLogDet", build: unary(bs.CholeskyLogDet), draw: drawTriangle,
		miss: func(in, out []array, o options) float64 {
			return missLog(out[0], o.triangle(in[0]).LogDet().Apply(realPart).Scaled(2)) / order(in[0])
		},
	},
	{
		name: "Inv", build: factorer(bs.Inv), blocked: true, spoil: zeroColumn, options: []options{{bs.NoCheck}}, draw: drawSquare,
		miss: func(in, out []array, _ options) float64 { return missInverse(in[0], out[0]) },
	},
	{
		name: "Det", build: unary(bs.Det), blocked: true, draw: drawSquare,
		miss: func(in, out []array, _ options) float64 {
			return gap(out[0], in[0].LogDet().Apply(cmplx.Exp)) / order(in[0])
		},
	},
	{
		name: "SlogDet", build: pair(bs.SlogDet), blocked: true, draw: drawSquare,
		miss: func(in, out []array, _ options) float64 {
			log := in[0].LogDet()
			sign := log.Minus(log.Apply(realPart)).Apply(cmplx.Exp)
			return max(gap(out[0], sign), missLog(out[1], log.Apply(realPart))) / order(in[0])
		},
	},
	{
		name: "QR", build: pair(bs.QR), blocked: true,
		draw: func(r source, z size, _ options) []array { return []array{r.General(z.a, z.n+max(z.k-1, 0), z.n)} },
		miss: func(in, out []array, _ options) float64 {
			a, q, r := in[0], out[0], out[1]
			orthogonality := ref.Ratio(q.Adjoint().Times(q).Minus(ref.Identity(a.Shape[len(a.Shape)-1])))
			return max(exactly(r, options{bs.Upper}.triangle(r)), max(ref.Ratio(q.Times(r).Minus(a), a), orthogonality)/order(a))
		},
	},
	{
		name: "Lstsq", build: solver(bs.Lstsq), blocked: true, spoil: zeroColumn, options: []options{sideOptions, {bs.NoCheck}},
		draw: func(r source, z size, o options) []array { return z.system(r, r.General(z.a, z.n+2, z.n), o) },
		miss: func(in, out []array, o options) float64 { // the residual is orthogonal to A's columns
			a, vector := in[0], o.isVector(in[0], in[1])
			b := o.stack(in[1], vector)
			return ref.Ratio(a.Adjoint().Times(b.Minus(a.Times(o.stack(out[0], vector)))), a, b) / order(a)
		},
	},
	{
		name: "Lstsq/wide", build: solver(bs.Lstsq), blocked: true, options: []options{sideOptions, {bs.NoCheck}},
		draw: func(r source, z size, o options) []array { return z.system(r, r.General(z.a, z.n, z.n+2), o) },
		miss: func(in, out []array, o options) float64 { // the solution of least norm is a combination of A's rows
			a, x := in[0], o.stack(out[0], o.isVector(in[0], in[1]))
			return max(o.residual(a, in[1], out[0]), ref.Ratio(a.OutsideRowSpace(x), x)) / order(a)
		},
	},
	{
		name: "MatMul", build: binary(bs.MatMul), blocked: true,
		draw: func(r source, z size, _ options) []array {
			return []array{r.General(z.a, z.n+1, z.n), r.General(z.b, z.n, z.k)}
		},
		miss: func(in, out []array, _ options) float64 { return gap(out[0], in[0].Times(in[1])) },
	},
	{
		name: "MatMul/row", build: binary(bs.MatMul),
		draw: func(r source, z size, _ options) []array {
			return []array{r.Positive(z.n), r.Positive(shape.Join(z.b, z.n, z.k)...)}
		},
		miss: func(in, out []array, _ options) float64 {
			return gap(out[0], ref.Zip(options{}.stack(in[0], true), in[1], mul).Sum(len(in[1].Shape)-2))
		},
	},
	{
		name: "MatMul/column", build: binary(bs.MatMul),
		draw: func(r source, z size, _ options) []array {
			return []array{r.Positive(shape.Join(z.a, z.n)...), r.Positive(z.n)}
		},
		miss: func(in, out []array, _ options) float64 {
			return gap(out[0], ref.Zip(in[0], in[1], mul).Sum(len(in[0].Shape)-1))
		},
	},

	structural("MatrixTranspose", bs.MatrixTranspose, array.Transposed),
	structural("ConjTranspose", bs.ConjTranspose, array.Adjoint),
	structural("Tril", func(x *G.Node) (*G.Node, error) { return bs.Tril(x, -1) }, func(a array) array {
		return a.Entries(func(i, j int, x complex128) complex128 { return when(j < i, x, 0) })
	}),
	structural("Triu", func(x *G.Node) (*G.Node, error) { return bs.Triu(x, -1) }, func(a array) array {
		return a.Entries(func(i, j int, x complex128) complex128 { return when(j >= i-1, x, 0) })
	}),
	structural("Diagonal", bs.Diagonal, array.Diagonal),
	structural("Trace", bs.Trace, func(a array) array { return a.Diagonal().Sum(len(a.Shape) - 2) }),
	structural("DiagEmbed", bs.DiagEmbed, func(a array) array {
		return ref.Tabulate(shape.Join(a.Shape, a.Shape[len(a.Shape)-1]), func(i []int) complex128 {
			return when(i[len(i)-1] == i[len(i)-2], a.At(i[:len(i)-1]...), 0)
		})
	}),
	structural("Sum", func(x *G.Node) (*G.Node, error) { return bs.Sum(x) }, func(a array) array { return a.As(len(a.Data)).Sum(0) }),
	structural("Sum/first", func(x *G.Node) (*G.Node, error) { return bs.Sum(x, 0) }, func(a array) array { return a.Sum(0) }),
	structural("Sum/rows", func(x *G.Node) (*G.Node, error) { return bs.Sum(x, -2) }, func(a array) array { return a.Sum(len(a.Shape) - 2) }),
	structural("Sum/ends", func(x *G.Node) (*G.Node, error) { return bs.Sum(x, -1, 0) }, func(a array) array { return a.Sum(len(a.Shape) - 1).Sum(0) }),
	structural("Reshape", func(x *G.Node) (*G.Node, error) { return bs.Reshape(x, 1, -1) }, func(a array) array { return a.As(1, len(a.Data)) }),
	structural("BroadcastTo", func(x *G.Node) (*G.Node, error) { return bs.BroadcastTo(x, append(dims(2), shapeOf(x)...)...) }, func(a array) array {
		return a.Plus(ref.Zeros(append(dims(2), a.Shape...)...))
	}),
	{
		name: "AddDiagonal", build: binary(bs.AddDiagonal),
		draw: func(r source, z size, _ options) []array {
			return []array{r.General(z.a, z.n, z.n), r.Normal(shape.Join(z.b, max(1, z.n*(z.k%2)))...)}
		},
		miss: func(in, out []array, _ options) float64 {
			d := options{}.stack(in[1], true)
			return gap(out[0], in[0].Plus(ref.Zip(ref.Identity(in[0].Shape[len(in[0].Shape)-1]), d, mul)))
		},
	},
	{
		name: "SquaredDistances", build: binary(bs.SquaredDistances), blocked: true,
		draw: func(r source, z size, _ options) []array {
			return []array{r.General(z.a, z.n, z.k), r.General(z.b, z.n+1, z.k)}
		},
		miss: func(in, out []array, _ options) float64 {
			xBatch, n, d := shape.Split(in[0].Shape)
			yBatch, m, _ := shape.Split(in[1].Shape)
			squares := in[0].As(shape.Join(xBatch, n, 1, d)...).Minus(in[1].As(shape.Join(yBatch, 1, m, d)...)).Apply(abs2)
			return gap(out[0], squares.Sum(len(squares.Shape)-1))
		},
	},

	elementwise2("Add", bs.Add, func(x, y complex128) complex128 { return x + y }),
	elementwise2("Sub", bs.Sub, func(x, y complex128) complex128 { return x - y }),
	elementwise2("Mul", bs.Mul, mul),
	elementwise2("Div", bs.Div, func(x, y complex128) complex128 { return x / y }),
	elementwise2("Pow", bs.Pow, cmplx.Pow),
	elementwise("Neg", bs.Neg, func(x complex128) complex128 { return -x }),
	elementwise("Exp", bs.Exp, cmplx.Exp),
	elementwise("Log", bs.Log, cmplx.Log),
	elementwise("Sqrt", bs.Sqrt, cmplx.Sqrt),
	elementwise("Sin", bs.Sin, cmplx.Sin),
	elementwise("Cos", bs.Cos, cmplx.Cos),
	elementwise("Conj", bs.Conj, cmplx.Conj),
	elementwise("Real", bs.Real, realPart),
	elementwise("Abs2", bs.Abs2, abs2),
}
