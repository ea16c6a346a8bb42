package backend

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
