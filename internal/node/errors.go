package node

import (
	"errors"
	"fmt"
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// Failf refuses the formula being written. Build turns that into its error,
// which spares every line of every derivative rule a check.
func Failf(format string, args ...any) {
	panic(fmt.Errorf(format, args...))
}

// catch turns a panic into an error. Gorgonia reports many faults by panicking, and
// it runs ops on a goroutine of its own, where a panic would end the process.
func catch(name string, err *error) {
	switch r := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("backsolve: %s: %w", name, r)
	default:
		*err = fmt.Errorf("backsolve: %s: %v", name, r)
	}
}

// maxElements keeps byte counts and sums of offsets far from overflow.
const maxElements = min(1<<40, math.MaxInt/32)

// CheckShape refuses a shape that is negative or past the library's limits.
func CheckShape(s []int) {
	if len(s) > shape.MaxRank {
		Failf("an array may have %d axes at most; got %d", shape.MaxRank, len(s))
	}
	size := 1
	for _, n := range s {
		if n < 0 {
			Failf("shape %s has a negative length", shape.String(s))
		}
		if n > maxElements/size {
			Failf("shape %s is too large: an array may have %d elements at most", shape.String(s), maxElements)
		}
		size *= max(n, 1)
	}
}

// Singular gives a back end's bad pivot in a matrix of shape s its public form.
// It passes any other error through.
func Singular(err error, op string, s []int) error {
	if e, ok := errors.AsType[*backend.PivotError](err); ok {
		return &backend.SingularError{Op: op, Batch: shape.Unravel(e.Member, s[:len(s)-2]), Pivot: e.Pivot}
	}
	return err
}

// NotPositiveDefinite is Singular for a Cholesky factorization.
func NotPositiveDefinite(err error, op string, s []int) error {
	if e, ok := errors.AsType[*backend.SingularError](Singular(err, op, s)); ok {
		return (*backend.NotPositiveDefiniteError)(e)
	}
	return err
}

// vmError is the wrapper of Gorgonia's VMs, which errors.As cannot see through.
type vmError interface {
	error
	Err() error
}

// Cause returns the error that an op gave to a VM.
func Cause(err error) error {
	if e, ok := errors.AsType[vmError](err); ok {
		err = e.Err()
	}
	for {
		e, ok := err.(interface{ Cause() error }) // peels github.com/pkg/errors one layer at a time
		if !ok {
			return err
		}
		err = e.Cause()
	}
}
