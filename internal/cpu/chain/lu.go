package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// A suspect is a member whose factors failed their screen. A large batch has a few by chance,
// so the back end factors and solves each on its own, with all its care, and the chain goes on.
type suspect struct {
	block uintptr // the address of the factors that these stand in for
	lane  int
	lu    backend.Array
}

// lu returns the factors, and keeps their pivots under a key. A suspect that all members share stops the chain,
// since it would be factored again in every lane.
func (l *lowering[T]) lu(a view, shared bool) view {
	batch, n, _ := shape.Split(a.shape)
	pivotCells, roomCells := l.solver.LUCells(n)
	factors, pivots, room := l.copyOf(a, a), l.fresh(shape.Join(batch, 1, pivotCells), a), l.fresh(shape.Join(batch, 1, roomCells), a)
	l.eachStack(8*n, n*n*(n+8)/2, func(r *runner[T], blocks int, g []kernel.Grid) {
		for block := range blocks {
			r.forget(func(s suspect) bool { return s.block == start(g[0], block) })
		}
		r.group.LU(blocks, g[0], g[1], g[2], n, func(block, lane int) {
			if r.troubled = r.troubled || shared; r.troubled {
				return
			}
			lu, err := r.env.Backend.LU(r.member(g[3], block, lane, n, n))
			if r.troubled = err != nil; err == nil {
				r.suspects = append(r.suspects, suspect{start(g[0], block), lane, lu})
			}
		})
	}, factors, pivots, room, a)
	l.known["pivots "+factors.String()] = pivots
	return factors
}

func (l *lowering[T]) solve(s backend.Solving, factors, b view, out backend.Value) view {
	x := l.copyOf(b.broadcast(l.shapeOf(out)), factors, b)
	_, n, k := shape.Split(x.shape)
	l.eachStack(4*n, n*k*(2*n+4), func(r *runner[T], blocks int, g []kernel.Grid) {
		var amendments []func()
		for block := range blocks {
			for _, m := range r.suspects {
				if m.block == start(g[1], block) {
					b := r.member(g[0], block, m.lane, n, k)
					amendments = append(amendments, func() { r.solveAlone(g[0], block, m, b, s.Op) })
				}
			}
		}
		r.group.Solve(blocks, g[0], g[1], g[2], n, k, s.Op)
		for _, amend := range amendments {
			amend()
		}
	}, x, factors, l.known["pivots "+factors.String()])
	return x
}

// solveAlone sets a suspect's lane in a block of x to op(A)⁻¹·B. A singular A stops the chain.
func (r *runner[T]) solveAlone(x kernel.Grid, block int, m suspect, b backend.Array, op backend.Op) {
	solution, err := r.env.Backend.Solve(m.lu, b, op, true)
	if err != nil {
		r.troubled = true
		return
	}
	k := host.Columns(b)
	for i, v := range backend.Slice[T](solution) {
		*r.element(x, block, m.lane, i/k, i%k) = v
	}
	host.Free(solution)
}

// member copies a matrix out of its lane.
func (r *runner[T]) member(g kernel.Grid, block, lane, rows, cols int) backend.Array {
	data := make([]T, rows*cols)
	for i := range data {
		data[i] = *r.element(g, block, lane, i/cols, i%cols)
	}
	return backend.FromSlice(data, []int{rows, cols})
}

// forget drops the suspects that are stale.
func (r *runner[T]) forget(stale func(suspect) bool) {
	r.suspects = slices.DeleteFunc(r.suspects, func(s suspect) bool {
		if stale(s) {
			host.Free(s.lu)
		}
		return stale(s)
	})
}

func start(g kernel.Grid, block int) uintptr { return g.At + uintptr(block*g.Next) }
