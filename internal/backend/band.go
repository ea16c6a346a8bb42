package backend

import "github.com/backsolve/backsolve/internal/shape"

// A BandSolver solves with banded matrices, in time and memory linear in their order.
type BandSolver interface {
	// BandLU factors with partial pivoting the matrices that the strips make up. The strips cover their band,
	// and the arrays' batch axes broadcast. Bad pivots and the screen are as LU's. The result has an opaque Handle.
	BandLU(strips []Strip, arrays []Array) (Array, error)
	// BandSolve returns X with op(A)·X = B.
	BandSolve(lu, b Array, op Op, check bool) (Array, error)
	// BandSolveOnce is BandLU and then BandSolve, for factors that nothing else needs.
	BandSolveOnce(strips []Strip, arrays []Array, b Array, op Op, check bool) (Array, error)
	// StripOuter returns the strip s of −U·Vᵀ, with zeros at the places outside it, summed down
	// to the given batch shape. U and V have one shape.
	StripOuter(s Strip, batch []int, u, v Array) (Array, error)
}

// A BandDeterminer finds the log determinant of positive definite banded matrices, and its derivatives.
type BandDeterminer interface {
	// BandLDL factors the matrices whose lower bands are given, and differentiates the factors once along each direction,
	// an array of the band's shape. It records bad pivots, which are as Cholesky's. The result has an opaque Handle.
	BandLDL(band Array, directions []Array) (Array, error)
	// BandLogDet returns the logarithm of each determinant, of the real type and in the shape of the batch.
	BandLogDet(ldl Array, check bool) (Array, error)
	// BandLogDetGrad returns the gradient of that in the band, differentiated along all of BandLDL's directions.
	BandLogDetGrad(ldl Array) (Array, error)
}

// A Strip says where an array of shape (..., Rows, Width) lies in a square matrix A of the given
// Order: its element (r, j) is A[Top + r, Top + r + j − Below]. Places outside A are never read.
//
// A band stored by rows is one strip. A tridiagonal matrix stored by diagonals is three.
type Strip struct{ Order, Top, Rows, Below, Width int }

// Column returns the column of A in which element (r, j) lies.
func (s Strip) Column(r, j int) int { return s.Top + r + j - s.Below }

// Row returns the range of j for which (r, j) is inside A.
func (s Strip) Row(r int) (lo, hi int) {
	first := s.Column(r, 0)
	return max(0, -first), min(s.Width, s.Order-first)
}

// Diagonal returns the range of r for which (r, j) is inside A. It is empty if lo ≥ hi.
func (s Strip) Diagonal(j int) (lo, hi int) {
	first := s.Column(0, j)
	return max(0, -first), min(s.Rows, s.Order-first)
}

// A Band is the outline of a square matrix that is zero but for its main diagonal,
// Below diagonals under it and Above over it.
type Band struct{ Order, Below, Above int }

// FullBand is the outline of a dense matrix.
func FullBand(n int) Band { return Band{Order: n, Below: n - 1, Above: n - 1} }

// BandOf returns the band that some strips cover.
func BandOf(strips []Strip) Band {
	b := Band{Order: strips[0].Order}
	for _, s := range strips {
		b.Below = max(b.Below, min(s.Below, b.Order-1))
		b.Above = max(b.Above, min(s.Width-1-s.Below, b.Order-1))
	}
	return b
}

// Reach is the number of diagonals over the main one in the factor U, which row exchanges widen.
func (b Band) Reach() int { return b.Below + b.Above }

// FactorWidth is the number of diagonals in L and U together.
func (b Band) FactorWidth() int { return b.Below + 1 + b.Reach() }

// IsTridiagonal reports whether b has one diagonal on each side of the main one.
func (b Band) IsTridiagonal() bool { return b.Below == 1 && b.Above == 1 }

// Diagonals returns the strips of a tridiagonal matrix of order n: under, on and over the diagonal.
func Diagonals(n int) []Strip {
	return []Strip{
		{Order: n, Top: 1, Rows: max(n-1, 0), Below: 1, Width: 1},
		{Order: n, Rows: n, Width: 1},
		{Order: n, Rows: max(n-1, 0), Below: -1, Width: 1},
	}
}

// CommonBatch returns the batch shape that some stacks of matrices broadcast to.
func CommonBatch(arrays ...Array) []int {
	batches := make([][]int, len(arrays))
	for i, a := range arrays {
		batches[i], _, _ = shape.Split(a.Shape)
	}
	batch, _ := shape.Broadcast(batches...)
	return batch
}
