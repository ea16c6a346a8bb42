package fit

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNotFinite is the cause of a [StartError] or a [NoMinimumError] where the loss or its gradient is NaN or infinite.
var ErrNotFinite = errors.New("not finite")

// A StartError (a pointer to one) says that the loss has no value or no gradient where the parameters start.
type StartError struct {
	Cause error // is an op's error, or wraps ErrNotFinite
}

func (e *StartError) Error() string {
	return "backsolve: Minimize: cannot start from the parameters' values: " + bare(e.Cause)
}

func (e *StartError) Unwrap() error { return e.Cause }

// A StepLimitError (a pointer to one) says that a fit took all its steps without converging.
type StepLimitError struct{ Steps int }

func (e *StepLimitError) Error() string {
	return fmt.Sprintf("backsolve: Minimize: the fit has not converged after %d steps; raise MaxSteps, or call again to go on", e.Steps)
}

// A CanceledError (a pointer to one) says that a fit's context ended.
type CanceledError struct {
	Steps int   // that it completed
	Cause error // is the context's error
}

func (e *CanceledError) Error() string {
	return fmt.Sprintf("backsolve: Minimize: stopped after %d steps: %v", e.Steps, e.Cause)
}

func (e *CanceledError) Unwrap() error { return e.Cause }

// A NoMinimumError (a pointer to one) says that a fit can go no further, although the loss still slopes downward.
// Without Unbounded or a Cause, no step lowers the loss as its gradient promises.
type NoMinimumError struct {
	Param     string // is the name of the parameter along which it slopes most
	Index     []int  // of that element
	Unbounded bool   // The loss falls without end.
	Cause     error  // is why the loss has no value further on: an op's error, or one that wraps ErrNotFinite
}

func (e *NoMinimumError) Error() string {
	name := element(e.Param, e.Index)
	switch {
	case e.Unbounded:
		return fmt.Sprintf("backsolve: Minimize: the loss falls without end along %s; check its sign, or add a penalty", name)
	case e.Cause != nil:
		return fmt.Sprintf("backsolve: Minimize: the loss falls along %s until it has no value: %s", name, bare(e.Cause))
	}
	return fmt.Sprintf("backsolve: Minimize: the loss slopes along %s, but no step lowers it; it is not smooth there, or its gradient is wrong (see CheckGrad)", name)
}

func (e *NoMinimumError) Unwrap() error { return e.Cause }

// A HessianError (a pointer to one) says that the Hessian of the loss is not positive definite to working precision.
// It names the first element that, with those before it, makes that so.
type HessianError struct {
	Param string // is the parameter's name
	Index []int  // of that element
	// Singular says that the loss is flat there: it does not use the element, or others can make up for it.
	// Otherwise the loss curves downward, or its curvature is not finite.
	Singular bool
}

func (e *HessianError) Error() string {
	why := "the point is not a smooth minimum; fit again from another start"
	if e.Singular {
		why = "the loss does not tell it apart from the other parameters, or does not use it; leave it out"
	}
	return fmt.Sprintf("the Hessian is not positive definite at %s: %s", element(e.Param, e.Index), why)
}

func element(name string, index []int) string {
	if len(index) == 0 {
		return name
	}
	return fmt.Sprint(name, index)
}

// bare returns an error's text for use inside another's.
func bare(err error) string { return strings.TrimPrefix(err.Error(), "backsolve: ") }
