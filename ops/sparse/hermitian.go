package sparse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Hermitian returns the whole of the matrix that [Cholesky] factors: the Hermitian one whose lower triangle a holds, or under Upper whose upper one.
//
// Options: Upper.
func Hermitian(a Matrix, options ...ops.Option) Matrix {
	defer formula.In("sparse.Hermitian")
	s := system.Parse("SparseHermitian", options, ops.Upper)
	a.square()
	half := a.lower(s.Triangle.IsUpper())
	half.values = half.halvedOnDiagonal(half.values)
	return Add(half, half.under(backend.Adjoint))
}

// halvedOnDiagonal takes a value for each entry of a matrix from [Matrix.lower].
func (a Matrix) halvedOnDiagonal(values *ops.Expr) *ops.Expr {
	weights := slices.Repeat([]float32{1}, a.pattern.Entries())
	for _, end := range a.pattern.Start[1:] {
		weights[end-1] = 0.5
	}
	return ops.Mul(values, matrix.Convert(ops.Cast(ops.Literal(weights), values.Type().Real()), values.Type()))
}

// LowerGram returns the lower triangle of Aᴴ·diag(w)·A, for weights w of shape (..., m). Their batch axes broadcast with A's.
// It has fewer terms than two calls of [Product], and a loop that changes only w multiplies A's entries together once.
func LowerGram(a Matrix, w *ops.Expr) Matrix {
	defer formula.In("sparse.LowerGram")
	formula.SameType(a.made().values, w)
	p := a.pattern
	if w.Rank() == 0 || w.Dim(-1) != p.Rows {
		ops.Failf("need a weight for each row, (..., %d); got shape %v", p.Rows, w)
	}
	batch, ok := shape.Broadcast(a.batch(), w.Shape()[:w.Rank()-1])
	if !ok {
		ops.Failf("the batch axes must broadcast; got shapes %v and %v", a, w)
	}
	g := backend.Derived(p, gramKey{}, func() gram { return newGram(p) })
	terms := Matrix{g.terms, ops.Mul(ops.Conj(sumRows(g.left, a.values)), sumRows(g.right, a.values))}
	return Matrix{g.lower, terms.times(w.As(shape.Join(w.Shape(), 1)...)).As(shape.Join(batch, g.lower.Entries())...)}
}

type gramKey struct{}

// A gram writes the entries of Aᴴ·diag(w)·A as T·w. T has a row for each entry (i, j), and holds conj(aᵣᵢ)·aᵣⱼ in its column r.
type gram struct {
	lower, terms *backend.Pattern
	left, right  *backend.Pattern // have a row for each of T's entries, which picks one of A's
}

func newGram(p *backend.Pattern) gram {
	count := 0
	for r := range p.Rows {
		count += len(p.Row(r)) * (len(p.Row(r)) + 1) / 2
	}
	t, factors := newTriplets(p.Cols, p.Cols, count), make([][3]int32, 0, count)
	for r := range int32(p.Rows) {
		for e := p.Start[r]; e < p.Start[r+1]; e++ {
			for f := p.Start[r]; f <= e; f++ {
				t.add(int(p.Column[e]), int(p.Column[f]), len(factors))
				factors = append(factors, [3]int32{r, e, f})
			}
		}
	}
	lower := t.assemble(count)
	sums := lower.sums
	if sums == nil {
		sums = picking(upTo(count), count)
	}
	rows, left, right := make([]int32, count), make([]int32, count), make([]int32, count)
	for at, term := range sums.Column {
		rows[at], left[at], right[at] = factors[term][0], factors[term][1], factors[term][2]
	}
	terms := &backend.Pattern{Rows: sums.Rows, Cols: p.Rows, Start: sums.Start, Column: rows}
	return gram{lower.pattern, terms, picking(left, p.Entries()), picking(right, p.Entries())}
}
