package chain_test

import (
	"testing"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
)

// plan chains a program, and does not run it.
func (p *problem) plan(b *spy, outputs ...*ops.Expr) *program.Instance {
	return program.Compile(p.inputs, outputs).On(&backend.Env{Backend: b, Host: b})
}

// TestALongStackIsNoLink guards the time of planning, which would grow as the square of the operands, or faster.
func TestALongStackIsNoLink(t *testing.T) {
	const terms = 300
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p, planner := newProblem(backend.Float64, 1), &spy{Backend: b}
		powers := exprs{p.input(16, 2, 2)}
		for i := range terms {
			powers = append(powers, ops.MatMul(powers[i], powers[0]))
		}
		if p.plan(planner, ops.Stack(1, powers...)); len(planner.chains) != 1 || planner.widest > 3 {
			t.Errorf("got %d chains, after a link of %d arrays was tried", len(planner.chains), planner.widest)
		}
	})
}

func TestAChainDoesNotHoardItsEnds(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float64, 1)
		x, w := p.input(5000, 2, 2), p.input(5000, 2, 2)
		read, means := x, exprs{}
		for i := range 100 {
			read = ops.MatMul(read, ops.Flip(ops.Shift(w, float64(i)), 0))
			x = ops.MatMul(x, w)
			means = append(means, ops.Mean(x))
		}
		for _, outputs := range []exprs{{read}, means} {
			if arrays := p.plan(&spy{Backend: b}, outputs...).Workspace() / float64(8*w.Size()); arrays > 10 {
				t.Errorf("the program holds %.0f arrays at once", arrays)
			}
		}
	})
}

func TestWhatAChainWouldSlowIsLeftOut(t *testing.T) {
	for name, write := range map[string]func(p *problem) *ops.Expr{
		"a sum over all pairs": func(p *problem) *ops.Expr {
			x := ops.MatMul(p.input(16, 300, 1), p.input(16, 1, 1))
			return ops.Sum(ops.Abs(ops.Sub(x, x.As(16, 1, 300))), 2)
		},
		"a loop whose work is mostly shared": func(p *problem) *ops.Expr {
			final, _ := loop.Repeat(20, func(c exprs) (next, _ exprs) {
				return exprs{ops.Mul(c[0], ops.Sum(c[1])), ops.Sin(c[1])}, nil
			}, exprs{p.input(64), p.input(300)})
			return final[0]
		},
		"a few tiny members": func(p *problem) *ops.Expr {
			return formulas.NormalLogProb(p.input(8, 2), p.input(2), gram(p.input(2, 2)))
		},
	} {
		eachSet(t, func(t *testing.T, b *cpu.Backend) {
			p, planner := newProblem(backend.Float64, 1), &spy{Backend: b}
			if p.plan(planner, write(p)); len(planner.chains) > 0 {
				t.Errorf("%s is a chain", name)
			}
		})
	}
}

func TestManyVectorSolvesChainOnlyInWiderLanes(t *testing.T) {
	for _, set := range kernel.Sets() {
		for members, want := range map[int]bool{100: set != kernel.Portable, 1000: set == kernel.AVX512} {
			p, planner := newProblem(backend.Float64, 1), &spy{Backend: cpu.New(set)}
			p.plan(planner, cholesky.Solve(p.input(members, 4, 4), p.input(members, 4), ops.Vector))
			if got := len(planner.chains) > 0; got != want {
				t.Errorf("%v, %d members: chained is %v, want %v", set, members, got, want)
			}
		}
	}
}
