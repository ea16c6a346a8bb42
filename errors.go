package backsolve

import (
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/ops"
)

// A SingularError (a pointer to one) fails a run that meets a pivot that is zero or not finite. Its fields are
//
//	Op    string // the call that failed
//	Batch []int  // the first such matrix, indexed by A's own batch axes
//	Pivot int    // counted from 0
type SingularError = ops.SingularError

// A NotPositiveDefiniteError (a pointer to one) fails a run in which [Cholesky] meets a pivot that is not
// positive and finite. Its fields are those of [SingularError]. The Hermitian functions, such as
// [HermitianSqrt], raise it with Pivot 0 when the least eigenvalue is out of their domain.
type NotPositiveDefiniteError = ops.NotPositiveDefiniteError

// A SpectralError (a pointer to one) fails a run in which [Eig], [Eigh], [SVD], [Expm] or an op that rests on them
// meets NaN or Inf, or does not converge. Its fields are
//
//	Op        string // the call that failed
//	Batch     []int  // the first such matrix, indexed by A's own batch axes
//	NotFinite bool   // false if that matrix is finite, but did not converge
type SpectralError = ops.SpectralError

// An EquationError (a pointer to one) fails a run in which [Sylvester], [Lyapunov], [Riccati] or a discrete
// one of them has no solution to give. Its fields are
//
//	Op    string            // the call that failed
//	Batch []int             // the first such equation, indexed by the result's batch axes
//	Fault ops.EquationFault // why, such as ops.NotUnique or ops.NotStabilizing
type EquationError = ops.EquationError

// Cause returns the error under the wrapper that Gorgonia's VMs put around it,
// which errors.As cannot see through. It returns any other error as it is.
func Cause(err error) error { return vm.Cause(err) }
