package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// MatMul returns op(A)·X, or under Right X·op(A). It reads x as a solve reads its right-hand side, and their batch axes broadcast.
//
// Options: Transpose, Adjoint, Right, Vector, Matrix.
func MatMul(a Matrix, x *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("sparse.MatMul")
	s := system.Parse("SparseMatMul", options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix)
	m := system.Matrix{Type: a.Type(), Shape: a.Shape(), Length: a.pattern.Cols}
	if s.Op.Transposes() != s.Right {
		m.Length = a.pattern.Rows
	}
	return m.Solve(x, s, func(x *ops.Expr, op backend.Op) *ops.Expr { return a.under(op).times(x) })
}

// Each primitive here is also a formula of Take and SegmentSum, which is how it stays on a device.

// A multiplication is the primitive for A·X. Its operands are A's values and a stack of matrices X.
type multiplication struct {
	pattern *backend.Pattern
	general *program.Nested `key:"-"`
}

func (a Matrix) times(x *ops.Expr) *ops.Expr {
	p := a.pattern
	xBatch, _, k := shape.Split(x.Shape())
	batch, _ := shape.Broadcast(a.batch(), xBatch)
	general := program.Nest([]*ops.Expr{a.values, x}, func(in []*ops.Expr) []*ops.Expr {
		rows, cols := indices(p)
		terms := ops.Mul(in[0].As(shape.Join(in[0].Shape(), 1)...), ops.Take(in[1], -2, cols))
		return []*ops.Expr{ops.SegmentSum(terms, -2, rows, p.Rows)}
	})
	return formula.New(multiplication{p, general}, formula.Like(x, shape.Join(batch, p.Rows, k)), a.values, x)
}

func (multiplication) Traits() formula.Traits { return formula.Traits{Name: "SparseProduct"} }

func (m multiplication) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return program.Unless(m.general, env, out, in, func(b backend.SparseMultiplier, in []backend.Array) ([]backend.Array, error) {
		return one(b.SparseProduct(m.pattern, in[0], in[1]))
	})
}

// Rule is that of a dense product, with the pattern for a mask: dA = G·Xᴴ and dX = Aᴴ·G.
func (m multiplication) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	a, x := Matrix{m.pattern, in[0]}, in[1]
	return []*ops.Expr{a.sample(g[0], ops.Conj(x)), ops.SumTo(a.under(backend.Adjoint).times(g[0]), x.Shape())}
}

// A sampling is the primitive for the elements of U·Vᵀ at a pattern's places.
type sampling struct {
	pattern *backend.Pattern
	general *program.Nested `key:"-"`
}

// sample returns the elements of U·Vᵀ at A's places, summed down to the shape of A's values. Every gradient of a sparse matrix has that form.
func (a Matrix) sample(u, v *ops.Expr) *ops.Expr {
	p, result := a.pattern, formula.SpecOf(a.values)
	general := program.Nest([]*ops.Expr{u, v}, func(in []*ops.Expr) []*ops.Expr {
		rows, cols := indices(p)
		return []*ops.Expr{ops.SumTo(ops.Sum(ops.Mul(ops.Take(in[0], -2, rows), ops.Take(in[1], -2, cols)), -1), result.Shape)}
	})
	return formula.New(sampling{p, general}, result, u, v)
}

func (sampling) Traits() formula.Traits { return formula.Traits{Name: "SampledProduct"} }

func (s sampling) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	batch := out[0].Shape[:len(out[0].Shape)-1]
	return program.Unless(s.general, env, out, in, func(b backend.SparseMultiplier, in []backend.Array) ([]backend.Array, error) {
		return one(b.SampledProduct(s.pattern, in[0], in[1], batch))
	})
}

// Rule is that of a dense product too. With G the sparse matrix that has the cotangent for its values: dU = G·conj(V) and dV = Gᵀ·conj(U).
func (s sampling) Rule(in, _, gs []*ops.Expr) []*ops.Expr {
	u, v, g := in[0], in[1], Matrix{s.pattern, gs[0]}
	return []*ops.Expr{ops.SumTo(g.times(ops.Conj(v)), u.Shape()), ops.SumTo(Transpose(g).times(ops.Conj(u)), v.Shape())}
}

// A summation is the primitive that multiplies each vector by a matrix of ones at a pattern's places. Its adjoint is the transposed pattern's.
type summation struct {
	pattern *backend.Pattern
	general *program.Nested `key:"-"`
}

func sumRows(p *backend.Pattern, v *ops.Expr) *ops.Expr {
	general := program.Nest([]*ops.Expr{v}, func(in []*ops.Expr) []*ops.Expr {
		rows, cols := indices(p)
		return []*ops.Expr{ops.SegmentSum(ops.Take(in[0], -1, cols), -1, rows, p.Rows)}
	})
	return formula.New(summation{p, general}, formula.Like(v, shape.With(v.Shape(), v.Rank()-1, p.Rows)), v)
}

func (summation) Traits() formula.Traits { return formula.Traits{Name: "SumRows"} }

func (s summation) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return program.Unless(s.general, env, out, in, func(b backend.SparseMultiplier, in []backend.Array) ([]backend.Array, error) {
		return one(b.SumRows(s.pattern, in[0]))
	})
}

func (s summation) Rule(_, _, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{sumRows(adjointOf(s.pattern), g[0])}
}

type adjointKey struct{}

// adjointOf returns the transpose of a summation's pattern. The transpose of that is p itself.
func adjointOf(p *backend.Pattern) *backend.Pattern {
	return backend.Derived(p, adjointKey{}, func() *backend.Pattern {
		adjoint := flipped(p, nil)
		backend.Derived(adjoint, adjointKey{}, func() *backend.Pattern { return p })
		return adjoint
	})
}

// picking returns the pattern of the summation that takes the given elements out of n.
func picking(elements []int32, n int) *backend.Pattern {
	return &backend.Pattern{Rows: len(elements), Cols: n, Start: upTo(len(elements) + 1), Column: elements}
}

// indices returns the row and the column of each of p's entries.
func indices(p *backend.Pattern) (rows, cols *ops.Expr) {
	i, j := make([]int, p.Entries()), make([]int, p.Entries())
	for e, at := range entries(p) {
		i[e], j[e] = at[0], at[1]
	}
	return ops.Literal(i), ops.Literal(j)
}

func one(a backend.Array, err error) ([]backend.Array, error) { return []backend.Array{a}, err }
