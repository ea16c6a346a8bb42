package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/fit"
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

// leastGain is the fall in the loss that is worth another step.
const leastGain = 1e-6

// train descends the loss on d until it converges or ctx is done. It leaves the parameters at the best that it saw, and returns the loss there.
func (t *trainer) train(ctx context.Context, d data, attempt int) (float64, error) {
	label := fmt.Sprintf("%d rows", d.rows())
	if t.sampled(d) {
		d = d.sample(t.sampleRows(t.settings))
		label = fmt.Sprintf("%d of %s", d.rows(), label)
	}
	if attempt > 0 {
		label += fmt.Sprint(", start ", attempt+1)
	}
	g := t.newGraph()
	g.attempt = attempt
	loss := t.loss(g, d)
	var params G.Nodes
	for _, p := range t.params {
		params = append(params, g.nodes[p])
	}
	result, err := t.minimize(ctx, label, loss, params, max(leastGain, t.rowGain*float64(d.rows())))
	switch {
	case errors.Is(err, fit.ErrNotFinite) && result == nil:
		return 0, fmt.Errorf("%w; the data may be fitted exactly", err)
	case err != nil && !endedEarly(err):
		return 0, err
	case !math.IsInf(result.Loss, 0):
		return result.Loss, nil
	}
	values, err := g.evaluate(loss) // The fit was interrupted before it had one.
	if err != nil {
		return 0, err
	}
	return values[0][0], nil
}

// minimize is fit.Minimize that shows its progress, keeps its curve, and says why it ended.
func (t *trainer) minimize(ctx context.Context, label string, loss *G.Node, params G.Nodes, tolerance float64) (*fit.Result, error) {
	bar := &progress{curve: curve{label: label}, model: t.model, out: t.out, steps: t.steps}
	result, err := fit.Minimize(ctx, loss, params, fit.Config{Engine: t.device.engine, MaxSteps: t.steps, Tolerance: tolerance, Progress: bar.record})
	why := "failed"
	switch {
	case len(bar.losses) == 0:
		return result, err
	case err == nil:
		why = "converged"
	case is[*fit.CanceledError](err):
		why = "interrupted; the best fit so far follows"
	case is[*fit.StepLimitError](err):
		why = "stopped before converging; raise -steps to go on"
	case is[*fit.NoMinimumError](err):
		why = "no further step helps"
	}
	t.curves = append(t.curves, bar.finish(why))
	return result, err
}

// endedEarly says that an error of fit.Minimize left the parameters at the best point so far.
func endedEarly(err error) bool {
	return is[*fit.CanceledError](err) || is[*fit.StepLimitError](err) || is[*fit.NoMinimumError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
