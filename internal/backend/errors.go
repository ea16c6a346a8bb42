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
