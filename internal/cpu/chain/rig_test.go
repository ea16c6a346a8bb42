package chain_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
)

type exprs = []*ops.Expr

// A spy is the CPU, but notes its chains, or has none.
type spy struct {
	*cpu.Backend
	apart  bool
	chains []*backend.ChainSpec
	stops  int // of chains, whose steps then ran apart
	widest int // is the most arrays of a link that was offered
}

func (s *spy) Suits(t backend.Type, members int, l backend.Link) bool {
	s.widest = max(s.widest, len(l.In)+len(l.Out))
	return !s.apart && s.Backend.Suits(t, members, l)
}

func (s *spy) Chain(c *backend.ChainSpec) backend.ChainFunc {
	run := s.Backend.Chain(c)
	if run == nil {
		return nil
	}
	s.chains = append(s.chains, c)
	return func(env *backend.Env, in []backend.Array) ([]backend.Array, error) {
		out, err := run(env, in)
		if errors.Is(err, errors.ErrUnsupported) {
			s.stops++
		}
		return out, err
	}
}

// eachSet runs a test on each set of kernels that has lanes.
func eachSet(t *testing.T, test func(t *testing.T, b *cpu.Backend)) {
	for _, set := range kernel.Sets() {
		if set != kernel.Portable {
			t.Run(set.String(), func(t *testing.T) { test(t, cpu.New(set)) })
		}
	}
}

// A problem is some inputs with their values.
type problem struct {
	*rand.Rand
	typ    backend.Type
	inputs exprs
	values [][]float64
}

func newProblem(t backend.Type, seed uint64) *problem {
	return &problem{Rand: rand.New(rand.NewPCG(seed, 1)), typ: t}
}

// input adds an input with elements between −1 and 1.
func (p *problem) input(s ...int) *ops.Expr {
	x := formula.Input[ops.Expr](formula.Spec{Type: p.typ, Shape: s})
	values := make([]float64, x.Size())
	for i := range values {
		values[i] = 2*p.Float64() - 1
	}
	p.inputs, p.values = append(p.inputs, x), append(p.values, values)
	return x
}

func converted[To, From float32 | float64](x []From) []To {
	y := make([]To, len(x))
	for i, v := range x {
		y[i] = To(v)
	}
	return y
}

// arrays returns the inputs, times a factor.
func (p *problem) arrays(factor float64) (in []backend.Array) {
	for i, values := range p.values {
		values = slices.Clone(values)
		for j := range values {
			values[j] *= factor
		}
		if in = append(in, backend.FromSlice(values, p.inputs[i].Shape())); p.typ == backend.Float32 {
			in[i] = backend.FromSlice(converted[float32](values), in[i].Shape)
		}
	}
	return in
}

// run computes outputs after a run on other inputs, of which no trace may be left in the memory that it reuses.
func (p *problem) run(ctx context.Context, b *spy, outputs exprs) (results [][]float64, err error) {
	x := program.Compile(p.inputs, outputs).On(&backend.Env{Backend: b, Host: b})
	defer x.Close()
	x.SetContext(ctx)
	for _, factor := range []float64{0.5, 1} {
		err = x.Run(p.arrays(factor))
	}
	for i := 0; i < len(outputs) && err == nil; i++ {
		if p.typ == backend.Float32 {
			results = append(results, converted[float64](backend.Slice[float32](x.Output(i))))
		} else {
			results = append(results, slices.Clone(backend.Slice[float64](x.Output(i))))
		}
	}
	return results, err
}

// agree checks that outputs, or the error, are the same with and without chains, and returns those.
func (p *problem) agree(t *testing.T, b *cpu.Backend, outputs exprs) ([]*backend.ChainSpec, error) {
	t.Helper()
	chained := &spy{Backend: b}
	got, err := p.run(t.Context(), chained, outputs)
	want, wantErr := p.run(t.Context(), &spy{Backend: b, apart: true}, outputs)
	if (err == nil) != (wantErr == nil) || err != nil && err.Error() != wantErr.Error() {
		t.Fatalf("got the error %v, want %v", err, wantErr)
	}
	for i := range want {
		size := 1.0
		for _, w := range want[i] {
			if !math.IsNaN(w) && !math.IsInf(w, 0) {
				size = max(size, math.Abs(w))
			}
		}
		for j, w := range want[i] {
			if g := got[i][j]; math.IsNaN(g) != math.IsNaN(w) || math.Abs(g-w) > 2000*p.typ.Epsilon()*size {
				t.Fatalf("output %d, of shape %v, has %v at %d; want %v", i, outputs[i], g, j, w)
			}
		}
	}
	return chained.chains, err
}
