package chain_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/contexttest"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// withGradients returns the sum of x, and its gradient in each of the problem's inputs.
func (p *problem) withGradients(x *ops.Expr) exprs {
	return append(exprs{ops.Sum(x)}, reverse.Pullback(exprs{ops.Sum(x)}, exprs{ops.Constant(x.Type(), 1)}, p.inputs)...)
}

func gram(a *ops.Expr) *ops.Expr {
	return ops.AddDiagonal(ops.MatMul(a, ops.MatrixTranspose(a)), ops.Constant(a.Type(), 1))
}

func TestWholeFormulasAreOneChain(t *testing.T) {
	const members = 75
	for name, write := range map[string]func(p *problem) *ops.Expr{
		"normal": func(p *problem) *ops.Expr {
			return formulas.NormalLogProb(p.input(members, 5), p.input(5), gram(p.input(members, 5, 5)))
		},
		"filters": func(p *problem) *ops.Expr {
			return formulas.StateSpace{
				Transition: ops.Scale(p.input(members, 3, 3), 0.4), TransitionCov: gram(p.input(members, 3, 3)),
				Observation: p.input(2, 3), ObservationCov: gram(p.input(members, 2, 2)),
				InitialMean: p.input(3), InitialCov: gram(p.input(members, 3, 3)),
			}.LogLikelihood(p.input(members, 12, 2))
		},
		"a loop with a counter and a literal": func(p *problem) *ops.Expr {
			x := p.input(members, 2, 1)
			final, _ := loop.Repeat(5, func(c exprs) (next, _ exprs) {
				return exprs{ops.Shift(c[0], 1), ops.Sin(ops.Mul(ops.MatMul(ops.Literal([]float64{0, 1, -1, 0.5}, 2, 2), c[1]), ops.StopGradient(c[0])))}, nil
			}, exprs{ops.Constant(ops.Float64, 0), x})
			return final[1]
		},
		"a loop with shared parameters": func(p *problem) *ops.Expr {
			weights, bias := p.input(3, 3), p.input(3, 1)
			_, ys := loop.Scan(func(c, at exprs) (next, y exprs) {
				state := ops.Tanh(ops.Sub(ops.Add(ops.MatMul(weights, c[0]), at[0]), bias))
				return exprs{ops.MatMul(weights, state)}, exprs{state}
			}, exprs{p.input(members, 3, 1)}, exprs{p.input(7, 3, 1)})
			return ys[0]
		},
		"shared terms": func(p *problem) *ops.Expr {
			eta := ops.Add(ops.Mul(p.input(20*members), p.input()), p.input())
			return ops.Sub(ops.Exp(eta), ops.Mul(p.input(20*members), ops.Softplus(eta)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachSet(t, func(t *testing.T, b *cpu.Backend) {
				p := newProblem(backend.Float64, 1)
				if chains, err := p.agree(t, b, p.withGradients(write(p))); err != nil || len(chains) != 1 {
					t.Errorf("got %d chains and the error %v", len(chains), err)
				}
			})
		})
	}
}

func TestALoopKeepsATotalAndACounter(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float64, 1)
		final, ys := loop.Repeat(3, func(c exprs) (next, y exprs) {
			return exprs{ops.Sin(ops.Mul(c[0], c[2])), ops.Sub(c[1], ops.Sum(c[0], 0)), ops.Shift(c[2], 1)}, c[2:]
		}, exprs{p.input(5003, 2), p.input(2), p.input()})
		if chains, err := p.agree(t, b, append(final, ys...)); err != nil || len(chains) != 1 || chains[0].Members != 5003 {
			t.Errorf("got %d chains and the error %v", len(chains), err)
		}
	})
}

