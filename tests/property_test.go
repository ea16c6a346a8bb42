package tests

import (
	"errors"
	"flag"
	"math/cmplx"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"pgregory.net/rapid"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestMain makes the property tests repeat. Pass -rapid.seed=0 for new cases, and -rapid.checks for more.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

func drawOp(t *rapid.T) *op { return &table[rapid.IntRange(0, len(table)-1).Draw(t, "op")] }

// drawSample draws a call that is valid: batch axes are taken from one list, or are 1, or missing.
func drawSample(t *rapid.T) sample {
	o := drawOp(t)
	if rapid.Bool().Draw(t, "solver") {
		o = &table[rapid.IntRange(0, 3).Draw(t, "which")]
	}
	n := rapid.OneOf(rapid.IntRange(1, 9), rapid.IntRange(1, 40), rapid.IntRange(1, 140)).Draw(t, "n")
	common := rapid.SliceOfN(rapid.SampledFrom(dims(1, 2, 3, 5)), 0, max(1, 4-n/10)).Draw(t, "batch")
	batch := func() []int {
		axes := slices.Clone(common[rapid.IntRange(0, len(common)).Draw(t, "missing"):])
		for i := range axes {
			if rapid.IntRange(0, 3).Draw(t, "broadcast") == 3 {
				axes[i] = 1
			}
		}
		return axes
	}
	s := sample{o, rapid.SampledFrom(o.takes(dtypes...)).Draw(t, "type"), size{n, rapid.IntRange(1, 20).Draw(t, "k"), batch(), batch()}, nil}
	s.options = rapid.SampledFrom(o.combinations()).Draw(t, "options")
	if slices.Concat(o.options...).has(bs.Matrix) && !s.options.has(bs.Vector) {
		s.options = append(slices.Clone(s.options), bs.Matrix) // or shapes might agree by chance and be read as vectors
	}
	return s
}

func TestValidCallsAreAccurate(t *testing.T) {
	targets := cpuTargets()
	rapid.Check(t, func(t *rapid.T) {
		s, tg := drawSample(t), targets[rapid.IntRange(0, len(targets)-1).Draw(t, "target")]
		t.Log(s.op.name, s, tg.name)
		newTrial(t, s).check(t, tg, rapid.IntRange(0, len(routes)-1).Draw(t, "route"))
		s.checkLayout(t, tg, routes[rapid.IntRange(1, 2).Draw(t, "VM")], rapid.SampledFrom(layouts).Draw(t, "layout"))
	})
}

// TestAnyCallIsAnsweredOrRefused draws shapes, types, options and values at random, so most calls are wrong.
func TestAnyCallIsAnsweredOrRefused(t *testing.T) {
	numbers := rapid.SampledFrom([]complex128{0, 1, -1, 2i, 3, 1e-310, 1e38, 1e308, ref.NaN, cmplx.Inf()})
	rapid.Check(t, func(t *rapid.T) {
		o, g := drawOp(t), newGraph(rapid.SampledFrom(dtypes).Draw(t, "type"))
		var in G.Nodes
		var before []array
		for range max(2, len(sample{o, f64, size{1, 1, nil, nil}, nil}.draw())) {
			s := rapid.SliceOfN(rapid.SampledFrom(dims(2, 2, 2, 1, 3, 0)), 0, 4).Draw(t, "shape")
			in = append(in, g.input(ref.Zeros(s...).Apply(func(complex128) complex128 { return numbers.Draw(t, "x") })))
			before = values(t, in)
		}
		chosen := rapid.SliceOfN(rapid.SampledFrom(options{bs.Upper, bs.Right, bs.Adjoint, bs.Vector, bs.Matrix, bs.NoCheck}), 0, 1).Draw(t, "options")
		results, err := o.build(in, chosen)
		if err == nil {
			must(bs.Grad(g.curvedCost(results), in...))
			err = bs.Cause(G.NewTapeMachine(g.ExprGraph).RunAll())
		}
		if _, crashed := errors.AsType[runtime.Error](err); crashed || err != nil && !strings.HasPrefix(err.Error(), "backsolve: ") {
			t.Fatal(err)
		}
		if !slices.EqualFunc(values(t, in), before, array.Identical) {
			t.Fatal("an input changed")
		}
	})
}
