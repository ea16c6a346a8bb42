package linalg

import (
	"errors"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// solver leaves to the CPU what the device will not factor, and counts that.
func (r rig) solver(f func(op backend.Op, check bool) call, operands func(a, b ref.Array) []ref.Array, declined *int) ref.Solver {
	return func(a, b ref.Array, op backend.Op, check bool) (ref.Array, error) {
		x, err := r.on(r.gpu, f(op, check), operands(a, b)...)
		if errors.Is(err, errors.ErrUnsupported) {
			*declined++
			x, err = r.on(host, f(op, check), operands(a, b)...)
		}
		if err != nil {
			return ref.Array{}, err
		}
		return ref.FromHost(x), nil
	}
}

// delicate returns a tridiagonal matrix that fails the probe, but keeps a digit or two.
func (r rig) delicate(n int) ref.Array {
	a := ref.Identity(n)
	a.Row(n - 2)[n-1], a.Row(n - 1)[n-2], a.Row(n - 1)[n-1] = 1, 1, complex(1+16*r.Type.Epsilon(), 0)
	return a
}

func TestScreen(t *testing.T) {
	eachType(t, func(r rig) {
		var declined int
		dense := r.solver(solve, func(a, b ref.Array) []ref.Array { return []ref.Array{a, b} }, &declined)
		for _, s := range []size{{5, 3}, {3, 20}, {1, r.overflowing(1)}} {
			declined = 0
			r.SolvesScaled(dense, s.count, r.delicate(s.n), ref.Unscaled, ref.Unscaled, s)
			r.SolvesScaled(dense, s.count, r.Normal(s.n, s.n), ref.Unscaled, ref.Unscaled, s)
			if declined > 0 {
				r.Errorf("%v: sound factors were left to the CPU", s)
			}
			r.HardSystems(dense, s.count, s.n)
		}
		r.HardTridiagonals(dense, 1)
	})
}

func TestTridiagonalScreen(t *testing.T) {
	eachType(t, func(r rig) {
		var declined, n int
		solve := r.solver(func(op backend.Op, check bool) call {
			return func(b backend.Backend, in []array) (array, error) {
				return bandSolve([]backend.Strip{{Order: n, Rows: n, Below: 1, Width: 3}}, op, check)(b, in)
			}
		}, func(a, b ref.Array) []ref.Array {
			n = a.Rows()
			return []ref.Array{b, ref.Tabulate([]int{a.Shape[0], n, 3}, func(at []int) complex128 {
				if j := at[1] + at[2] - 1; j >= 0 && j < n {
					return a.At(at[0], at[1], j)
				}
				return ref.NaN
			})}
		}, &declined)
		if r.SolvesScaled(solve, 3, r.delicate(9), ref.Unscaled, ref.Unscaled); declined > 0 {
			r.Error("sound factors were left to the CPU")
		}
		r.HardTridiagonals(solve, 3)
	})
}
