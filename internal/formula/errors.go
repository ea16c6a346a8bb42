package formula

import (
	"errors"
	"fmt"
	"go/token"
	"math"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// Failf refuses the formula being written. [Catch] turns that into an error,
// which spares every line of every formula a check.
func Failf(format string, args ...any) { panic(fmt.Errorf(format, args...)) }

// Must hands an error to the enclosing [Catch].
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Catch is deferred, and turns a panic into an error that begins with name. Gorgonia reports many
// faults by panicking, and it runs ops on a goroutine of its own, where a panic would end the process.
func Catch(name string, err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("backsolve: %s: %w", name, asError(r))
	}
}

func asError(panicked any) error {
	if err, ok := panicked.(error); ok {
		return err
	}
	return fmt.Errorf("%v", panicked)
}

// Trace calls a function that a user wrote. A refusal gains the name of the op that made it.
func Trace(f func()) {
	defer func() {
		r := recover()
		if r == nil {
			return
		}
		if _, named := r.(opError); !named {
			r = opError{refusingOp(), asError(r)}
		}
		panic(r)
	}()
	f()
}

// An opError is a refusal whose op has been looked for.
type opError struct {
	op  string
	err error
}

func (e opError) Unwrap() error { return e.err }

func (e opError) Error() string {
	if e.op == "" {
		return e.err.Error()
	}
	return e.op + ": " + e.err.Error()
}

var module = strings.TrimSuffix(reflect.TypeFor[Expr]().PkgPath(), "internal/formula")

// refusingOp returns the public op, such as "trsm.Solve", that the user's code called on the way
// to the current panic. Reading that from the stack spares each op from announcing itself.
func refusingOp() (op string) {
	stack := make([]uintptr, 64)
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		name, ours := strings.CutPrefix(strings.TrimSuffix(frame.Function, "[...]"), module)
		top, _, _ := strings.Cut(strings.ReplaceAll(name, ".", "/"), "/")
		_, function, _ := strings.Cut(name, ".")
		switch {
		case !ours && (top == "runtime" || top == "slices"):
		case !ours || top != "ops" && top != "vjp" && top != "internal" || strings.HasSuffix(frame.File, "_test.go") || function == "Trace" && top == "internal":
			return op
		case top != "internal" && token.IsExported(function) && token.IsIdentifier(function) && function != "Failf":
			op = path.Base(name)
		}
	}
	return op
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

// CheckNumbers refuses indices where numbers are needed.
func CheckNumbers(x *Expr) {
	if x.Type() == backend.Int {
		Failf("an operand of shape %v has type int; need float32, float64, complex64 or complex128", x)
	}
}

// CheckResults refuses what a user's function may not return.
func CheckResults(results []*Expr) {
	for i, x := range results {
		if x == nil || x.term == nil {
			Failf("result %d is nil", i+1)
		}
		if x.Type() == backend.Int {
			Failf("result %d has type int; need float32, float64, complex64 or complex128", i+1)
		}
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

// Reporting passes the errors of a bound function through public, which is [Singular] or its like.
func Reporting(bound func() error, public func(error, string, []int) error, op string, s []int) func() error {
	if bound == nil || op == "" {
		return bound
	}
	return func() error {
		if err := bound(); err != nil {
			return public(err, op, s)
		}
		return nil
	}
}
