package band

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// reviewBand scales and factors again those of some banded matrices that failed their screen.
func (e *engine[T]) reviewBand(suspects []lanes.Suspect, strips []backend.Strip, arrays []backend.Array) dense.Review[T] {
	if len(suspects) == 0 {
		return dense.Review[T]{}
	}
	band, members := backend.BandOf(strips), host.MemberFinder[T](backend.CommonBatch(arrays...), arrays)
	return e.NewReview(suspects, 1000+40*band.Order*band.FactorWidth(), func(member, workers int) dense.Redone[T] {
		a := bandLU[T]{Band: band, data: make([]T, band.Order*band.FactorWidth())}
		for j, strip := range strips {
			a.place(strip, members(j, member))
		}
		return e.redoBand(a, workers)
	})
}

// redoBand overwrites a matrix, which place has laid out, with its scaled form. Exchanges of columns
// would widen the band, so a matrix that still grows is factored by rotations.
func (e *engine[T]) redoBand(placed bandLU[T], workers int) dense.Redone[T] {
	a := placed.banded()
	r := dense.StartRedo(a)
	if r.Lost != dense.NoPivot {
		return r
	}
	a.ScaleTo(a.Mat, r.Scaling)
	f, room := bandLU[T]{a.Band, slices.Clone(placed.data), make([]int32, a.Order)}, pool.Get[T](e.ScreeningRoom(a.Order))
	defer pool.Put(room)
	r.Factors, r.Scaled = f, a
	bad, found := f.factorScreened(a.Screen(backend.TypeOf[T]()), room)
	if found == dense.Grown || bad != dense.NoPivot && *f.matrix().At(bad, bad) != 0 {
		copy(f.data, placed.data)
		r.Factors = f.factorByRotations()
		bad = f.matrix().BadPivot(a.Order)
	}
	if bad != dense.NoPivot {
		return dense.Redone[T]{Lost: bad}
	}
	if found != dense.Sound {
		r.Lost, _ = e.Judge(a, r.Factors, f.matrix(), workers)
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

func (g rowRotation[T]) apply(k int, x dense.Mat[T]) {
	top, bottom, c, s := x.Row(g.top, k), x.Row(g.bottom, k), scalar.Conj(g.c), scalar.Conj(g.s)
	for j, u := range top {
		top[j], bottom[j] = c*u+s*bottom[j], g.c*bottom[j]-g.s*u
	}
}

// factorByRotations overwrites the matrix with R.
func (f bandLU[T]) factorByRotations() bandQR[T] {
	q, a, n := bandQR[T]{r: f}, f.matrix(), f.Order
	clear(f.pivots)
	for j := range n {
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			if u, v := *a.At(j, j), *a.At(i, j); v != 0 {
				size := scalar.New[T](math.Hypot(scalar.Abs(u), scalar.Abs(v)), 0)
				g := rowRotation[T]{j, i, scalar.Shrink(u, size), scalar.Shrink(v, size)}
				g.apply(min(f.Reach()+1, n-j), a.From(0, j))
				*a.At(i, j), q.rotations = 0, append(q.rotations, g)
			}
		}
	}
	return q
}

func (q bandQR[T]) Solve(e *dense.Blocked[T], op backend.Op, k int, x dense.Mat[T], workers int) {
	if op.Conjugates() != op.Transposes() { // What is left is A or Aᴴ.
		x.Conjugate(q.r.Order, k)
		defer x.Conjugate(q.r.Order, k)
	}
	if !op.Transposes() {
		for _, g := range q.rotations {
			g.apply(k, x)
		}
		q.r.Solve(e, backend.Plain, k, x, workers)
		return
	}
	q.r.Solve(e, backend.Adjoint, k, x, workers)
	for _, g := range slices.Backward(q.rotations) {
		rowRotation[T]{g.top, g.bottom, scalar.Conj(g.c), -g.s}.apply(k, x)
	}
}
