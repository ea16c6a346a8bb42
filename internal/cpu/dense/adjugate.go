package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) Adjugate(lu backend.Array) (backend.Array, error) {
	defer e.separate(&lu)()
	return e.blockedAdjugate(lu)
}

func (e *engine[T]) blockedAdjugate(lu backend.Array) (backend.Array, error) {
	out, err := host.Alloc(lu.Type, lu.Shape)
	if err != nil {
		return out, err
	}
	batch, n, _ := shape.Split(lu.Shape)
	factors, data := lu.Handle.(*luBatch[T]), backend.Slice[T](out)
	host.EachMember(shape.Size(batch), e.Nanoseconds(n*n*n, 8*n*n), func(i, workers int) {
		f, x := factors.member(i), data[i*n*n:][:n*n]
		var scale wideNumber
		switch first, last, finite := f.zeroPivots(); {
		case !finite:
			scalar.FillNaN(x)
			return
		case first == NoPivot:
			scale = e.scaledInverse(f, x, workers)
		default:
			scale = e.nullProduct(f, first, last, x, workers)
		}
		for j, v := range x {
			x[j] = narrowed[T](scale.times(widen(v)))
		}
	})
	return out, nil
}

// zeroPivots returns the first and last zero on U's diagonal, and whether it is all finite.
func (f luFactor[T]) zeroPivots() (first, last int, finite bool) {
	first = NoPivot
	for i := range f.pivots {
		switch d := *f.At(i, i); {
		case !scalar.IsFinite(d):
			return 0, 0, false
		case d == 0 && first == NoPivot:
			first, last = i, i
		case d == 0:
			last = i
		}
	}
	return first, last, true
}

// scaledInverse sets x to s·A⁻¹ and returns det(A)/s. Taking for s a power of two midway
// between the extreme pivots keeps x in range even where the inverse is not.
func (e *Blocked[T]) scaledInverse(f luFactor[T], x []T, workers int) wideNumber {
	n := len(f.pivots)
	least, greatest := math.MaxInt, math.MinInt
	for i := range n {
		exponent := scalar.Exponent(*f.At(i, i))
		least, greatest = min(least, exponent), max(greatest, exponent)
	}
	middle := (least+greatest)/2 - 1
	clear(x)
	for i := range n {
		x[i*n+i] = scalar.Ldexp(T(1), middle)
	}
	e.solve(f, backend.Plain, n, RowMajor(x, 0, n), workers)
	return f.det().times(wideNumber{1, -middle})
}

// nullProduct sets x to v·wᵀ and returns c such that adj(A) = c·v·wᵀ, for an A whose first
// and last zero pivots are p and q. U·v = 0 with vₚ = 1, and wᵀ = yᵀ·L⁻¹·P where yᵀ·U = 0
// with y_q = 1. Then c is det(P) times the cofactor of U at (q, p).
func (e *Blocked[T]) nullProduct(f luFactor[T], p, q int, x []T, workers int) wideNumber {
	n := len(f.pivots)
	buffer := pool.Get[T](2 * n)
	defer pool.Put(buffer)
	clear(buffer)
	v, w := RowMajor(buffer, 0, 1), RowMajor(buffer, n, 1)
	*v.At(p, 0), *w.At(q, 0) = 1, 1
	for i := range p {
		*v.At(i, 0) = -*f.At(i, p)
	}
	for j := q + 1; j < n; j++ {
		*w.At(j, 0) = -*f.At(q, j)
	}
	if p > 0 {
		e.Substitute(NewTriangle(p, f.Mat, backend.Upper, backend.Plain), 1, v, workers)
	}
	if rest := q + 1; rest < n {
		e.Substitute(NewTriangle(n-rest, f.From(rest, rest), backend.Upper, backend.Transpose), 1, w.From(rest, 0), workers)
	}
	e.Substitute(NewTriangle(n, f.Mat, backend.Lower|backend.Strict, backend.Transpose), 1, w, workers)
	e.Permute(n-1, 0, f.pivots, 1, w, 1)

	c := f.diagonalProduct(p, q+1)
	if m := q - p; m > 0 {
		// Without row q and column p, U has a Hessenberg block between its zeros.
		block, minor := RowMajor(x, 0, m), e.newLUBatch(1, m)
		defer minor.Release()
		e.Copy(m, m, block, f.From(p, p+1))
		block.Keep(m, m, -1, m)
		e.factorLU(minor.member(0), block, workers)
		if c = c.times(minor.member(0).det()); m%2 == 1 {
			c.value = -c.value
		}
	}
	e.Multiply(&Gemm[T]{M: n, N: n, K: 1, C: RowMajor(x, 0, n), A: v, B: w, Scale: 1}, workers)
	return c
}
