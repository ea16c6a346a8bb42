package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *blocked[T]) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	out, err := alloc(qr.Type, shape.Join(batch, n, n))
	if err != nil {
		return out, err
	}
	factors, data := qr.Handle.(*qrBatch[T]), backend.Slice[T](out)
	tolerance := backend.NewRankTolerance(qr.Type, m)
	eachMember(shape.Size(batch), e.nanoseconds(0, 2*n*n), func(member, workers int) {
		r, from := rowMajor(data, member*n*n, n), factors.member(member).r
		e.copyOn(workers, n, n, r, from)
		if revealRank {
			if j := e.dependentColumn(n, from, tolerance); j != noPivot {
				*r.at(j, j) = 0
			}
		}
	})
	return out, nil
}

// dependentColumn returns the first column of R whose diagonal element is noise, or noPivot.
func (e *blocked[T]) dependentColumn(n int, r mat[T], tolerance backend.RankTolerance) int {
	norms := pool.Get[float64](n) // Q keeps the lengths of A's columns
	defer pool.Put(norms)
	previous := 1.0
	for j := range n {
		norms[j] = norm(j+1, r.from(0, j))
		d, noise := scalar.Abs(*r.at(j, j)), 0.0
		sine := d / norms[j]
		if sine <= tolerance.Drop*previous {
			noise = tolerance.Sudden
		} else if sine <= tolerance.Small {
			noise = tolerance.Gradual
		}
		if d == 0 || noise > 0 && d <= noise*e.combinationSize(r, norms[:j]) {
			return j
		}
		previous = sine
	}
	return noPivot
}

// combinationSize returns Σ|cᵢ|·‖aᵢ‖ for the combination of the columns whose norms
// are given that comes nearest to the next column.
func (e *blocked[T]) combinationSize(r mat[T], norms []float64) (size float64) {
	j := len(norms)
	c := pool.Get[T](j)
	defer pool.Put(c)
	e.copy(j, 1, rowMajor(c, 0, 1), r.from(0, j))
	e.substitute(newTriangle(j, r, backend.Upper, backend.Plain), 1, rowMajor(c, 0, 1), 1)
	for i, length := range norms {
		size += scalar.Abs(c[i]) * length
	}
	return size
}
