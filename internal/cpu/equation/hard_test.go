package equation

import (
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// A hard problem has a solution, which is given if it has a closed form.
type hard struct {
	name string
	problem
	want  array
	bound float64 // of the gap to want, in ε
}

var (
	eye, square = ref.Identity, ref.Square
	care        = func(operands ...array) problem { return newProblem("Riccati", operands...) }
	dare        = func(operands ...array) problem { return newProblem("DiscreteRiccati", operands...) }
)

// shift has ones above the diagonal.
func shift(n int) array {
	a := ref.Zeros(n, n)
	for i := 1; i < n; i++ {
		a.Row(i - 1)[i] = 1
	}
	return a
}

// last returns the last unit vector.
func last(n int) array {
	b := ref.Zeros(n, 1)
	b.Data[n-1] = 1
	return b
}

// turned returns V·A·V for a reflection V, whose elements are exact if the order is 4.
func turned(a array) array {
	n := a.Rows()
	v := eye(n).Entries(func(_, _ int, x complex128) complex128 { return x - complex(2/float64(n), 0) })
	return v.Times(a).Times(v)
}

func rotation(angle float64) array {
	sin, cos := math.Sincos(angle)
	return square(complex(cos, 0), complex(-sin, 0), complex(sin, 0), complex(cos, 0))
}

// inUnits rescales the states of a Riccati or Lyapunov equation, so that its solution becomes D·X·D.
func inUnits(p problem, d ...complex128) problem {
	scale, inverse := diagonal(d...), diagonal(d...).Entries(func(i, j int, _ complex128) complex128 { return eye(len(d)).At(i, j) / d[i] })
	if len(p.operands) == 2 {
		return newProblem(p.kind, scale.Times(p.operands[0]).Times(inverse), scale.Times(p.operands[1]).Times(scale))
	}
	return newProblem(p.kind, inverse.Times(p.operands[0]).Times(scale), inverse.Times(p.operands[1]), scale.Times(p.operands[2]).Times(scale), p.operands[3])
}

// riccatiProblems are of the kinds in the CAREX and DAREX collections (Benner, Laub and Mehrmann, 1995).
func riccatiProblems() []hard {
	const small, tiny = 0x1p-20, 0x1p-26
	root, one, unknown := cmplx.Sqrt, square(1), array{}
	mass := care(shift(2), last(2), diagonal(1, 2), one)
	weak, golden := root(1+small*small), (1+root(5))/2
	weakCross := 1 / (2 + weak)
	modes := func(f func(k complex128) complex128) array { return turned(diagonal(f(0), f(1), f(2), f(3))) }
	heat := shift(30).Plus(shift(30).Adjoint()).Minus(eye(30).Scaled(2)).Scaled(961)
	slow := (tiny*tiny + root(tiny*tiny*tiny*tiny+4*tiny*tiny)) / 2
	return []hard{
		{"a mass", mass, square(2, 1, 1, 2), 4},
		{"a mass in odd units", inUnits(mass, 0x1p-40, 0x1p50), square(0x1p-79, 0x1p10, 0x1p10, 0x1p101), 4},
		{"a mode that is neither reached nor seen", care(square(4, 3, -4.5, -3.5), rows(2, 1, -1), square(9, 6, 6, 4), one), square(9, 6, 6, 4).Turned(1 + root(2)), 64},
		{"barely stabilizable", care(diagonal(1, -2), rows(2, small, 0), square(1, 1, 1, 1), one),
			square((1+weak)/(small*small), weakCross, weakCross, (1-small*small*weakCross*weakCross)/4), 8},
		{"an input of 1e-30", care(one, square(1e-30), one, one), square(2e60), 8},
		{"a nearly singular R", care(diagonal(-0.1, -0.02), square(0.1, 0, 0.001, 0.01), square(100, 1000, 1000, 10000), square(1+1e-8, 1, 1, 1)), unknown, 0},
		{"a large coupling", care(shift(2).Scaled(1e7), last(2), eye(2), one), square(root(1+2e7)/1e7, 1, 1, root(1+2e7)), 8},
		{"a mode near 0", care(square(1+tiny, 1, 1, 1+tiny), eye(2), eye(2).Scaled(tiny*tiny), eye(2)),
			square(1, 1, 1, 1).Turned((2 + tiny + root((2+tiny)*(2+tiny)+tiny*tiny)) / 2).Plus(square(1, -1, -1, 1).Turned(tiny * (1 + root(2)) / 2)), 8},
		{"an indefinite Q near the axis", care(square(3-small, 1, 4, 2-small), rows(2, 1, 1), square(4*small-11, 2*small-5, 2*small-5, 2*small-2), one), square(2, 1, 1, 1), 0x1p22},
		{"large modes and a large R", care(modes(func(k complex128) complex128 { return (k + 1) / small }), eye(4), eye(4), eye(4).Scaled(1/small)),
			modes(func(k complex128) complex128 { return (k + 1 + root((k+1)*(k+1)+small*small*small)) / (small * small) }), 16},
		{"oscillations near the axis", care(square(-1e-6, 1, 0, 0, -1, -1e-6, 0, 0, 0, 0, 1e-6, 1, 0, 0, -1, 1e-6), rows(4, 1, 1, 1, 1), rows(4, 1, 1, 1, 1).Times(rows(1, 1, 1, 1, 1)), one), unknown, 0},
		{"a stiff actuator", care(square(0, 0.4, 0, 0, 0, 0, 0.345, 0, 0, -0.524e6, -0.465e6, 0.262e6, 0, 0, 0, -1e6), last(4).Scaled(1e6), diagonal(1, 0, 1, 0), one), unknown, 0},
		{"a chain of 21 integrators", care(shift(21), last(21), eye(21).Minus(shift(21).Adjoint().Times(shift(21))), one), unknown, 0},
		{"heat in a rod", care(heat, last(30).Scaled(31), eye(30).Scaled(1.0/31), one), unknown, 0},
		{"an indefinite R", care(square(-1), rows(1, 2, 1), one, diagonal(1, -1)), square(1.0 / 3), 4},
		{"no cost on a stable state", care(turned(shift(4).Minus(eye(4))), last(4), ref.Zeros(4, 4), one), ref.Zeros(4, 4), 0},
		{"no cost on an unstable state", care(one, one, square(0), one), square(2), 4},

		{"not the first solution found", dare(square(2), one, square(0), one), square(3), 4},
		{"a singular R", dare(square(2, -1, 1, 0), rows(2, 1, 0), diagonal(0, 1), square(0)), eye(2), 4},
		{"an R of rank 1 and an indefinite Q", dare(square(0, 1, 0, -1), square(1, 0, 2, 1), square(-4, -4, -4, 7).Scaled(1.0/11), square(9, 3, 3, 1)), unknown, 0},
		{"a singular A", dare(shift(2), last(2), square(1, 2, 2, 4), one), square(1, 2, 2, 2+root(5)), 4},
		{"singular A and R, and an indefinite Q", dare(shift(3).Times(diagonal(0, 0.1, 0.01)), rows(3, 1, 0, 0, 0, 0, 1), diagonal(1e5, 1e3, -10), diagonal(0, 1)), unknown, 0},
		{"a costly input", dare(square(4, 3, -4.5, -3.5), rows(2, 1, -1), square(9, 6, 6, 4), square(1e6)), square(9, 6, 6, 4).Turned((1 + root(1+4e6)) / 2), 1e5}, // Its condition number is 3e4.
		{"a badly scaled A", dare(shift(2).Scaled(1e6), last(2), eye(2), one), diagonal(1, 1+1e12), 4},
		{"large costs", dare(modes(func(k complex128) complex128 { return k }), eye(4), eye(4).Scaled(1e6), eye(4).Scaled(1e6)),
			modes(func(k complex128) complex128 { return 1e6 * (k*k + root(k*k*k*k+4)) / 2 }), 32},
		{"a slow plant with a delay", dare(shift(4).Adjoint().Plus(diagonal(1-1e-8, 0, 0, 0)), rows(4, 1e-8, 0, 0, 0), diagonal(0, 0, 0, 1), square(0.25)), unknown, 0},
		{"a random walk with little noise", dare(one, one, square(tiny*tiny), one), square(slow), 1 / tiny},
		{"modes near both 1 and −1", dare(diagonal(1, -1), eye(2), eye(2).Scaled(0x1p-70), eye(2)), eye(2).Scaled(0x1p-35 + 0x1p-71), 8},
		{"a complex rotation", dare(square(1i), one, one, one), square(golden), 4},
		{"a delay of 30", dare(shift(30), last(30), eye(30), one), eye(30).Entries(func(i, _ int, x complex128) complex128 { return x * complex(float64(i+1), 0) }), 4},
		{"costs of 1e300", dare(one, one, square(1e300), square(1e300)), square(1e300 * golden), 4},
		{"costs of 1e-300", dare(one, one, square(1e-300), square(1e-300)), square(1e-300 * golden), 4},
	}
}

func linearProblems() []hard {
	lyapunov := func(a, q array) problem { return newProblem("Lyapunov", a, q) }
	discrete := func(a, q array) problem { return newProblem("DiscreteLyapunov", a, q) }
	one, unknown := square(1), array{}
	return []hard{
		{"unstable but unique", discrete(square(2), square(3)), square(-1), 1},
		{"defective", lyapunov(square(-1, 1, 0, -1), eye(2)), square(0.75, 0.25, 0.25, 0.5), 4},
		{"defective in odd units", lyapunov(square(1, 0x1p80, 0, 1), diagonal(0x1p80, 0x1p-80)), square(-0.75*0x1p80, 0.25, 0.25, -0.5*0x1p-80), 4},
		{"stiff", lyapunov(diagonal(-1e-20, -1), eye(2)), diagonal(0.5e20, 0.5), 4},
		{"a long chain", lyapunov(shift(20).Minus(eye(20).Scaled(0.1)), eye(20)), unknown, 0},
		{"a hidden Jordan block", discrete(turned(shift(4).Plus(eye(4).Scaled(0.875))), eye(4)), unknown, 0},
		{"near a unit root", discrete(square(1-0x1p-40), one), square(0x1p39 + 0.25), 0x1p20},
		{"near −1", discrete(turned(diagonal(-1+0x1p-30, 0.5, 3, 0)), eye(4)), unknown, 0},
		{"a slow rotation", discrete(rotation(1).Scaled(1-1e-10), eye(2)), unknown, 0},
		{"nilpotent", discrete(shift(3), eye(3)), diagonal(3, 2, 1), 0},
		{"Q of 1e300", discrete(square(0.5), square(3e300)), square(4e300), 2},
		{"Q of 1e-300", discrete(square(0.5), square(3e-300)), square(4e-300), 2},
		{"A of 1e200", lyapunov(square(-1, 1, 0, -1).Scaled(1e200), eye(2)), square(0.75, 0.25, 0.25, 0.5).Scaled(1e-200), 4},
		{"a singular A", newProblem("Sylvester", turned(shift(4)), rotation(1), rows(4, 1, 2, 3, 4, 5, 6, 7, 8)), unknown, 0},
	}
}

func (p problem) typ() backend.Type {
	for _, a := range p.operands {
		if !a.Identical(a.Rounded(backend.Float64)) {
			return backend.Complex128
		}
	}
	return backend.Float64
}

// solveAloneAndInLanes calls check with each way's solution of the last member, and its error.
func (p problem) solveAloneAndInLanes(typ backend.Type, check func(x array, err error)) {
	check(p.solve(fastest, typ, true))
	if p.operands[0].Rows() <= 4 {
		count := 128 / typ.Real().Size()
		x, err := p.each(func(a array) array { return a.Repeated([]int{count}) }).solve(fastest, typ, true)
		if err == nil {
			x = x.Member([]int{count - 1})
		}
		check(x, err)
	}
}

func TestHardEquations(t *testing.T) {
	for _, h := range append(riccatiProblems(), linearProblems()...) {
		for _, typ := range []backend.Type{h.typ(), backend.Complex128} {
			h.solveAloneAndInLanes(typ, func(x array, err error) {
				if err != nil {
					t.Errorf("%s, %v: %v", h.name, typ, err)
					return
				}
				residual, miss := h.residual(x)/roundoff, 0.0
				if h.want.Data != nil {
					miss = gap(x, h.want) / roundoff
				}
				if residual > 2 || !(miss <= h.bound) || h.want.Data == nil && math.IsNaN(residual) {
					t.Errorf("%s, %v: the residual is %.3g ε, and the error %.3g ε", h.name, typ, residual, miss)
				}
			})
		}
	}
}

// A small residual in norm says nothing of X's small elements. The Cayley transform, unlike doubling, does depend on the units.
func TestTheUnitsOfTheStatesDoNotMatter(t *testing.T) {
	const count, n = 64, 5
	for _, typ := range []backend.Type{backend.Float32, backend.Float64} {
		r := ref.NewSource(typ, 4)
		for _, kind := range kinds[1:] {
			for _, spread := range []int{8, 12, 20, 24} {
				p, units := random(r, typ, kind, count, n, 0.6), make([]complex128, n)
				if q := p.operands[1]; len(p.operands) == 2 {
					p.operands[1] = q.Times(q.Adjoint()).Plus(eye(n)).Rounded(typ)
				}
				for i, place := range r.Perm(n) {
					units[i] = complex(math.Ldexp(1, (2*place-n+1)*spread/(2*n-2)), 0)
				}
				want, _ := p.solve(fastest, backend.Float64, true)
				got, err := inUnits(p, units...).solve(fastest, typ, true)
				if err != nil {
					t.Fatal(typ, kind, err)
				}
				worst := 0.0
				for m, x := range want.Members() {
					// The error is measured in the first units. X's diagonal is no scale for it, since that can cancel if A is not stable.
					back := got.Member([]int{m}).Entries(func(i, j int, x complex128) complex128 { return x / (units[i] * units[j]) })
					worst = max(worst, back.Minus(x).Largest()/x.Largest()/typ.Epsilon())
				}
				if limit := map[bool]float64{true: 100, false: 1e4}[strings.HasPrefix(kind, "Discrete")]; !(worst < limit) {
					t.Errorf("%v %s, in units that span 2^%d: an element is off by %.3g ε", typ, kind, spread, worst)
				}
			}
		}
	}
}

// The gain rests on a part of X that is 1e-12 of the whole, in which Newton's method is slow at first.
func TestCheapInputsWithAQOfRankOne(t *testing.T) {
	const count, n, inputs = 60, 9, 5
	r := ref.NewSource(backend.Float64, 6)
	output := r.Normal(count, 1, n)
	p := dare(r.Normal(count, n, n).Scaled(1.0/3), r.Normal(count, n, inputs), output.Adjoint().Times(output), eye(inputs).Scaled(1e-12))
	x, err := p.solve(fastest, backend.Float64, true)
	if err != nil {
		t.Fatal(err)
	}
	for m, x := range x.Members() {
		if ratio := p.member(m).residual(x) / roundoff; !(ratio < 2) {
			t.Errorf("member %d has a residual of %.3g ε", m, ratio)
		}
	}
}
