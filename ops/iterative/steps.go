package iterative

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
)

// The parts of an iteration's state. The first three are vectors, and the others have a real number for each system.
const (
	solution = iota
	residual
	direction
	rho     // is rᴴ·M·r.
	square  // is ‖r‖².
	steps   // counts the iterations.
	running // is 1, or 0 once the system has converged or broken down. It then stays as it is.
	// These never change.
	scale       // is what b was divided by, so that no square leaves the range of its type.
	firstSquare // is ‖b‖² after that.
	stateSize
)

// programs are the three stages of the method of Hestenes and Stiefel (1952). Each takes the captured values last.
type programs struct {
	start  program.Pool // takes b, and returns a state.
	step   program.Pool // takes a state, and returns its parts that change.
	finish program.Pool // takes a state, and returns x, whether each system converged, and its relative residual.
}

// A method writes those stages.
type method struct {
	*solver
	captured []*ops.Expr
	each     []int // is the shape of one number for each system.
}

func (s *solver) compile() *programs {
	b := formula.InputLike(s.a.Inputs[0])
	m := method{s, slices.Concat(s.a.Inputs[1:], s.m.Inputs[1:]), b.Shape()}
	for axis := s.BatchAxes; axis < b.Rank(); axis++ {
		m.each[axis] = 1
	}
	first := m.start(b)
	state := make([]*ops.Expr, stateSize)
	for i, x := range first {
		state[i] = formula.InputLike(x)
	}
	var p programs
	p.start.Program = program.Compile(append([]*ops.Expr{b}, m.captured...), first)
	p.step.Program = program.Compile(slices.Concat(state, m.captured), m.step(state))
	p.finish.Program = program.Compile(slices.Concat(state, m.captured), m.finish(state))
	return &p
}

func applied(f formula.Body, v *ops.Expr) *ops.Expr {
	return f.Apply(append([]*ops.Expr{v}, f.Inputs[1:]...))[0]
}

// dot returns the real part of each xᴴ·y.
func (m method) dot(x, y *ops.Expr) *ops.Expr {
	return ops.SumTo(ops.Real(ops.Mul(ops.Conj(x), y)), m.each)
}

// times multiplies each system's vector by its real number.
func times(c, v *ops.Expr) *ops.Expr { return ops.Mul(prim.Convert(c, v.Type()), v) }

func like(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

// exceeds returns 1 for each system whose residual is over the tolerance.
func (m method) exceeds(square, firstSquare *ops.Expr) *ops.Expr {
	return ops.Less(ops.Scale(firstSquare, m.Tolerance*m.Tolerance), square)
}

func (m method) start(b *ops.Expr) []*ops.Expr {
	largest := prim.MaxTo(ops.Abs(b), m.each)
	largest = ops.Where(largest, largest, like(largest, 1))
	r := ops.Div(b, prim.Convert(largest, b.Type()))
	z, rr := applied(m.m, r), m.dot(r, r)
	return []*ops.Expr{
		solution: formula.Zeros(b), residual: r, direction: z, rho: m.dot(r, z), square: rr,
		steps: formula.Zeros(rr), running: m.exceeds(rr, rr), scale: largest, firstSquare: rr,
	}
}

func (m method) step(s []*ops.Expr) []*ops.Expr {
	p, zero := s[direction], like(s[rho], 0)
	ap := applied(m.a, p)
	curvature := m.dot(p, ap)
	moves := ops.Mul(s[running], ops.Less(zero, ops.Minimum(curvature, s[rho])))
	alpha := ops.Div(s[rho], curvature)
	r := ops.Where(moves, ops.Sub(s[residual], times(alpha, ap)), s[residual])
	z, rr := applied(m.m, r), m.dot(r, r)
	rz := m.dot(r, z)
	return []*ops.Expr{
		solution:  ops.Where(moves, ops.Add(s[solution], times(alpha, p)), s[solution]),
		residual:  r,
		direction: ops.Add(z, times(ops.Where(moves, ops.Div(rz, s[rho]), zero), p)),
		rho:       rz,
		square:    rr,
		steps:     ops.Add(s[steps], moves),
		running:   ops.Mul(moves, m.exceeds(rr, s[firstSquare])),
	}
}

func (m method) finish(s []*ops.Expr) []*ops.Expr {
	rr := s[square]
	converged := ops.Sub(ops.Less(rr, like(rr, math.Inf(1))), m.exceeds(rr, s[firstSquare]))
	converged = ops.Less(like(rr, 0), converged)
	return []*ops.Expr{
		times(ops.Where(converged, s[scale], like(rr, math.NaN())), s[solution]),
		converged, ops.Sqrt(ops.Div(rr, s[firstSquare])),
	}
}
