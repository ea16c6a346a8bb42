package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
)

// A trainer fits one model and reports on it.
type trainer struct {
	model
	device *device
	steps  int
	out    io.Writer

	params []*param
	curves []curve
}

// fit trains on four fifths of the rows to measure the error on the rest, and then
// goes on from there with all of them.
func (t *trainer) fit(ctx context.Context, d data) error {
	if t.loss == nil {
		return t.report(d, "")
	}
	train, heldOut := d.split()
	if _, err := t.trainAfresh(ctx, train); err != nil {
		return err
	}
	test, err := t.test(train, heldOut)
	if err != nil {
		return err
	}
	loss, err := t.train(ctx, d, 0)
	if curable(err) { // data without noise leave the first fit at the edge of what can be factored
		loss, err = t.trainAfresh(ctx, d)
	}
	if err != nil {
		return err
	}
	return t.report(d, fmt.Sprintf("%s%s %.7g\n", test, t.scoreName, t.score(loss)))
}

// test describes how well the fit to train predicts heldOut.
func (t *trainer) test(train, heldOut data) (string, error) {
	mean, spread, err := t.predictAt(train, heldOut.x)
	if err != nil {
		return "", err
	}
	within := 0
	for i, y := range heldOut.y {
		if math.Abs(y-mean[i]) <= band*spread[i] {
			within++
		}
	}
	root := math.Sqrt(float64(heldOut.rows()))
	return fmt.Sprintf("held-out RMS error %.4g (%.4g by the mean alone)\nheld-out rows within the 95%% band: %d of %d\n",
		floats.Distance(mean, heldOut.y, 2)/root, floats.Norm(heldOut.y, 2)/root, within, heldOut.rows()), nil
}

// band is the number of standard deviations either side that hold 95% of a normal.
const band = 1.96

// predictAt returns the mean and standard deviation of observations at the rows of at.
func (t *trainer) predictAt(d data, at *mat.Dense) (mean, spread []float64, err error) {
	g := newGraph(&t.params)
	m, v := t.predict(g, d, at)
	values, err := g.evaluate(t.device, m, v)
	if err != nil {
		return nil, nil, err
	}
	mean, spread = values[0], make([]float64, len(values[0]))
	for i := range spread {
		spread[i] = math.Sqrt(values[1][i%len(values[1])])
	}
	return mean, spread, nil
}

// report prints the parameters, any coefficients and a closing text.
func (t *trainer) report(d data, closing string) error {
	w := tabwriter.NewWriter(t.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", t.name)
	for _, p := range t.params {
		for i, name := range p.names {
			fmt.Fprintf(w, "  %s\t% .5g\n", name, math.Exp(p.logs[i]))
		}
	}
	if t.coefficients != nil {
		g := newGraph(&t.params)
		values, variances := t.coefficients(g, d)
		results, err := g.evaluate(t.device, slices.DeleteFunc(G.Nodes{values, variances}, func(n *G.Node) bool { return n == nil })...)
		if err != nil {
			return err
		}
		results[0][0] += d.yMean
		if variances != nil {
			fmt.Fprintln(w, "  term\t coefficient\tstandard error")
		}
		for j, name := range append([]string{"intercept"}, d.features...) {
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
