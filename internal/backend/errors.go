package backend

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrReleased is the error for a device value whose memory has been given back.
var ErrReleased = errors.New("backsolve: this value's device memory has been released; download a result before its graph runs again")

// A PivotError is how a back end reports a bad pivot. The node that called it knows
// the op and the batch shape, and turns it into one of the two public errors.
type PivotError struct {
	Member int // row-major position among the matrix operand's own batch members
	Pivot  int
}

func (e *PivotError) Error() string {
	return fmt.Sprintf("bad pivot %d in batch member %d", e.Pivot, e.Member)
}

// FirstBad keeps the bad pivot of the first member that has one, whichever thread meets it.
type FirstBad struct {
	least atomic.Pointer[PivotError]
}

// Note records a member's first bad pivot.
func (f *FirstBad) Note(member, pivot int) {
	for {
		old := f.least.Load()
		if old != nil && old.Member <= member || f.least.CompareAndSwap(old, &PivotError{Member: member, Pivot: pivot}) {
			return
		}
	}
}

// Err is the error that a method with a check argument returns.
func (f *FirstBad) Err(check bool) error {
	if e := f.least.Load(); e != nil && check {
		return &PivotError{Member: e.Member, Pivot: e.Pivot}
	}
	return nil
}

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

func member(batch []int) string {
	if len(batch) == 0 {
		return "the matrix"
	}
	return fmt.Sprint("matrix ", batch)
}