func TestErrorsNameTheOpTheMemberAndTheStep(t *testing.T) {
	const members, bad = 300, 277
	for want, fail := range map[string]func(a *ops.Expr) *ops.Expr{
		"Cholesky: matrix [277]":        func(a *ops.Expr) *ops.Expr { return cholesky.Factor(a) },
		"TriangularSolve: matrix [277]": func(a *ops.Expr) *ops.Expr { return trsm.Solve(a, a) },
		"Inv: matrix [277]":             func(a *ops.Expr) *ops.Expr { return solve.Inv(a) },
	} {
		eachSet(t, func(t *testing.T, b *cpu.Backend) {
			p := newProblem(backend.Float64, 1)
			first, weights := p.input(members, 2, 2), p.input(6, members, 1, 1)
			p.values[1][3*members+bad] = 0
			final, _ := loop.Scan(func(c, w exprs) (next, _ exprs) {
				return exprs{ops.Tanh(fail(ops.Mul(gram(c[0]), ops.Abs(w[0]))))}, nil
			}, exprs{first}, exprs{weights})
			chains, err := p.agree(t, b, final)
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "at step 3") || len(chains) == 0 {
				t.Errorf("got %v in %d chains; want %s at step 3", err, len(chains), want)
			}
		})
	}
}

func TestAnUncheckedFaultStaysInItsMember(t *testing.T) {
	const members, bad, n = 100, 41, 3
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float32, 1)
		a := ops.Mul(gram(p.input(members, n, n)), ops.Abs(p.input(members, 1, 1)))
		outputs := exprs{trsm.Solve(a, a, ops.NoCheck), ops.Neg(cholesky.Factor(a, ops.NoCheck))}
		want, _ := p.run(t.Context(), &spy{Backend: b}, outputs)
		p.values[1][bad] = 0
		got, err := p.run(t.Context(), &spy{Backend: b}, outputs)
		if err != nil {
			t.Fatal(err)
		}
		for i := range got {
			for j, x := range got[i] {
				if j/(n*n) == bad && !math.IsNaN(x) || j/(n*n) != bad && x != want[i][j] {
					t.Fatalf("output %d has %v at %d", i, x, j)
				}
			}
		}
	})
}

// TestSuspectMembersAreMended has matrices whose rows are in such different units that partial pivoting loses their solutions.
func TestSuspectMembersAreMended(t *testing.T) {
	const members = 700
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float64, 1)
		x := solve.Solve(ops.Scale(p.input(members, 2, 2), 2), p.input(members, 2))
		suspects := []int{7, 8, 300, members - 1}
		for _, m := range suspects {
			copy(p.values[0][4*m:], []float64{1, 1e20, 0.5, 0.5})
			copy(p.values[1][2*m:], []float64{2e20, 2})
		}
		chained := &spy{Backend: b}
		got, err := p.run(t.Context(), chained, append(exprs{x}, p.withGradients(x)...))
		if err != nil || len(chained.chains) != 1 || chained.stops > 0 {
			t.Fatalf("got the error %v in %d chains, which stopped %d times", err, len(chained.chains), chained.stops)
		}
		want, _ := p.run(t.Context(), &spy{Backend: b, apart: true}, append(exprs{x}, p.withGradients(x)...))
		for _, m := range suspects {
			if x := got[0][2*m:][:2]; math.Abs(x[0]-1) > 1e-15 || math.Abs(x[1]-1) > 1e-15 {
				t.Errorf("member %d has the solution %v", m, x)
			}
		}
		for i, w := range want[3] {
			if g := got[3][i]; !(math.Abs(g-w) <= 1e-9*math.Abs(w)) {
				t.Fatalf("B's gradient has %v at %d; want %v", g, i, w)
			}
		}
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float32, 1)
		outputs := p.withGradients(formulas.NormalLogProb(p.input(9001, 4), p.input(4), ops.Add(gram(p.input(9001, 4, 4)), gram(p.input(4, 4)))))
		var want [][]float64
		for _, threads := range []int{1, 2, 7} {
			runtime.GOMAXPROCS(threads)
			got, err := p.run(t.Context(), &spy{Backend: b}, outputs)
			if want == nil {
				want = got
			}
			if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%d threads changed the results, or gave the error %v", threads, err)
			}
		}
	})
}

