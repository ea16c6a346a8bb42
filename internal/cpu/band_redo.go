package cpu

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

func (f bandLU[T]) solve(e *blocked[T], op backend.Op, k int, x mat[T], workers int) {
	e.solveBand(f, op, k, x, workers)
}

// reviewBand looks again at the suspects among the matrices that some strips make up.
func (e *blocked[T]) reviewBand(suspects []lanes.Suspect, strips []backend.Strip, arrays []backend.Array) review[T] {
	if len(suspects) == 0 {
		return review[T]{}
	}
	band, members := backend.BandOf(strips), memberFinder[T](backend.CommonBatch(arrays...), arrays)
	return e.newReview(suspects, 1000+40*band.Order*band.FactorWidth(), func(member, workers int) redone[T] {
		a := bandLU[T]{Band: band, data: make([]T, band.Order*band.FactorWidth())}
		for j, strip := range strips {
			a.place(strip, members(j, member))
		}
		return e.redoBand(a, workers)
	})
}

// redoBand overwrites a placed matrix with its scaled form. Exchanges of columns
// would widen the band, so a matrix that still grows is factored by rotations.
func (e *blocked[T]) redoBand(placed bandLU[T], workers int) redone[T] {
	a := bandMatrix[T]{placed.matrix(), placed.Band}
	r := startRedo(a)
	if r.lost != noPivot {
		return r
	}
	a.scaleTo(a.mat, r.scaling)
	f, room := bandLU[T]{a.Band, slices.Clone(placed.data), make([]int32, a.Order)}, pool.Get[T](e.screeningRoom(a.Order))
	defer pool.Put(room)
	r.factors, r.scaled = f, a
	bad, found := f.factorScreened(room)
	if found == grown || bad != noPivot && *f.matrix().at(bad, bad) != 0 {
		copy(f.data, placed.data)
		r.factors = f.factorByRotations()
		bad = f.matrix().badPivot(a.Order)
	}
	if bad != noPivot {
		return redone[T]{lost: bad}
	}
	if found != sound {
		r.lost, _ = e.judge(a, r.factors, f.matrix(), workers)
	}
	return r
}

// A bandQR is A = Q·R. R has the outline of U, and is held as a bandLU whose L is the identity.
type bandQR[T backend.Number] struct {
	r         bandLU[T]
	rotations []rowRotation[T] // Qᴴ applies them in order
}

// A rowRotation is the unitary matrix [c̄ s̄; −s c] on two rows.
type rowRotation[T backend.Number] struct {
	top, bottom int
	c, s        T
}

func (g rowRotation[T]) apply(k int, x mat[T]) {
	top, bottom, c, s := x.row(g.top, k), x.row(g.bottom, k), scalar.Conj(g.c), scalar.Conj(g.s)
	for j, u := range top {
		top[j], bottom[j] = c*u+s*bottom[j], g.c*bottom[j]-g.s*u
	}
}

// factorByRotations overwrites a placed matrix with R.
func (f bandLU[T]) factorByRotations() bandQR[T] {
	q, a, n := bandQR[T]{r: f}, f.matrix(), f.Order
	clear(f.pivots)
	for j := range n {
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			if u, v := *a.at(j, j), *a.at(i, j); v != 0 {
				size := scalar.New[T](math.Hypot(scalar.Abs(u), scalar.Abs(v)), 0)
				g := rowRotation[T]{j, i, scalar.Shrink(u, size), scalar.Shrink(v, size)}
				g.apply(min(f.Reach()+1, n-j), a.from(0, j))
				*a.at(i, j), q.rotations = 0, append(q.rotations, g)
			}
		}
	}
	return q
}

func (q bandQR[T]) solve(e *blocked[T], op backend.Op, k int, x mat[T], workers int) {
	if op.Conjugates() != op.Transposes() { // What is left is A or Aᴴ.
		x.conjugate(q.r.Order, k)
		defer x.conjugate(q.r.Order, k)
	}
	if !op.Transposes() {
		for _, g := range q.rotations {
			g.apply(k, x)
		}
		e.solveBand(q.r, backend.Plain, k, x, workers)
		return
	}
	e.solveBand(q.r, backend.Adjoint, k, x, workers)
	for _, g := range slices.Backward(q.rotations) {
		rowRotation[T]{g.top, g.bottom, scalar.Conj(g.c), -g.s}.apply(k, x)
	}
}
