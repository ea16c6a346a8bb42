package sparse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// A Matrix is a sparse matrix, or a batch of them that share a pattern.
type Matrix struct {
	pattern *backend.Pattern
	values  *ops.Expr // has the pattern's entries, in its order, along the last axis
}

// New returns the matrices that have the given values, of shape (..., p.Len()), at p's places.
func New(p *Pattern, values *ops.Expr) Matrix {
	defer formula.In("sparse.New")
	if p == nil || p.pattern == nil {
		ops.Failf("the pattern is nil; make one with NewPattern")
	}
	if formula.CheckNumbers(values); values.Rank() == 0 || values.Dim(-1) != p.sources {
		ops.Failf("need a value for each of the pattern's entries, (..., %d); got shape %v", p.sources, values)
	}
	return p.of(values)
}

// Type is the type of the values.
func (a Matrix) Type() ops.Type { return a.made().values.Type() }

// Shape returns the batch axes, and then the numbers of rows and of columns.
func (a Matrix) Shape() []int { return shape.Join(a.batch(), a.pattern.Rows, a.pattern.Cols) }

// String gives the shape, for messages.
func (a Matrix) String() string { return shape.String(a.Shape()) }

func (a Matrix) made() Matrix {
	if a.pattern == nil {
		ops.Failf("the matrix is a zero Matrix; make one with New")
	}
	return a
}

func (a Matrix) batch() []int { return a.made().values.Shape()[:a.values.Rank()-1] }

// square refuses a matrix that is not, and describes it for the reading of a right-hand side.
func (a Matrix) square() system.Matrix {
	if a.made().pattern.Rows != a.pattern.Cols {
		ops.Failf("need a square matrix or a stack of them, (..., n, n); got shape %v", a)
	}
	return system.Matrix{Type: a.Type(), Shape: a.Shape(), Length: a.pattern.Rows}
}

// under returns op(A).
func (a Matrix) under(op backend.Op) Matrix {
	if op.Transposes() {
		a = Transpose(a)
	}
	if op.Conjugates() {
		a.values = ops.Conj(a.values)
	}
	return a
}

// Transpose returns Aᵀ. It does not conjugate.
func Transpose(a Matrix) Matrix {
	defer formula.In("sparse.Transpose")
	return transposition(a.made().pattern).of(a.values)
}

type transposeKey struct{}

// transposition returns the assembly of p's transpose. The transpose of that has p itself for its pattern.
func transposition(p *backend.Pattern) assembly {
	return backend.Derived(p, transposeKey{}, func() assembly {
		a := transposed(p)
		backend.Derived(a.pattern, transposeKey{}, func() assembly {
			if a.sums == nil {
				return assembly{p, p.Entries(), nil}
			}
			return assembly{p, p.Entries(), adjointOf(a.sums)}
		})
		return a
	})
}

func transposed(p *backend.Pattern) assembly {
	sources := make([]int32, p.Entries())
	a := assembly{flipped(p, sources), p.Entries(), nil}
	if !slices.IsSorted(sources) {
		a.sums = picking(sources, p.Entries())
	}
	return a
}

// flipped returns p's transpose, by a counting sort. Unless sources is nil, it gets the entry of p that each one comes from.
func flipped(p *backend.Pattern, sources []int32) *backend.Pattern {
	checkRoom(p.Cols, p.Rows, p.Entries())
	next, column := make([]int32, p.Cols+2), make([]int32, p.Entries())
	for _, j := range p.Column {
		next[int(j)+2]++
	}
	for j := range p.Cols {
		next[j+2] += next[j+1]
	}
	for i := range p.Rows {
		for e := p.Start[i]; e < p.Start[i+1]; e++ {
			at := &next[p.Column[e]+1]
			if column[*at] = int32(i); sources != nil {
				sources[*at] = e
			}
			*at++
		}
	}
	return &backend.Pattern{Rows: p.Cols, Cols: p.Rows, Start: next[:p.Cols+1], Column: column}
}

type lowerKey struct{ upper bool }

// lower returns the lower triangle of the Hermitian matrix whose lower triangle, or upper one, a square a holds.
// Each row ends with its diagonal entry, which is 0 if a lacks it.
func (a Matrix) lower(upper bool) Matrix {
	p := a.pattern
	l := backend.Derived(p, lowerKey{upper}, func() assembly {
		t := newTriplets(p.Rows, p.Rows, p.Entries()+p.Rows)
		for e, at := range entries(p) {
			if i, j := at[0], at[1]; i == j || (j > i) == upper {
				t.add(max(i, j), min(i, j), e)
			}
		}
		for i := range p.Rows {
			t.add(i, i, noSource)
		}
		return t.assemble(p.Entries())
	}).of(a.values)
	if upper {
		l.values = ops.Conj(l.values)
	}
	return l
}

// Dense returns A as an ordinary array.
func Dense(a Matrix) *ops.Expr {
	defer formula.In("sparse.Dense")
	p := a.made().pattern
	formula.CheckShape(a.Shape())
	places := make([]int, p.Entries())
	for e, at := range entries(p) {
		places[e] = at[0]*p.Cols + at[1]
	}
	return ops.SegmentSum(a.values, -1, ops.Literal(places), p.Rows*p.Cols).As(a.Shape()...)
}
