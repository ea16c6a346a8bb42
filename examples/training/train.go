package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

// A curve is the loss after each step of one fit.
type curve struct {
	label  string
	losses []float64
}

// trainAfresh trains from each of the model's starts, and keeps the best fit.
func (t *trainer) trainAfresh(ctx context.Context, d data) (float64, error) {
	if t.pilot != nil {
		pilot := *t
		pilot.model = *t.pilot
		if _, err := pilot.trainAfresh(ctx, d); err != nil {
			return 0, err
		}
		t.params, t.curves = pilot.params, pilot.curves
		return t.train(ctx, d, 0)
	}
	const margin = 1 // a later fit must be e times as likely, since noise can pass for fine structure
	best, least := t.params, math.Inf(1)
	for attempt := range max(1, t.attempts) {
		t.params = nil
		loss, err := t.train(ctx, d, attempt)
		if err != nil {
			return 0, err
		}
		if loss < least-margin {
			best, least = t.params, loss
		}
	}
	t.params = best
	return least, nil
}

// sampled says that the loss is taken over only some of d's rows.
func (t *trainer) sampled(d data) bool {
	return t.sampleRows != nil && d.rows() > t.sampleRows(t.settings)
}

// leastGain is what five steps must take off the loss for a fit to go on.
const leastGain = 1e-4

// train descends the loss on d with L-BFGS, until it converges or ctx is done. It
// leaves the parameters at the best that it saw, and returns the loss there.
func (t *trainer) train(ctx context.Context, d data, attempt int) (loss float64, err error) {
	label := fmt.Sprintf("%d rows", d.rows())
	if t.sampled(d) {
		d = d.sample(t.sampleRows(t.settings))
		label = fmt.Sprintf("%d of %s", d.rows(), label)
	}
	o, err := t.newObjective(d, attempt)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, o.program.vm.Close()) }()
	var start []float64
	for _, p := range t.params {
		start = append(start, p.values...)
	}
	if o.evaluate(start); o.err != nil {
		return 0, o.err
	}
	if ctx.Err() != nil {
		return o.last.loss, nil
	}

	if attempt > 0 {
		label += fmt.Sprint(", start ", attempt+1)
	}
	bar := newProgress(t.out, label, t.steps, t.model)
	result, _ := optimize.Minimize(optimize.Problem{ // its errors say that no step helped, which ends a fit too
		Func: func(x []float64) float64 { return o.evaluate(x).loss },
		Grad: func(grad, x []float64) { copy(grad, o.evaluate(x).grad) },
		Status: func() (optimize.Status, error) {
			return optimize.NotTerminated, errors.Join(ctx.Err(), o.fatal())
		},
	}, start, &optimize.Settings{
		MajorIterations:   1 + t.steps, // the start counts as one
		GradientThreshold: 1e-5,
		Converger:         &optimize.FunctionConverge{Absolute: max(leastGain, t.rowGain*float64(d.rows())), Iterations: 5},
		Recorder:          bar,
	}, &optimize.LBFGS{})

	why := "converged"
	switch {
	case o.fatal() != nil:
		why = "failed"
	case ctx.Err() != nil:
		why = "interrupted; the best fit so far follows"
	case result == nil || result.Status == optimize.Failure:
		why = "no further step helps"
	case result.Status == optimize.IterationLimit:
		why = "stopped before converging; raise -steps to go on"
	}
	t.curves = append(t.curves, bar.finish(o.best.loss, why))
	o.set(o.best.at)
	return o.best.loss, o.fatal()
}

// An objective is a model's loss and gradient, as a function of all its parameters' values.
type objective struct {
	params     []*param
	program    *program
	last, best point
	err        error // of the last evaluation
}

type point struct {
	at, grad []float64
	loss     float64
}

func (t *trainer) newObjective(d data, attempt int) (*objective, error) {
	g := t.newGraph()
	g.attempt = attempt
	loss := t.loss(g, d)
	var wrt G.Nodes
	for _, p := range t.params {
		wrt = append(wrt, g.nodes[p])
	}
	grads, err := backsolve.Grad(loss, wrt...)
	if err != nil {
		return nil, err
	}
	program, err := g.compile(append(G.Nodes{loss}, grads...)...)
	return &objective{params: t.params, program: program, best: point{loss: math.Inf(1)}}, err
}

func (o *objective) set(values []float64) {
	for _, p := range o.params {
		values = values[copy(p.values, values):]
	}
}

var errNotFinite = errors.New("the loss or its gradient is not finite; the data may be fitted exactly")

// evaluate gives an infinite loss where it fails, which makes the optimizer step back.
func (o *objective) evaluate(values []float64) point {
	if slices.Equal(values, o.last.at) {
		return o.last
	}
	o.set(values)
	var results [][]float64
	if results, o.err = o.program.run(); slices.ContainsFunc(slices.Concat(results...), notFinite) {
		o.err = errNotFinite
	}
	o.last = point{at: slices.Clone(values), loss: math.Inf(1)}
	if o.err == nil {
		o.last.loss, o.last.grad = results[0][0], slices.Concat(results[1:]...)
	}
	if o.last.loss < o.best.loss {
		o.best = o.last
	}
	return o.last
}

// fatal returns the last evaluation's error, unless other parameters could cure it.
func (o *objective) fatal() error {
	if curable(o.err) {
		return nil
	}
	return o.err
}

func curable(err error) bool {
	_, indefinite := errors.AsType[*backsolve.NotPositiveDefiniteError](err)
	_, singular := errors.AsType[*backsolve.SingularError](err)
	return indefinite || singular || errors.Is(err, errNotFinite)
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
