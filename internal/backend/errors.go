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

// FirstFailure keeps the failure of the first member that has one, whichever thread meets it.
type FirstFailure struct {
	least atomic.Pointer[failure]
}

// A failure is a member's fault or, if that is zero, its bad pivot.
type failure struct {
	member, pivot int
	fault         Fault
}

// NotePivot records a member's first bad pivot.
func (f *FirstFailure) NotePivot(member, pivot int) { f.note(failure{member: member, pivot: pivot}) }

// NoteFault records a member's fault.
func (f *FirstFailure) NoteFault(member int, fault Fault) {
	f.note(failure{member: member, fault: fault})
}

func (f *FirstFailure) note(x failure) {
	for {
		old := f.least.Load()
		if old != nil && old.member <= x.member || f.least.CompareAndSwap(old, &failure{x.member, x.pivot, x.fault}) {
			return
		}
	}
}

// Err is the error that a method with a check argument returns: a *PivotError, a *MemberError or nil.
func (f *FirstFailure) Err(check bool) error {
	switch x := f.least.Load(); {
	case x == nil || !check:
		return nil
	case x.fault != 0:
		return &MemberError{Member: x.member, Fault: x.fault}
	default:
		return &PivotError{Member: x.member, Pivot: x.pivot}
	}
}
