package formula

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// A refusal is the panic of a formula that is misused. Any other panic is a bug.
type refusal struct {
	err    error
	op     string // is the outermost op that it has passed
	traced bool   // It has reached a function that a user wrote, so op is what that function called.
}

func (r *refusal) Unwrap() error { return r.err }

func (r *refusal) Error() string {
	if r.traced && r.op != "" {
		return r.op + ": " + r.err.Error()
	}
	return r.err.Error()
}

// Failf refuses the formula being written. [Catch] turns that into an error,
// which spares every line of every formula a check.
func Failf(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Check hands an error to the enclosing [Catch].
func Check(err error) {
	if err != nil {
		panic(&refusal{err: err})
	}
}

// Must is [Check] for a call that has a result.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Catch is deferred, and turns a panic into an error that begins with name. The error for a bug ends with its stack.
// No panic may pass, because Gorgonia runs ops on a goroutine of its own, where one would end the process.
func Catch(name string, err *error) {
	switch r := recover().(type) {
	case nil:
	case *refusal:
		*err = fmt.Errorf("backsolve: %s: %w", name, r)
	case error:
		*err = fmt.Errorf("backsolve: %s: %w\n\n%s", name, r, debug.Stack())
	default:
		*err = fmt.Errorf("backsolve: %s: %v\n\n%s", name, r, debug.Stack())
	}
}

// In is deferred by a public op, such as "trsm.Solve", and puts that name on its refusals.
func In(op string) {
	if r := recover(); r != nil {
		if e, ok := r.(*refusal); ok && !e.traced {
			e.op = op
		}
		panic(r)
	}
}

// Trace calls a function that a user wrote. A refusal keeps the name of the op that the function called.
func Trace(f func()) {
	defer func() {
		if r := recover(); r != nil {
			if e, ok := r.(*refusal); ok {
				e.traced = true
			}
			panic(r)
		}
	}()
	f()
}

// TraceOn is [Trace] for a function of a slice of arguments. It says so if there seem to be too few.
func TraceOn[E Alike](in []*E, f func(in []*E) []*E) (results []*E) {
	defer func() {
		r := recover()
		if e, ok := r.(runtime.Error); ok {
			var index, length int
			if _, err := fmt.Sscanf(e.Error(), "runtime error: index out of range [%d] with length %d", &index, &length); err == nil && length == len(in) {
				r = fmt.Errorf("too few arguments: got %d, and the formula reads element %d of a slice of that length", length, index)
			}
		}
		if r != nil {
			panic(r)
		}
	}()
	Trace(func() { results = f(in) })
	CheckResults(results)
	return results
}
