// Package iterative solves systems whose matrix is known only by what it does to a vector, in formulas. See package ops.
package iterative

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// Config holds the settings of an iteration. Its zero value serves.
type Config struct {
	// Preconditioner, if set, applies a positive definite approximation of A⁻¹. It changes only
	// the number of iterations, so what it uses gets no gradient through it.
	Preconditioner func(r *ops.Expr) *ops.Expr
	// Tolerance is the ‖b − A·x‖/‖b‖ at which to stop. Zero means ε^⅔, which is 4e-11 in double precision and 2e-5 in single.
	// What rounding alone leaves, 4ε·‖A‖·‖x‖, is allowed on top of it, up to a hundredth of ‖b‖.
	Tolerance float64
	// MaxIterations of zero means ten times the number of unknowns in a system.
	MaxIterations int
	// BatchAxes is how many of b's first axes index separate systems. Each takes its own steps, and stops by itself.
	BatchAxes int
	// NoCheck gives NaN for a system that does not converge, in place of an error.
	NoCheck bool
}

// ConjugateGradients returns x with A·x = b, for a Hermitian positive definite A. The function a returns A·v for a v of
// b's type and shape, which may have any axes, such as those of a grid. It is called once, here.
//
// The function may use formulas from outside, which get gradients like b. What it computes from those alone is computed
// once. A gradient is one more solve, so memory does not grow with the iterations. A run that does not reach
// the tolerance, in either solve, fails with a [NotConvergedError]. So does a function that is not linear and Hermitian.
func ConjugateGradients(a func(v *ops.Expr) *ops.Expr, b *ops.Expr, config Config) *ops.Expr {
	defer formula.In("iterative.ConjugateGradients")
	switch {
	case a == nil || b == nil:
		ops.Failf("the function or b is nil")
	case config.BatchAxes < 0 || config.BatchAxes > b.Rank():
		ops.Failf("BatchAxes must be from 0 to b's rank; got %d and shape %v", config.BatchAxes, b)
	case !(config.Tolerance >= 0 && config.Tolerance < 1) || config.MaxIterations < 0:
		ops.Failf("need 0 ≤ Tolerance < 1 and MaxIterations ≥ 0; got %v and %d", config.Tolerance, config.MaxIterations)
	}
	formula.CheckNumbers(b)
	config.Tolerance = cmp.Or(config.Tolerance, math.Pow(b.Type().Epsilon(), 2./3))
	config.MaxIterations = cmp.Or(config.MaxIterations, 10*shape.Size(b.Shape()[config.BatchAxes:]))
	if config.Preconditioner == nil {
		config.Preconditioner = func(r *ops.Expr) *ops.Expr { return r }
	}

	s := &solver{Config: config}
	var ofA, ofM []*ops.Expr
	s.a, ofA = trace("A·v", a, b)
	s.m, ofM = trace("the preconditioner's result", config.Preconditioner, b)
	s.stages = s.writeStages()
	return formula.New(solve{solver: s}, formula.SpecOf(b), slices.Concat([]*ops.Expr{b}, ofA, ofM)...)
}

// trace calls a linear map on a vector like b. It returns the map and the values that it takes from outside.
func trace(name string, f func(*ops.Expr) *ops.Expr, b *ops.Expr) (formula.Body[ops.Expr], []*ops.Expr) {
	return formula.NewBody([]formula.Spec{formula.SpecOf(b)}, func(in []*ops.Expr) []*ops.Expr {
		out := make([]*ops.Expr, 1)
		formula.Trace(func() { out[0] = f(in[0]) })
		formula.CheckResults(out)
		formula.MustMatch(name, out[0], "right-hand side", b)
		return out
	})
}

// A solver is a traced A and preconditioner M. It serves the solve and all its derivatives.
type solver struct {
	Config
	a, m   formula.Body[ops.Expr]
	stages stages
}

// A solve is the primitive. Its operands are b, the values w that A captures, and those that M does.
type solve struct {
	*solver
	adjoint bool
}

func (s solve) Traits() formula.Traits {
	t := formula.Traits{Name: "ConjugateGradients", Roles: []formula.Role{formula.Ordinary}, TakesEmpty: true}
	for _, w := range s.a.Inputs[1:] {
		t.Roles = append(t.Roles, formula.RoleOf(w))
	}
	for _, w := range s.m.Inputs[1:] {
		t.Roles = append(t.Roles, formula.RoleOf(w)|formula.Saved)
	}
	return t
}

// RuleFor differentiates A(w)·x = b (Christianson, "Reverse accumulation and implicit functions", 1998):
//
//	db = A⁻ᴴ·g    dw = −(∂(A(w)·x)/∂w)ᴴ·db
//
// A solve with the adjoint has the same value. But a change in w need not keep A Hermitian, so in its dw, x and db trade places.
func (s solve) RuleFor(wanted []bool, in, out, g []*ops.Expr) []*ops.Expr {
	cotangents := make([]*ops.Expr, len(in))
	x, db := out[0], formula.New(solve{s.solver, !s.adjoint}, formula.SpecOf(g[0]), slices.Concat(g, in[1:])...)
	if cotangents[0] = db; s.adjoint {
		x, db = db, x
	}
	operands := append([]*ops.Expr{x}, in[1:len(s.a.Inputs)]...)
	var wrt []*ops.Expr
	var places []int
	for i := 1; i < len(operands); i++ {
		if wanted[i] {
			operands[i] = formula.Alias(in[i])
			wrt, places = append(wrt, operands[i]), append(places, i)
		}
	}
	for j, dw := range reverse.Pullback(s.a.Apply(operands), []*ops.Expr{ops.Neg(db)}, wrt) {
		cotangents[places[j]] = dw
	}
	return cotangents
}

// A NotConvergedError (a pointer to one) fails a run in which an iteration does not reach its tolerance.
type NotConvergedError struct {
	Op         string  // the call that failed
	Batch      []int   // the first such system
	Iterations int     // that it completed
	Residual   float64 // ‖b − A·x‖/‖b‖ after those
	// BrokeDown says that it stopped before its limit, because A or the preconditioner
	// is not positive definite, or some number is not finite.
	BrokeDown bool
	// Stalled says that the true residual stopped falling, because A is too ill-conditioned for its type, or is not linear.
	Stalled bool
	// NotHermitian says that the function failed a test on random vectors, so no iteration ran.
	NotHermitian bool
}

func (e *NotConvergedError) Error() string {
	system, remedy := "the system", "use a preconditioner, or raise MaxIterations or Tolerance"
	if len(e.Batch) > 0 {
		system = fmt.Sprint("system ", e.Batch)
	}
	switch {
	case e.NotHermitian:
		return fmt.Sprintf("backsolve: %s: the function of %s is not linear and Hermitian; if it is but for its own error, raise Tolerance to that", e.Op, system)
	case e.Stalled:
		remedy = "A is too ill-conditioned for its type, or is not linear; use double precision, add a multiple of the identity, or raise Tolerance"
	case e.BrokeDown:
		remedy = "A and the preconditioner must be positive definite, and b finite"
	}
	return fmt.Sprintf("backsolve: %s: %s has not converged: its relative residual is %.3g after %d iterations; %s",
		e.Op, system, e.Residual, e.Iterations, remedy)
}