func TestAContextEndsALongLoop(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float64, 1)
		var nest func(x exprs, steps ...int) exprs
		nest = func(x exprs, steps ...int) exprs {
			if len(steps) == 0 {
				return exprs{ops.Sin(x[0])}
			}
			final, _ := loop.Repeat(steps[0], func(c exprs) (next, _ exprs) { return nest(c, steps[1:]...), nil }, x)
			return final
		}
		x := exprs{p.input(8)}
		for _, final := range []exprs{nest(x, 1<<35), nest(x, 1000, 1000, 1000, 1000)} {
			if _, err := p.run(contexttest.EndAfter(t.Context(), 10), &spy{Backend: b}, final); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestGoroutinesShareAChain(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		p := newProblem(backend.Float64, 1)
		outputs := p.withGradients(solve.Solve(gram(p.input(500, 3, 3)), p.input(3)))
		shared := program.Compile(p.inputs, outputs)
		run := func(factor float64) []float64 {
			x := shared.On(&backend.Env{Backend: b, Host: b})
			defer x.Close()
			if err := x.Run(p.arrays(factor)); err != nil {
				t.Error(err)
				return nil
			}
			return slices.Concat(backend.Slice[float64](x.Output(1)), backend.Slice[float64](x.Output(2)))
		}
		var all sync.WaitGroup
		for factor := 1.0; factor <= 4; factor++ {
			want := run(factor)
			all.Go(func() {
				for range 10 {
					if !slices.Equal(run(factor), want) {
						t.Error("a run has seen another's")
					}
				}
			})
		}
		all.Wait()
	})
}

// TestOddElementsActAsInTheSteps puts each on, below and above the diagonal of the member that the spare lanes repeat.
func TestOddElementsActAsInTheSteps(t *testing.T) {
	const members, n = 67, 3
	for name, write := range map[string]func(a, b *ops.Expr, options ...ops.Option) *ops.Expr{
		"Cholesky": func(a, b *ops.Expr, o ...ops.Option) *ops.Expr { return ops.Mul(cholesky.Factor(a, o...), b) },
		"upper": func(a, b *ops.Expr, o ...ops.Option) *ops.Expr {
			return ops.Mul(cholesky.Factor(a, append(o, ops.Upper)...), b)
		},
		"trsm": trsm.Solve,
		"unit": func(a, b *ops.Expr, o ...ops.Option) *ops.Expr {
			return trsm.Solve(a, b, append(o, ops.UnitDiagonal, ops.Transpose)...)
		},
		"cholesky.Solve": cholesky.Solve,
		"Solve":          solve.Solve,
		"Tril":           func(a, b *ops.Expr, _ ...ops.Option) *ops.Expr { return ops.Tril(ops.MatMul(ops.Triu(a, 0), b), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			eachSet(t, func(t *testing.T, b *cpu.Backend) {
				for _, options := range [][]ops.Option{nil, {ops.NoCheck}} {
					p := newProblem(backend.Float64, 1)
					x := write(p.input(members, n, n), ops.Abs(p.input(members, n, n)), options...)
					for row := range members * n {
						p.values[0][row*n+row%n] += 4
					}
					outputs, last := append(exprs{x}, p.withGradients(ops.Abs2(x))...), p.values[0][(members-1)*n*n:]
					for _, odd := range []float64{math.NaN(), math.Inf(1), 0} {
						for _, at := range []int{n + 1, n, 1} {
							last[at], odd = odd, last[at]
							if chains, _ := p.agree(t, b, outputs); len(chains) == 0 {
								t.Fatal("there is no chain")
							}
							last[at], odd = odd, last[at]
						}
					}
				}
			})
		})
	}
}
