package ops

import "fmt"

// SingularError reports a matrix that is not finite, or is singular to working precision.
type SingularError struct {
	Op    string // the call that failed
	Batch []int  // the first such matrix, indexed by its own batch axes
	Pivot int    // counted from 0
}

func (e *SingularError) Error() string {
	return fmt.Sprintf("backsolve: %s: %s is singular or not finite at pivot %d, to working precision; regularize it, or pass NoCheck to go on",
		e.Op, member(e.Batch), e.Pivot)
}

// NotPositiveDefiniteError reports a matrix that has no Cholesky factor.
type NotPositiveDefiniteError struct {
	Op    string // the call that failed
	Batch []int  // the first such matrix, indexed by its own batch axes
	Pivot int    // counted from 0
}

func (e *NotPositiveDefiniteError) Error() string {
	return fmt.Sprintf("backsolve: %s: %s is not positive definite at pivot %d; add a small multiple of the identity",
		e.Op, member(e.Batch), e.Pivot)
}

// SpectralError reports a matrix that holds NaN or Inf, or on which an iteration did not converge.
type SpectralError struct {
	Op        string // the call that failed
	Batch     []int  // the first such matrix, indexed by its own batch axes
	NotFinite bool   // false if it is finite, but did not converge
}

func (e *SpectralError) Error() string {
	if e.NotFinite {
		return fmt.Sprintf("backsolve: %s: %s holds NaN or Inf", e.Op, member(e.Batch))
	}
	return fmt.Sprintf("backsolve: %s: the iteration did not converge on %s; please report it", e.Op, member(e.Batch))
}

func member(batch []int) string {
	if len(batch) == 0 {
		return "the matrix"
	}
	return fmt.Sprint("matrix ", batch)
}
