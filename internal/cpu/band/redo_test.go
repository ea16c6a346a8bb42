package band

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// inLanes is enough members for the lanes of any set and type.
const inLanes = 33

// Equilibration does not recover the units of a banded matrix that is scaled on both sides.
func TestBandsScaledOnBothSides(t *testing.T) {
	const n = 40
	c, strips := New(kernel.Sets()[0]), backend.Diagonals(n)
	for _, typ := range []backend.Type{backend.Float64, backend.Complex128} {
		r := rig{ref.NewRig(t, typ)}
		solve := func(a, b ref.Array, op backend.Op, check bool) (ref.Array, error) {
			return ref.FromResult(c.BandSolveOnce(strips, r.strips(strips, a.Members()...), r.Host(b), op, check))
		}
		for range 20 {
			exponents := r.Perm(400)
			rows, cols := func(i int) int { return exponents[i] - 200 }, func(j int) int { return exponents[n+j] - 200 }
			r.SolvesScaled(solve, 1, ref.Banded(r.Normal(n, n), 1, 1), rows, cols, "tridiagonal")
		}
	}
}

func TestHardBands(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		solvers := func(outline func(n int) []backend.Strip) []ref.Solver {
			return []ref.Solver{func(a, b ref.Array, op backend.Op, check bool) (ref.Array, error) {
				strips := outline(a.Rows())
				return ref.FromResult(c.BandSolve(r.Must(c.BandLU(strips, r.strips(strips, a.Members()...))), r.Host(b), op, check))
			}, func(a, b ref.Array, op backend.Op, check bool) (ref.Array, error) {
				strips := outline(a.Rows())
				return ref.FromResult(c.BandSolveOnce(strips, r.strips(strips, a.Members()...), r.Host(b), op, check))
			}}
		}
		for _, count := range []int{1, inLanes} {
			for _, solve := range append(solvers(backend.Diagonals), solvers(func(n int) []backend.Strip { return byRows(n, 2, 1) })[0]) {
				r.HardTridiagonals(solve, count)
			}
			r.HardSystems(solvers(func(n int) []backend.Strip { return byRows(n, n-1, n-1) })[1], count, 14)
		}
	})
}
