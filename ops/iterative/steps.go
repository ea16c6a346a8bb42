package iterative

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/ops"
)

// The parts of an iteration's state. Those that are not vectors have a real number for each system.
const (
	// A step changes these.
	correction = iota // is the vector that the steps since the last review add to the solution.
	residual          // is the vector r that the steps carry along. Rounding takes it away from b − A·x.
	direction         // is a vector.
	rho               // is rᴴ·M·r.
	square            // is ‖r‖².
	steps             // counts the iterations.
	running           // is 1, or 0 once r is small, the system has broken down, or its iterations are spent. It then stays as it is.
	// A review changes these too.
	solution   // is a vector.
	trueSquare // is ‖b − A·x‖².
	accepted   // is 1 if the solution is good.
	// These never change.
	scale        // is what b was divided by, so that no square leaves the range of its type.
	firstSquare  // is ‖b‖² after that.
	normOfA      // is an estimate.
	notHermitian // is 1 or 0.
)

// stages are those of the method of Hestenes and Stiefel (1952). Each takes b and the captured values last.
type stages struct {
	start        *program.Nested // returns a state.
	step, review *program.Nested // take a state, and return its parts that change.
	finish       *program.Nested // takes a state, and returns x, its relative residual, and whether a failure is a breakdown or a stall.
}

// A method writes a stage.
type method struct {
	*solver
	b        *ops.Expr
	ofA, ofM []*ops.Expr // are the captured values
	each     []int       // is the shape of one number for each system.
}

func (s *solver) writeStages() stages {
	operands := slices.Concat(s.a.Inputs, s.m.Inputs[1:])
	on := func(in []*ops.Expr) method {
		m := method{s, in[0], in[1:len(s.a.Inputs)], in[len(s.a.Inputs):], in[0].Shape()}
		for axis := s.BatchAxes; axis < m.b.Rank(); axis++ {
			m.each[axis] = 1
		}
		return m
	}
	state := on(operands).start()
	stage := func(write func(m method, state []*ops.Expr) []*ops.Expr) *program.Nested {
		return program.Nest(slices.Concat(state, operands), func(in []*ops.Expr) []*ops.Expr { return write(on(in[len(state):]), in[:len(state)]) })
	}
	start := program.Nest(operands, func(in []*ops.Expr) []*ops.Expr { return on(in).start() })
	return stages{start, stage(method.step), stage(method.review), stage(method.finish)}
}

func (m method) timesA(v *ops.Expr) *ops.Expr { return m.a.Apply(append([]*ops.Expr{v}, m.ofA...))[0] }
func (m method) timesM(v *ops.Expr) *ops.Expr { return m.m.Apply(append([]*ops.Expr{v}, m.ofM...))[0] }

// dot returns the real part of each xᴴ·y.
func (m method) dot(x, y *ops.Expr) *ops.Expr {
	return ops.SumTo(ops.Real(ops.Mul(ops.Conj(x), y)), m.each)
}

// largest returns the greatest modulus in each system's vector, or 1 in place of 0.
func (m method) largest(v *ops.Expr) *ops.Expr {
	largest := matrix.MaxTo(ops.Abs(v), m.each)
	return ops.Where(largest, largest, like(largest, 1))
}

// norm returns each ‖v‖, even if its square is out of range.
func (m method) norm(v *ops.Expr) *ops.Expr {
	unit := over(v, m.largest(v))
	return ops.Mul(m.largest(v), ops.Sqrt(m.dot(unit, unit)))
}

// times multiplies each system's vector by its real number.
func times(c, v *ops.Expr) *ops.Expr { return ops.Mul(matrix.Convert(c, v.Type()), v) }

// over divides instead.
func over(v, c *ops.Expr) *ops.Expr { return ops.Div(v, matrix.Convert(c, v.Type())) }

func not(flag *ops.Expr) *ops.Expr { return ops.Sub(like(flag, 1), flag) }

func like(x *ops.Expr, value float64) *ops.Expr { return ops.Constant(x.Type(), value) }

// exceeds returns 1 for each system whose residual is over the tolerance.
func (m method) exceeds(square, firstSquare *ops.Expr) *ops.Expr {
	return ops.Less(ops.Scale(firstSquare, m.Tolerance*m.Tolerance), square)
}

// claims returns 1 for each system whose carried residual is within the tolerance.
func (m method) claims(s []*ops.Expr) *ops.Expr {
	return ops.Mul(ops.Less(s[square], like(s[square], math.Inf(1))), not(m.exceeds(s[square], s[firstSquare])))
}

