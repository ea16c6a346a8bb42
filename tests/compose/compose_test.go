// Package compose tests random compositions of ops, loops and derivatives. Every executor must
// agree with a plain evaluation, which shares no code with them. It uses the public API alone.
//
// A failure prints its seed and the formula. To repeat it, or to try more formulas:
//
//	go test ./tests/compose -seed 17 -formulas 1
//	go test ./tests/compose -seed 1000 -formulas 10000
package compose

import (
	"flag"
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first formula")
	formulas  = flag.Uint64("formulas", 200, "how many formulas to draw")
)

func TestExecutorsAgreeWithPlainEvaluation(t *testing.T) {
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*formulas && failures < 3; seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		c := newTrial(draw(r), seed)
		for !c.moderate() {
			c = newTrial(draw(r), seed)
		}
		for _, e := range executors {
			if c.run(e) != nil {
				c = c.shrink(e)
				t.Errorf("-seed %d: %s: %v\n%v", seed, e.name, c.run(e), c.f)
				failures++
				break
			}
		}
	}
}

// A trial is a formula with two sets of inputs, and the right outputs for each.
type trial struct {
	f    *formula
	seed uint64
	in   [2][]ref.Array
	want [2][]*value
}

func newTrial(f *formula, seed uint64) trial {
	c := trial{f: f, seed: seed}
	for set := range c.in {
		// Each input has a source of its own, so that it keeps its value when the formula shrinks.
		c.in[set] = each(f.inputs, func(v *variable) ref.Array { return v.random(rand.New(rand.NewPCG(seed, uint64(2*v.id+set)))) })
		c.want[set] = f.evaluate(c.in[set])
	}
	return c
}

// moderate reports whether no value grows so large that its rounding errors would hide a fault.
func (c trial) moderate() bool {
	for _, v := range slices.Concat(c.want[:]...) {
		if !(v.peak < 1e4) {
			return false
		}
	}
	return true
}

// run returns the first fault of e, which runs on one set of inputs, on the other, and on the first again.
func (c trial) run(e executor) (err error) {
	if e.full && c.f.hasEmpty() {
		return nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	compute, sets := e.prepare(c.f), []int{0, 1, 0}
	if e.backward {
		if c, sets = newTrial(c.f.withGradient(), c.seed), sets[:1]; !c.moderate() {
			return nil
		}
	}
	for run, set := range sets {
		in := make([]G.Value, len(c.f.inputs))
		for i, v := range c.f.inputs {
			in[i] = tensorOf(v, c.in[set][i])
		}
		for i, got := range compute(in) {
			if err := c.compare(set, i, got); err != nil {
				return fmt.Errorf("run %d: output %d, %v: %w", run+1, i+1, c.f.outputs[i], err)
			}
		}
		for i, v := range c.f.inputs {
			if !slices.Equal(elements(in[i]), c.in[set][i].Data) {
				return fmt.Errorf("run %d changed the input %v", run+1, v)
			}
		}
	}
	return nil
}

func (f *formula) hasEmpty() bool {
	return slices.ContainsFunc(f.variables(), func(v *variable) bool { return size(v.shape) == 0 })
}

// threshold is the error allowed, in units of what rounding alone is expected to cause.
const threshold = 30

// compare holds an output to the rounding error of the largest value on the way to it. Where that
// is too little, it adds how far rounding the inputs moves the right answer.
func (c trial) compare(set, output int, got G.Value) error {
	v, want, data := c.f.outputs[output], c.want[set][output], elements(got)
	// Gorgonia has no complex scalars, and so gives them the shape (1).
	if len(data) != len(want.Data) || v.rank() > 0 && !slices.Equal([]int(got.Shape()), v.shape) || got.Dtype().String() != v.typ.String() {
		return fmt.Errorf("got %v%v, want %v%v", got.Dtype(), []int(got.Shape()), v.typ, v.shape)
	}
	tolerance, widened := threshold*v.typ.Epsilon()*max(1, want.peak), false
	for i, x := range data {
		miss := cmplx.Abs(x - want.Data[i])
		if miss > tolerance && !widened {
			tolerance, widened = tolerance+threshold*v.typ.Epsilon()*c.sensitivity(set, output), true
		}
		if !(miss <= tolerance) {
			return fmt.Errorf("element %d is %.9g, want %.9g within %.2g", i, x, want.Data[i], tolerance)
		}
	}
	return nil
}

// sensitivity estimates how far an output moves for each unit of relative change in the inputs.
func (c trial) sensitivity(set, output int) (most float64) {
	const step = 1e-8
	r := rand.New(rand.NewPCG(c.seed, 1))
	for range 4 {
		in := slices.Clone(c.in[set])
		for i, v := range c.f.inputs {
			if v.typ != ops.Int {
				in[i] = in[i].Apply(func(x complex128) complex128 { return x * complex(1+step*r.NormFloat64(), 0) })
			}
		}
		most = max(most, c.f.evaluate(in)[output].Minus(c.want[set][output].Array).Largest()/step)
	}
	return most
}

// shrink returns a smaller trial that e fails too. It looks for the earliest variable that is wrong
// when computed alone, drops outputs, and replaces results by inputs.
func (c trial) shrink(e executor) trial {
	try := func(f *formula) bool {
		part := newTrial(f, c.seed)
		fails := part.moderate() && part.run(e) != nil
		if fails {
			c = part
		}
		return fails
	}
	for _, v := range c.f.variables() {
		isCost := v.rank() == 0 && !v.typ.IsComplex()
		if v.typ != ops.Int && (isCost || !e.backward) && try(c.f.only(v)) {
			break
		}
	}
	for i := len(c.f.outputs) - 2; i >= 0; i-- {
		try(c.f.only(slices.Delete(slices.Clone(c.f.outputs), i, i+1)...))
	}
	for _, s := range slices.Backward(c.f.statements) {
		if slices.Contains(c.f.statements, s) && (s.body != nil || s.results[0].arbitrary) {
			try(c.f.without(s))
		}
	}
	return c
}
