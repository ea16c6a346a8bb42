// Package loop repeats a formula, at a cost in graph size that does not grow with the
// number of steps. See package ops.
package loop

import (
	"fmt"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Scan computes, with time as the first axis of each of xs and ys,
//
//	carry := init
//	for t := range T {
//		carry, ys[t] = body(carry, xs[t])
//	}
//	final = carry
//
// The body is called once, here, and must keep each carry's type and shape. It may use formulas from
// outside, which get gradients like init and xs. What it computes from those alone, such as a
// factorization, is computed once. There must be at least one of xs, to give the number of steps.
//
// An error in a run names its step, counted from 0. A gradient stores each step's carry, and
// computes the rest of the body again. What no result that is used depends on is neither computed nor differentiated.
func Scan(body func(carry, x []*ops.Expr) (next, y []*ops.Expr), init, xs []*ops.Expr) (final, ys []*ops.Expr) {
	defer formula.In("loop.Scan")
	return over(false, body, init, xs)
}

// ScanBackwards is [Scan] from the last t down to 0. Each ys[t] still belongs to xs[t].
func ScanBackwards(body func(carry, x []*ops.Expr) (next, y []*ops.Expr), init, xs []*ops.Expr) (final, ys []*ops.Expr) {
	defer formula.In("loop.ScanBackwards")
	return over(true, body, init, xs)
}

// Repeat is [Scan] with a number of steps in place of sequences.
func Repeat(steps int, body func(carry []*ops.Expr) (next, y []*ops.Expr), init []*ops.Expr) (final, ys []*ops.Expr) {
	defer formula.In("loop.Repeat")
	if steps < 0 || body == nil {
		ops.Failf("need a body, and 0 or more steps; got %d", steps)
	}
	checkValues("init", init)
	return (&scan{steps: steps}).apply(func(carry, _ []*ops.Expr) (next, y []*ops.Expr) {
		formula.Trace(func() { next, y = body(carry) })
		return next, y
	}, init, nil)
}

func checkValues(name string, values []*ops.Expr) {
	if i := slices.Index(values, nil); i >= 0 {
		ops.Failf("value %d of %s is nil", i+1, name)
	}
}

func over(backwards bool, body func(carry, x []*ops.Expr) (next, y []*ops.Expr), init, xs []*ops.Expr) (final, ys []*ops.Expr) {
	if len(xs) == 0 {
		ops.Failf("need at least one sequence, whose first axis gives the number of steps (see Repeat)")
	}
	checkValues("init and xs", slices.Concat(init, xs))
	for i, x := range xs {
		if x.Rank() == 0 || x.Dim(0) != xs[0].Dim(0) {
			ops.Failf("the sequences must have one length along their first axis; the first has shape %v and number %d has %v", xs[0], i+1, x)
		}
	}
	traced := func(carry, x []*ops.Expr) (next, y []*ops.Expr) {
		formula.Trace(func() { next, y = body(carry, x) })
		return next, y
	}
	return (&scan{steps: xs[0].Dim(0), backwards: backwards}).apply(traced, init, xs)
}

// A scan is the primitive of a loop. Its body takes the carries, a slice of each sequence and the captured values, as
// the primitive takes its operands. It returns the next carries, the ys, and then the history: the carries that it was given.
type scan struct {
	formula.Body[ops.Expr]
	steps     int
	backwards bool
	// If looksEvery is not 0, the loop ends once its last carry is 0, and steps is its limit. A device is asked that often.
	looksEvery int

	carries, sequences int
	// The last carries only have something added to them at each step. They need no history.
	sums int

	mu    sync.Mutex
	parts map[string]*pruned // by the results that are needed
}

func (s *scan) apply(body func(carry, x []*ops.Expr) (next, y []*ops.Expr), init, xs []*ops.Expr) (final, ys []*ops.Expr) {
	s.carries, s.parts = len(init), map[string]*pruned{}
	var params []formula.Spec
	for _, c := range init {
		params = append(params, formula.SpecOf(c))
	}
	for _, x := range xs {
		params = append(params, formula.Like(x, x.Shape()[1:]))
	}
	var captured []*ops.Expr
	s.Body, captured = formula.NewBody(params, func(in []*ops.Expr) []*ops.Expr {
		next, y := body(slices.Clone(in[:s.carries]), slices.Clone(in[s.carries:]))
		checkCarries(next, init)
		return slices.Concat(next, y, in[:s.carries-s.sums])
	})
	if len(s.Results) == 0 {
		return nil, nil
	}

	// A sequence that the body ignores is no operand, so nothing computes it.
	operands, inputs := slices.Clone(init), s.Inputs[:s.carries:s.carries]
	for i, used := range s.Reaches(s.Results, func(*formula.Term, int) bool { return true })[s.carries:][:len(xs)] {
		if used {
			operands, inputs = append(operands, xs[i]), append(inputs, s.Inputs[s.carries+i])
			s.sequences++
		}
	}
	s.Inputs = append(inputs, s.Inputs[len(params):]...)

	specs := make([]formula.Spec, len(s.Results))
	for i, result := range s.Results {
		if specs[i] = formula.SpecOf(result); i >= s.carries {
			specs[i].Shape = shape.Join([]int{s.steps}, result.Shape()...)
		}
	}
	results := formula.NewAll(s, specs, append(operands, captured...)...)
	return slices.Clip(results[:s.carries]), slices.Clip(results[s.carries:s.history()])
}

func checkCarries(next, init []*ops.Expr) {
	if len(next) != len(init) {
		ops.Failf("the body was given %d carries and returned %d", len(init), len(next))
	}
	formula.CheckResults(next)
	for i, c := range next {
		formula.MustMatch(fmt.Sprint("next carry ", i+1), c, "initial one", init[i])
	}
}

// history is the position of the first carry's history among the results.
func (s *scan) history() int { return len(s.Results) - (s.carries - s.sums) }

// mayIdle reports whether a run may take no step, and so return its initial carries.
func (s *scan) mayIdle() bool { return s.steps == 0 || s.looksEvery > 0 }

func (s *scan) Traits() formula.Traits {
	t := formula.Traits{Name: "Scan", TakesEmpty: true}
	if s.looksEvery > 0 {
		t.Name = "While"
	}
	for _, x := range s.Inputs {
		t.Roles = append(t.Roles, formula.RoleOf(x))
	}
	return t
}

// Flows implements formula.Router. A cotangent that reaches a carry flows on from there in the step before.
func (s *scan) Flows(result int) []bool {
	for results := []int{result}; ; {
		flows, known := s.Reaches(at(s.Results, results), (*formula.Term).Differentiable), len(results)
		for i, reached := range flows[:s.carries] {
			if reached && !slices.Contains(results, i) {
				results = append(results, i)
			}
		}
		if len(results) == known {
			if s.mayIdle() && result < s.carries {
				flows[result] = true
			}
			return flows
		}
	}
}
