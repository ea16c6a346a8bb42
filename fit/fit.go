// Package fit turns a loss into estimates and their standard errors.
//
// [Minimize] moves the parameters of a graph to where its loss is least. If the loss is a negative log
// likelihood, [Result.StandardErrors] then gives the uncertainty of anything that is computed from them.
package fit

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/descent"
	"github.com/backsolve/backsolve/internal/formula"
)

// Config says where a fit runs, and for how long. Its zero value is ready to use.
type Config struct {
	// Engine is nil for the CPU, or a *cuda.Engine. The data are sent to a device once.
	Engine tensor.Engine
	// MaxSteps limits the steps, each of which takes one evaluation or a few. 0 means 10,000.
	MaxSteps int
	// Tolerance is a fall in the loss that is not worth more steps. 0 leaves that to the loss's precision.
	Tolerance float64
	// Progress, if not nil, is called at the start, which is step 0, and after each step.
	// The parameters then hold that step's values. To stop the fit, cancel its context.
	Progress func(step int, loss float64)
}

const defaultSteps = 10_000

// A Result describes the best point of a fit. Like its graph, it is for one goroutine at a time.
type Result struct {
	// Loss is the loss at that point. It is +Inf if the fit was cancelled before it had any.
	Loss float64
	// Steps counts the moves, and Evaluations the runs of the loss with its gradient.
	Steps, Evaluations int

	loss   *G.Node
	params parameters
	fitted G.Nodes // holds copies of those, with the data as they were fitted
	engine tensor.Engine
	at     []float64  // holds the elements of params
	root   *mat.Dense // is W, where Wᵀ·W is the inverse of the Hessian; it is nil until first needed
}

// Minimize moves params from their present values to a local minimum of a real scalar loss, and leaves it in those values.
// The params are inputs of any shape. It adds nothing to the graph, and runs layers such as Dropout in evaluation mode.
//
// It takes quasi-Newton steps until what is left to gain is lost in the precision of the loss. A trial point at which
// the loss is not finite, or a factorization or an iteration fails, is a step too long. At the start it is a [StartError].
//
// A fit that ends early, as with a [StepLimitError], a [CanceledError] or a [NoMinimumError], returns the Result
// too, and leaves params at the best point so far. Another call goes on from there.
func Minimize(ctx context.Context, loss *G.Node, params G.Nodes, config Config) (result *Result, err error) {
	defer formula.Catch("Minimize", &err)
	if config.MaxSteps < 0 || !(config.Tolerance >= 0) {
		formula.Failf("MaxSteps and Tolerance must be 0 or more; got %d and %v", config.MaxSteps, config.Tolerance)
	}
	r := &Result{Loss: math.Inf(1), loss: loss, params: checked(loss, params), engine: config.Engine}
	r.at, r.fitted = r.params.read(), r.extract(loss)
	o := newObjective(ctx, r)
	defer o.close()

	start, err := o.evaluate(r.at)
	if r.Evaluations = o.evaluations; err != nil {
		return r, r.interrupted(ctx, err)
	} else if o.failure != nil {
		return nil, &StartError{Cause: o.failure}
	}
	settings := descent.Settings{MaxSteps: cmp.Or(config.MaxSteps, defaultSteps), Tolerance: config.Tolerance, Epsilon: r.params.epsilon(loss)}
	settings.Step = func(step int, p descent.Point) {
		if r.Steps, r.Loss, r.at = step, p.Loss, p.X; config.Progress != nil {
			r.params.write(p.X)
			config.Progress(step, p.Loss)
		}
	}
	ending, err := descent.Minimize(o.evaluate, start, settings)
	r.params.write(r.at)
	switch r.Evaluations = o.evaluations; {
	case err != nil:
		return r, r.interrupted(ctx, err)
	case ending.Reason == descent.Converged:
		return r, nil
	case ending.Reason == descent.OutOfSteps:
		return r, &StepLimitError{Steps: r.Steps}
	}
	e := &NoMinimumError{Unbounded: ending.Reason == descent.Unbounded}
	if e.Param, e.Index = r.params.locate(ending.Element); ending.Reason == descent.Blocked {
		e.Cause = o.failure
	}
	return r, e
}

// interrupted returns the error for an evaluation that no shorter step would mend.
func (r *Result) interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &CanceledError{Steps: r.Steps, Cause: ctx.Err()}
	}
	return err
}
