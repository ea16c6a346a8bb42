package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/internal/saved"
)

// A trainer fits one model and reports on it.
type trainer struct {
	model
	settings
	device *device
	out    io.Writer

	params []*param
	curves []curve
}

// run fits the model and reports on it. It returns the function that works out what prediction needs.
func (t *trainer) run(ctx context.Context, d data) (keep func() (saved.Predictor, error), err error) {
	if t.estimate != nil {
		return t.regress(ctx, d)
	}
	return func() (saved.Predictor, error) { return t.keep(t.newGraph(), d) }, t.fit(ctx, d)
}

// fit trains on some of the rows to measure the error on the rest, and then goes on
// from there with all of them.
func (t *trainer) fit(ctx context.Context, d data) (err error) {
	train, heldOut, err := t.split(d)
	if err != nil {
		return err
	}
	var loss float64
	if t.loss != nil {
		if loss, err = t.trainAfresh(ctx, train); err != nil {
			return err
		}
	}
	var closing string
	if heldOut.rows() > 0 {
		p, err := t.keep(t.newGraph(), train)
		if err != nil {
			return err
		}
		if closing, err = test(p, heldOut); err != nil {
			return err
		}
	}
	if t.loss == nil {
		return t.report(d, closing)
	}
	if heldOut.rows() > 0 && !t.sampled(train) { // A second sample would teach no more than the first.
		if loss, err = t.train(ctx, d, 0); is[*fit.StartError](err) { // Data without noise leave a fit at the edge of what can be factored.
			loss, err = t.trainAfresh(ctx, d)
		}
		if err != nil {
			return err
		}
	}
	return t.report(d, fmt.Sprintf("%s%s %.7g\n", closing, t.scoreName, t.score(loss)))
}

func (t *trainer) split(d data) (train, heldOut data, err error) {
	if t.holdout == 0 {
		return d, data{}, nil
	}
	train, heldOut = d.split(t.holdout)
	least := t.minRows(len(d.inputs))
	if t.loss != nil {
		least -= least / 5 // A trained model's minimum allows for the usual test.
	}
	switch {
	case train.rows() < least:
		err = fmt.Errorf("-holdout %v leaves %d rows to fit, and %s needs %d", t.holdout, train.rows(), t.name, least)
	case heldOut.rows() == 0:
		sayf(t.out, "no row is held out, since each is the only one of its level")
	case t.family == nil:
		recentre(&train, &heldOut)
	}
	return train, heldOut, err
}

// test describes how well p predicts rows that it was not fitted to.
func test(p saved.Predictor, heldOut data) (string, error) {
	estimates, err := p.Estimate(context.Background(), heldOut.points(), 0)
	if err != nil {
		return "", err
	}
	within, mean := 0, make([]float64, heldOut.rows())
	for i, e := range estimates {
		if mean[i] = e.Value; e.Lower <= heldOut.y[i] && heldOut.y[i] <= e.Upper {
			within++
		}
	}
	root := math.Sqrt(float64(heldOut.rows()))
	return fmt.Sprintf("held-out RMS error %.4g (%.4g by the mean alone)\nheld-out rows within the 95%% band: %d of %d\n",
		floats.Distance(mean, heldOut.y, 2)/root, floats.Norm(heldOut.y, 2)/root, within, heldOut.rows()), nil
}

// report prints the parameters, any coefficients and a closing text.
func (t *trainer) report(d data, closing string) error {
	w := tabwriter.NewWriter(t.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", t.name)
	for _, p := range t.params {
		for i, name := range p.labels {
			fmt.Fprintf(w, "  %s\t% .5g\n", name, math.Exp(p.values[i]))
		}
	}
	if t.coefficients != nil {
		g := t.newGraph()
		values, variances := t.coefficients(g, d)
		results, err := g.evaluate(slices.DeleteFunc(G.Nodes{values, variances}, func(n *G.Node) bool { return n == nil })...)
		if err != nil {
			return err
		}
		results[0][0] += d.yMean
		if variances != nil {
			fmt.Fprintln(w, "  term\t coefficient\tstandard error")
		}
		for j, name := range append([]string{"intercept"}, d.inputs...) {
			if variances != nil {
				fmt.Fprintf(w, "  %s\t% #.12g\t%#.12g\n", name, results[0][j], math.Sqrt(results[1][j]))
			} else {
				fmt.Fprintf(w, "  %s\t% .5g\n", name, results[0][j])
			}
		}
	}
	fmt.Fprint(w, closing)
	return w.Flush()
}