// hasSteps returns 1 for each system that may take another iteration.
func (m method) hasSteps(steps *ops.Expr) *ops.Expr {
	return ops.Less(steps, like(steps, float64(m.MaxIterations)))
}

func (m method) start() []*ops.Expr {
	b := m.b
	largest := m.largest(b)
	r := over(b, largest)
	z, rr := m.timesM(r), m.dot(r, r)
	norm, refused := m.probe(b)
	return []*ops.Expr{
		correction: formula.Zeros(b), residual: r, direction: z, rho: m.dot(r, z), square: rr,
		steps: formula.Zeros(rr), running: ops.Mul(not(refused), m.exceeds(rr, rr)),
		solution: formula.Zeros(b), trueSquare: ops.Shift(rr, math.Inf(1)), accepted: formula.Zeros(rr),
		scale: largest, firstSquare: rr, normOfA: norm, notHermitian: refused,
	}
}

func (m method) step(s []*ops.Expr) []*ops.Expr {
	p, zero := s[direction], like(s[rho], 0)
	ap := m.timesA(p)
	curvature := m.dot(p, ap)
	moves := ops.Mul(s[running], ops.Less(zero, ops.Minimum(curvature, s[rho])))
	alpha := ops.Div(s[rho], curvature)
	r := ops.Where(moves, ops.Sub(s[residual], times(alpha, ap)), s[residual])
	z, rr := m.timesM(r), m.dot(r, r)
	rz, taken := m.dot(r, z), ops.Add(s[steps], moves)
	return []*ops.Expr{
		correction: ops.Where(moves, ops.Add(s[correction], times(alpha, p)), s[correction]),
		residual:   r,
		direction:  ops.Add(z, times(ops.Where(moves, ops.Div(rz, s[rho]), zero), p)),
		rho:        rz,
		square:     rr,
		steps:      taken,
		running:    ops.Mul(ops.Mul(moves, m.hasSteps(taken)), m.exceeds(rr, s[firstSquare])),
	}
}

const (
	// Rounding x and A·x leaves a residual of up to this many times ε·‖A‖·‖x‖.
	roundoffs = 4
	// An x that needs more of ‖b‖ than this for its rounding is no solution.
	mostRounding = 0.01
)

// review judges each system by its true residual. One that has stopped too soon starts again from
// there, as in iterative refinement, for as long as that halves the residual.
func (m method) review(s []*ops.Expr) []*ops.Expr {
	b, x := m.b, ops.Add(s[solution], s[correction])
	// A meets x at its own size, at which it may not be linear, short of the ends of the range.
	size := ops.Minimum(ops.Maximum(s[scale], like(s[scale], 0x1p-30)), like(s[scale], 0x1p30))
	r := ops.Sub(over(b, s[scale]), over(m.timesA(times(size, x)), size))
	z, rr, normOfB := m.timesM(r), m.dot(r, r), ops.Sqrt(s[firstSquare])
	rounding := ops.Minimum(ops.Scale(ops.Mul(s[normOfA], m.norm(x)), roundoffs*b.Type().Epsilon()), ops.Scale(normOfB, mostRounding))
	good := ops.Less(ops.Sqrt(rr), ops.Add(ops.Scale(normOfB, m.Tolerance), rounding))
	good = ops.Mul(not(s[notHermitian]), ops.Where(s[firstSquare], good, like(rr, 1)))
	again := ops.Mul(ops.Mul(not(good), m.claims(s)), ops.Mul(m.hasSteps(s[steps]), ops.Less(ops.Scale(rr, 4), s[trueSquare])))
	return []*ops.Expr{
		correction: formula.Zeros(b), residual: r, direction: z, rho: m.dot(r, z), square: ops.Where(again, rr, s[square]),
		steps: s[steps], running: ops.Mul(again, not(s[notHermitian])), solution: x, trueSquare: rr, accepted: good,
	}
}

func (m method) finish(s []*ops.Expr) []*ops.Expr {
	rr, early := s[trueSquare], ops.Mul(m.hasSteps(s[steps]), not(s[notHermitian]))
	rr = ops.Where(ops.Less(rr, like(rr, math.Inf(1))), rr, s[square])
	return []*ops.Expr{
		times(ops.Where(s[accepted], s[scale], like(rr, math.NaN())), s[solution]),
		ops.Sqrt(ops.Div(rr, s[firstSquare])), ops.Mul(early, not(m.claims(s))), ops.Mul(early, m.claims(s)),
	}
}
