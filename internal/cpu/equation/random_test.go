package equation

import (
	"fmt"
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

var kinds = []string{"Sylvester", "Lyapunov", "DiscreteLyapunov", "Riccati", "DiscreteRiccati"}

// random returns count equations whose A has a spectral radius near the given one. For Lyapunov's, it is around −1.
func random(r ref.Source, t backend.Type, kind string, count, n int, radius float64) problem {
	if t.IsComplex() {
		radius /= math.Sqrt2
	}
	a, k := r.Normal(count, n, n).Scaled(radius/math.Sqrt(float64(n))), (n+2)/3+1
	definite := func(n int) array {
		root := r.Normal(count, n, n)
		square := root.Times(root.Adjoint())
		return square.Plus(square.Adjoint()).Scaled(0.5 / float64(n)).Plus(ref.Identity(n))
	}
	p := problem{kind, map[string][]array{
		"Sylvester":        {a, r.Normal(count, k, k), r.Normal(count, n, k)},
		"Lyapunov":         {a.Minus(ref.Identity(n)), r.Normal(count, n, n)},
		"DiscreteLyapunov": {a, r.Normal(count, n, n)},
	}[kind]}
	if p.operands == nil {
		p.operands = []array{a, r.Normal(count, n, k), definite(n), definite(k)}
	}
	return p.each(func(a array) array { return a.Rounded(t) })
}

func (p problem) member(i int) problem {
	return p.each(func(a array) array { return a.Member([]int{i}) })
}

func TestRandomEquations(t *testing.T) {
	for _, set := range kernel.Sets() {
		c := New(set)
		for _, typ := range ref.Types {
			r := ref.NewSource(typ, 1)
			for _, kind := range kinds {
				for i, z := range [][2]int{{35, 1}, {35, 2}, {67, 3}, {33, 8}, {1, 5}, {2, 17}} {
					p := random(r, typ, kind, z[0], z[1], []float64{0.5, 1.2}[i%2])
					x, err := p.solve(c, typ, true)
					if err != nil {
						t.Fatal(set, typ, kind, z, err)
					}
					for m, x := range x.Members() {
						if ratio := p.member(m).residual(x) / typ.Epsilon(); !(ratio < 4) {
							t.Errorf("%v %v %s %v: member %d has a residual of %.3g ε", set, typ, kind, z, m, ratio)
						}
					}
				}
			}
		}
	}
}

func TestEquationsPastTheBlockSizes(t *testing.T) {
	for _, kind := range kinds {
		p := random(ref.NewSource(backend.Float64, 7), backend.Float64, kind, 1, 100, 1.2).member(0)
		if kind == "DiscreteRiccati" { // Doubling cannot start.
			p.operands[3] = p.operands[3].Scaled(0)
		}
		x, err := p.solve(fastest, backend.Float64, true)
		if err != nil || !(p.residual(x) < roundoff) {
			t.Errorf("%s: got error %v, or too large a residual", kind, err)
		}
	}
}

// Without a Schur method to fall back on, a member that doubling leaves panics.
func TestDoublingSolvesStableEquationsAlone(t *testing.T) {
	for _, set := range kernel.Sets() {
		reals, wide := newEngine[float64, float64](set), newEngine[complex128, complex128](set)
		reals.careful.schur, wide.careful.schur = nil, nil
		c := &Routines{[4]backend.Equations{backend.Float64: reals, backend.Complex128: wide}}
		for _, typ := range []backend.Type{backend.Float64, backend.Complex128} {
			for _, kind := range kinds[1:] {
				for _, z := range [][2]int{{40, 4}, {32, 9}, {1, 20}} {
					if _, err := random(ref.NewSource(typ, 2), typ, kind, z[0], z[1], 0.4).solve(c, typ, true); err != nil {
						t.Error(set, typ, kind, z, err)
					}
				}
			}
		}
	}
}

func TestAMemberDoesNotDependOnItsNeighbours(t *testing.T) {
	const count, n, spoiled = 48, 4, 5
	for _, typ := range ref.Types {
		for _, kind := range kinds {
			p := random(ref.NewSource(typ, 3), typ, kind, count, n, 0.9)
			p.operands[0].Data[spoiled*n*n+1] = ref.NaN
			_, err := p.solve(fastest, typ, true)
			wantFault(t, kind, err, spoiled, backend.NotFinite)
			mixed, _ := p.solve(fastest, typ, false)
			for m, x := range mixed.Members()[:12] {
				alone, _ := p.member(m).each(func(a array) array { return a.Repeated([]int{32}) }).solve(fastest, typ, false)
				if !alone.Member([]int{31}).Identical(x) || math.IsNaN(real(x.Data[0])) != (m == spoiled) {
					t.Errorf("%v %s: member %d is %v among others, and %v alone", typ, kind, m, x, alone.Member([]int{0}))
				}
			}
		}
	}
}

func BenchmarkEquations(b *testing.B) {
	for _, kind := range kinds {
		for _, z := range [][2]int{{4096, 4}, {512, 16}, {128, 24}, {128, 25}, {1, 4}, {1, 200}} {
			b.Run(fmt.Sprintf("%s/%dx%d", kind, z[0], z[1]), func(b *testing.B) {
				linear, isLinear := linearKinds[kind]
				radius, operands := 1.0, []backend.Array(nil)
				if isLinear {
					radius = 0.25
				}
				p := random(ref.NewSource(backend.Float64, 1), backend.Float64, kind, z[0], z[1], radius)
				for i, a := range p.operands {
					if operands = append(operands, a.Host(backend.Float64)); isLinear && i+1 < len(p.operands) {
						operands = append(operands, backend.Array{})
					}
				}
				for b.Loop() {
					var x backend.Array
					var err error
					if isLinear {
						for i := 1; i < len(operands); i += 2 {
							operands[i], _ = fastest.Schur(operands[i-1])
						}
						x, err = fastest.LinearEquation(backend.Linear{Kind: linear}, operands, true)
					} else {
						x, err = fastest.Riccati(kind == "DiscreteRiccati", operands, true)
					}
					if err != nil {
						b.Fatal(err)
					}
					host.Free(x)
				}
			})
		}
	}
}
