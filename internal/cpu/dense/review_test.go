package dense

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// inLanes is enough members for the lanes of any set and type.
const inLanes = 33

func (r rig) denseSolver(c *Routines) ref.Solver {
	return func(a, b ref.Array, op backend.Op, check bool) (ref.Array, error) {
		return ref.FromResult(c.Solve(r.Must(c.LU(r.Host(a))), r.Host(b), op, check))
	}
}

func TestHardDenseSystems(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		solve := r.denseSolver(c)
		for _, count := range []int{1, inLanes} {
			r.HardTridiagonals(solve, count)
			r.HardSystems(solve, count, 3)
			r.HardSystems(solve, count, 14)
			r.Refuses(solve, count, ref.Square(1, 2, 3, 4, 5, 6, 7, 8, 9))
			r.Refuses(solve, count, ref.Hilbert(15))
			r.SolvesScaled(solve, count, ref.Hilbert(map[backend.Type]int{backend.Float32: 5, backend.Float64: 10}[r.Type.Real()]), ref.Unscaled, ref.Unscaled)
		}
		r.HardSystems(solve, 1, 60)
	})
}

// At this order the growth overflows single precision, and the factorization works in panels.
func TestLargeHardSystems(t *testing.T) {
	c := New(kernel.Sets()[0])
	r := newRig(t, nil, backend.Float32)
	r.HardSystems(r.denseSolver(c), 1, 200)
}

// Its inverse is huge, but no small change of its elements makes a triangular matrix singular.
func TestScalingOfRowsAndColumnsIsNeverRefused(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		const n = 70
		lower := ref.Wilkinson(n + 1)
		for _, a := range []ref.Array{ref.Matrix(n, n, func(i, j int) complex128 { return lower.At(i, j) }), ref.Banded(r.Dominant(n, n), 2, 1)} {
			rows, cols := r.Normal(n), r.Normal(n)
			a = a.Entries(func(i, j int, x complex128) complex128 {
				return x * complex(math.Exp(5*(real(rows.Data[i])+real(cols.Data[j]))), 0)
			})
			if _, err := r.denseSolver(c)(r.Shuffled(a), r.Normal(n, 1), backend.Plain, true); err != nil {
				r.Error(err)
			}
		}
	})
}

// Neither equilibration nor the matching recovers the units of a sparse matrix that is scaled on both sides.
func TestSparseMatricesScaledOnBothSides(t *testing.T) {
	c := New(kernel.Sets()[0])
	for _, typ := range []backend.Type{backend.Float64, backend.Complex128} {
		r := newRig(t, nil, typ)
		const n = 40
		for range 20 {
			exponents := r.Perm(400)
			rows, cols := func(i int) int { return exponents[i] - 200 }, func(j int) int { return exponents[n+j] - 200 }
			sparse := r.Dominant(n, n).Entries(func(i, j int, x complex128) complex128 {
				if i != j && r.IntN(n) > 2 {
					return 0
				}
				return x
			})
			r.SolvesScaled(r.denseSolver(c), 1, r.Shuffled(sparse), rows, cols, "sparse")
		}
	}
}

func TestDeterminantsOfRedoneMembers(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		const n = 30
		last := r.Positive(n)
		a := ref.Wilkinson(n).Entries(func(i, j int, x complex128) complex128 {
			if j == n-1 {
				return last.Data[i]
			}
			return x / complex(float64(1+j%3), 0)
		}).Rounded(r.Type)
		for _, count := range []int{1, inLanes} {
			lu := r.Must(c.LU(r.Host(a.Repeated([]int{count}))))
			det := r.Read(c.Det(lu, backend.DetValue)).Data[count-1]
			r.Near(ref.Square(det), r.Read(c.Det(r.Must(c.LU(r.Host(a.Transposed()))), backend.DetValue)).As(1, 1), real(det), "Det")
			r.Solves(a, r.Read(c.Adjugate(lu)).Member([]int{count - 1}), ref.Identity(n).Turned(det), "Adjugate")
		}
	})
}

// The slow way must be rare on ordinary matrices, and must be taken by singular ones.
func TestScreenTellsOrdinaryFromSingular(t *testing.T) {
	c := New(kernel.Sets()[0])
	for _, typ := range []backend.Type{backend.Float32, backend.Complex128} {
		r := newRig(t, nil, typ)
		for _, n := range []int{2, 4, 16} {
			const count = 500
			lu := r.Must(c.LU(r.Host(r.Normal(count, n, n))))
			if redone := redoneCount(lu); redone > count/100 {
				t.Errorf("%v: %d of %d random matrices of order %d were redone", typ, redone, count, n)
			}
			for range 100 {
				r.Refuses(r.denseSolver(c), 1, r.Deficient(n), n)
			}
		}
	}
}

func (r *Review[T]) count() int { return len(r.redone) }

func redoneCount(lu backend.Array) int { return lu.Handle.(interface{ count() int }).count() }
