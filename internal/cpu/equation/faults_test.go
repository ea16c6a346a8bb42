package equation

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestFaults(t *testing.T) {
	one, zero, nan := square(1), square(0), square(complex(math.Inf(1), 0))
	generator := square(-0.3, 0.1, 0.2, 0.7, -0.9, 0.2, 0.1, 0.6, -0.7) // Its rows sum to 0, but for rounding.
	jordan := turned(shift(4).Plus(eye(4)))
	for fault, problems := range map[backend.Fault]map[string]problem{
		backend.NotUnique: {
			"1 and −1":                  newProblem("Sylvester", one, square(-1), one),
			"a hidden Jordan block":     newProblem("Sylvester", jordan, square(-1), last(4)),
			"many solutions":            newProblem("Sylvester", generator, generator.Scaled(-1), ref.Zeros(3, 3)),
			"a Markov generator":        newProblem("Lyapunov", generator, eye(3)),
			"a saddle":                  newProblem("Lyapunov", turned(diagonal(0.3, -0.3, 1, 2)), eye(4)),
			"a rotation":                newProblem("DiscreteLyapunov", rotation(1), eye(2)),
			"a rotation without noise":  newProblem("DiscreteLyapunov", rotation(2), ref.Zeros(2, 2)),
			"a Markov chain":            newProblem("DiscreteLyapunov", generator.Plus(eye(3)), eye(3)),
			"reciprocal eigenvalues":    newProblem("DiscreteLyapunov", turned(diagonal(3, 1.0/3, 0, 0.5)), eye(4)),
			"a fourfold root at 1":      newProblem("DiscreteLyapunov", jordan, eye(4)),
			"an autoregression's trend": newProblem("DiscreteLyapunov", square(1.3, -0.3, 1, 0), diagonal(1, 0)),
		},
		backend.NotStabilizing: {
			"no input":                     dare(square(2), zero, one, one),
			"no input in continuous time":  care(one, zero, one, one),
			"a mode out of reach":          dare(turned(diagonal(2, 0.5, 0.25, 0)), turned(eye(4).Minus(diagonal(1, 0, 0, 0))), eye(4), eye(4)),
			"a rotation out of reach":      dare(rotation(1), ref.Zeros(2, 1), eye(2), one),
			"an integrator without a cost": dare(one, one, zero, one),
			"a rotation without a cost":    dare(rotation(1), eye(2), ref.Zeros(2, 2), eye(2)),
			"one mode without a cost":      dare(turned(diagonal(1, 2, 0.5, 3)), eye(4), turned(diagonal(0, 1, 1, 1)), eye(4)),
			"a speed's cost alone":         care(shift(2), last(2), diagonal(0, 1), one),
			"a closed loop on the axis":    care(square(3, 1, 4, 2), rows(2, 1, 1), square(-11, -5, -5, -2), one),
			"no real solution":             care(zero, one, square(-1), one),
			"no cost at all":               dare(square(0.5), one, zero, zero),
		},
		backend.SingularCost: {
			"R = 0":        care(one, one, one, zero),
			"R of rank 1":  care(eye(2), eye(2), eye(2), square(0.1, 0.3, 0.3, 0.9)),
			"a skew R too": care(eye(2), eye(2), eye(2), square(0, 1, -1, 0)),
		},
		backend.NotFinite: {
			"B":           newProblem("Sylvester", one, nan, one),
			"C":           newProblem("Sylvester", one, one, nan),
			"Q":           newProblem("DiscreteLyapunov", zero, nan),
			"Riccati's B": care(square(-1), nan, one, one),
			"Riccati's Q": dare(zero, one, nan, one),
			"Riccati's R": dare(zero, one, one, nan),
		},
	} {
		for name, p := range problems {
			for _, typ := range []backend.Type{backend.Float64, backend.Complex64} {
				p.solveAloneAndInLanes(typ, func(_ array, err error) { wantFault(t, name+", "+typ.String(), err, 0, fault) })
			}
		}
	}
	for typ, large := range map[backend.Type]complex128{backend.Float32: 3e38, backend.Complex128: 1.7e308} {
		for _, p := range []problem{newProblem("DiscreteLyapunov", square(0.5), square(large)), dare(square(3), one, square(large/2), square(large/2))} {
			p.solveAloneAndInLanes(typ, func(_ array, err error) { wantFault(t, p.kind, err, 0, backend.Overflow) })
		}
	}
}

// Rounding in the squares of a matrix that is far from normal can make its powers vanish. All of these operands are exact.
func TestAHiddenModeOnTheBoundaryIsRefused(t *testing.T) {
	const n = 4
	r := ref.NewSource(backend.Float64, 5)
	for trial := range 140 {
		basis, inverse := eye(n), eye(n)
		for range 3 + trial%6 {
			shear, at := ref.Zeros(n, n), r.Perm(n)
			shear.Row(at[0])[at[1]] = complex(float64(r.IntN(7)-3), 0)
			basis, inverse = basis.Times(eye(n).Plus(shear)), eye(n).Minus(shear).Times(inverse)
		}
		a := basis.Times(diagonal(1, 0.875, -0.625, 0.125)).Times(inverse)
		q, noise := inverse.Adjoint().Times(diagonal(0, 1, 2, 3)).Times(inverse), eye(n).Scaled(float64(trial%2))
		for _, p := range []problem{
			newProblem("DiscreteLyapunov", a, noise), newProblem("Lyapunov", a.Minus(eye(n)), noise),
			dare(a, basis, q, eye(n)), care(a.Minus(eye(n)), basis, q, eye(n)),
		} {
			for _, typ := range []backend.Type{backend.Float32, backend.Float64} {
				if x, err := p.solve(fastest, typ, true); err == nil {
					t.Errorf("trial %d, %v %s: got %v", trial, typ, p.kind, x)
				}
			}
		}
	}
}
