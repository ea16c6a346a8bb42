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

// train descends the loss on d with L-BFGS, until it converges or ctx is done. It
// leaves the parameters at the best that it saw, and returns the loss there.
func (t *trainer) train(ctx context.Context, d data) (loss float64, err error) {
	o, err := t.newObjective(d)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, o.program.vm.Close()) }()
	var start []float64
	for _, p := range t.params {
		start = append(start, p.logs...)
	}
	if o.evaluate(start); o.err != nil {
		return 0, o.err
	}
	if ctx.Err() != nil {
		return o.last.loss, nil
	}

	bar := newProgress(t.out, fmt.Sprintf("%d rows", d.rows()), t.steps, t.model)
	result, _ := optimize.Minimize(optimize.Problem{ // its errors say that no step helped, which ends a fit too
		Func: func(x []float64) float64 { return o.evaluate(x).loss },
		Grad: func(grad, x []float64) { copy(grad, o.evaluate(x).grad) },
		Status: func() (optimize.Status, error) {
			return optimize.NotTerminated, errors.Join(ctx.Err(), o.fatal())
		},
	}, start, &optimize.Settings{
		MajorIterations:   1 + t.steps, // the start counts as one
		GradientThreshold: 1e-5,
		Converger:         &optimize.FunctionConverge{Absolute: 1e-4, Iterations: 5},
		Recorder:          bar,
	}, &optimize.LBFGS{})

	switch {
	case o.fatal() != nil:
		bar.finish("failed")
	case ctx.Err() != nil:
		bar.finish("interrupted; the best fit so far follows")
	case result == nil || result.Status == optimize.Failure:
		bar.finish("no further step helps")
	case result.Status == optimize.IterationLimit:
		bar.finish("stopped before converging; raise -steps to go on")
	default:
		bar.finish("converged")
	}
	t.curves = append(t.curves, bar.curve)
	o.set(o.best.at)
	return o.best.loss, o.fatal()
}

// An objective is a model's loss and gradient, as a function of all its parameters' logarithms.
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

func (t *trainer) newObjective(d data) (*objective, error) {
	g := newGraph(&t.params)
	loss := t.loss(g, d)
	var wrt G.Nodes
	for _, p := range t.params {
		wrt = append(wrt, g.logs[p])
	}
	grads, err := backsolve.Grad(loss, wrt...)
	if err != nil {
		return nil, err
	}
	program, err := g.compile(t.device, append(G.Nodes{loss}, grads...)...)
	return &objective{params: t.params, program: program, best: point{loss: math.Inf(1)}}, err
}

func (o *objective) set(logs []float64) {
	for _, p := range o.params {
		logs = logs[copy(p.logs, logs):]
	}
}

var errNotFinite = errors.New("the loss or its gradient is not finite; the data may be fitted exactly")

// evaluate gives an infinite loss where it fails, which makes the optimizer step back.
func (o *objective) evaluate(logs []float64) point {
	if slices.Equal(logs, o.last.at) {
		return o.last
	}
	o.set(logs)
	var values [][]float64
	if values, o.err = o.program.run(); slices.ContainsFunc(slices.Concat(values...), notFinite) {
		o.err = errNotFinite
	}
	o.last = point{at: slices.Clone(logs), loss: math.Inf(1)}
	if o.err == nil {
		o.last.loss, o.last.grad = values[0][0], slices.Concat(values[1:]...)
	}
	if o.last.loss < o.best.loss {
		o.best = o.last
	}
	return o.last
}

// fatal returns the last evaluation's error, unless other parameters could cure it.
func (o *objective) fatal() error {
	_, indefinite := errors.AsType[*backsolve.NotPositiveDefiniteError](o.err)
	_, singular := errors.AsType[*backsolve.SingularError](o.err)
	if indefinite || singular || errors.Is(o.err, errNotFinite) {
		return nil
	}
	return o.err
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
