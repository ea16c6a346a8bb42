package ops

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
)

// EquationError reports a matrix equation that has no solution of the kind that was asked for.
type EquationError struct {
	Op    string // the call that failed
	Batch []int  // the first such equation, indexed by the result's batch axes
	Fault EquationFault
}

// An EquationFault is why an equation was not solved.
type EquationFault uint8

// The faults.
const (
	NotFinite      = EquationFault(backend.NotFinite)      // an operand holds NaN or Inf
	NoConvergence  = EquationFault(backend.NoConvergence)  // an iteration did not converge
	NotUnique      = EquationFault(backend.NotUnique)      // a linear equation is singular to working precision
	NotStabilizing = EquationFault(backend.NotStabilizing) // a Riccati equation has no stabilizing solution, to working precision
	SingularCost   = EquationFault(backend.SingularCost)   // R is singular to working precision, in continuous time
	Overflow       = EquationFault(backend.Overflow)       // the solution is out of its type's range
)

var equationFaults = map[EquationFault]string{
	NotFinite:      "has an operand that holds NaN or Inf",
	NoConvergence:  "was not solved, since the iteration did not converge; it may be too ill conditioned",
	NotUnique:      "has no unique solution, to working precision; two eigenvalues cancel, or rounding could make them",
	NotStabilizing: "has no stabilizing solution, to working precision; B must reach each mode of A that is not stable, and Q must weigh each on the boundary",
	SingularCost:   "has an R that is singular to working precision; give every input a cost",
	Overflow:       "has a solution that overflows; scale its operands",
}

func (e *EquationError) Error() string {
	subject := "the equation"
	if len(e.Batch) > 0 {
		subject = fmt.Sprint("equation ", e.Batch)
	}
	return fmt.Sprintf("backsolve: %s: %s %s", e.Op, subject, equationFaults[e.Fault])
}
