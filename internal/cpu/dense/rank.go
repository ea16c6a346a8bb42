package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	f, ok := qr.Handle.(*lanes.QR)
	if !ok {
		return e.blockedR(qr, revealRank)
	}
	batch, m, n := shape.Split(qr.Shape)
	return host.Compute(qr.Type, shape.Join(batch, n, n), func(out backend.Array) error {
		if f.R(out); !revealRank {
			return nil
		}
		data, tolerance := backend.Slice[T](out), backend.NewRankTolerance(qr.Type, m)
		host.EachMember(shape.Size(batch), e.Nanoseconds(0, 2*n*n), func(member, _ int) {
			r := RowMajor(data, member*n*n, n)
			if j := e.dependentColumn(n, r, tolerance); j != NoPivot {
				*r.At(j, j) = 0
			}
		})
		return nil
	})
}

func (e *engine[T]) blockedR(qr backend.Array, revealRank bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	out, err := host.Alloc(qr.Type, shape.Join(batch, n, n))
	if err != nil {
		return out, err
	}
	factors, data := qr.Handle.(*QRBatch[T]), backend.Slice[T](out)
	tolerance := backend.NewRankTolerance(qr.Type, m)
	host.EachMember(shape.Size(batch), e.Nanoseconds(0, 2*n*n), func(member, workers int) {
		r, from := RowMajor(data, member*n*n, n), factors.Member(member).R
		e.CopyOn(workers, n, n, r, from)
		if revealRank {
			if j := e.dependentColumn(n, from, tolerance); j != NoPivot {
				*r.At(j, j) = 0
			}
		}
	})
	return out, nil
}

// dependentColumn returns the first column of R whose diagonal element is noise, or NoPivot.
func (e *Blocked[T]) dependentColumn(n int, r Mat[T], tolerance backend.RankTolerance) int {
	norms := pool.Get[float64](n) // Q keeps the lengths of A's columns
	defer pool.Put(norms)
	previous := 1.0
	for j := range n {
		norms[j] = norm(j+1, r.From(0, j))
		d, noise := scalar.Abs(*r.At(j, j)), 0.0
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
	return NoPivot
}

// combinationSize returns Σ|cᵢ|·‖aᵢ‖ for the combination of the columns whose norms
// are given that comes nearest to the next column.
func (e *Blocked[T]) combinationSize(r Mat[T], norms []float64) (size float64) {
	j := len(norms)
	c := pool.Get[T](j)
	defer pool.Put(c)
	e.Copy(j, 1, RowMajor(c, 0, 1), r.From(0, j))
	e.Substitute(NewTriangle(j, r, backend.Upper, backend.Plain), 1, RowMajor(c, 0, 1), 1)
	for i, length := range norms {
		size += scalar.Abs(c[i]) * length
	}
	return size
}
