package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

// A regression is the fit of a generalised linear model or of a mixed one.
type regression struct {
	score      float64
	weights    []float64  // of the design's columns
	root       *mat.Dense // Without groups, the weights' covariance is rootᵀ·root.
	errors     []float64  // of the coefficients, as data.terms orders them; nil if root gives them
	eta        []float64  // the linear predictor of each row, unless the target is normal
	precisions []float64  // of each row's observation, as a measurement of its η

	noise      float64   // of a normal target
	deviations []float64 // of the groups
	effects    [][]float64
}

// regress fits the whole table and reports on it. A second fit, to some of the rows, is tested on the rest.
func (t *trainer) regress(ctx context.Context, d data) (keep func() (saved.Predictor, error), err error) {
	train, heldOut, err := t.split(d)
	if err != nil {
		return nil, err
	}
	r, err := t.estimate(ctx, t, d, nil)
	if err != nil {
		return nil, err
	}
	closing := ""
	if heldOut.rows() > 0 {
		trial := *t // Its curve is not for the plot.
		part, err := t.estimate(ctx, &trial, train, r)
		if err == nil && ctx.Err() == nil {
			closing, err = t.testRegression(part, train, heldOut)
		}
		if err != nil && ctx.Err() == nil { // The table has an answer, though fewer rows may have none.
			closing = table.Printable(fmt.Sprintf("there is no held-out score, since without those rows %v", cmp.Or(nameCollinear(err, d), err))) + "\n"
		}
	}
	return func() (saved.Predictor, error) { return t.predictor(r, d) }, t.reportRegression(r, d, closing)
}

func (t *trainer) predictor(r *regression, d data) (saved.Predictor, error) {
	f := &saved.Linear{Scales: d.xSpread, Weights: r.weights, Variance: r.noise * r.noise}
	if len(d.groups) == 0 {
		f.Root = rowsOf(r.root)
	} else if err := r.storeGroups(f, d); err != nil {
		return saved.Predictor{}, err
	}
	if t.family == nil {
		return saved.Predictor{Linear: f}, nil
	}
	return t.family.store(f), nil
}

// linearPredictor returns η for each row of d.
func (r *regression) linearPredictor(d data) []float64 {
	eta := mat.NewVecDense(d.rows(), nil)
	eta.MulVec(d.design(d.x), mat.NewVecDense(len(r.weights), r.weights))
	values := eta.RawVector().Data
	for g, effects := range r.effects {
		for i, level := range d.groups[g].levels {
			values[i] += effects[level]
		}
	}
	return values
}

// testRegression describes how well a fit to train predicts heldOut.
func (t *trainer) testRegression(r *regression, train, heldOut data) (string, error) {
	if t.family == nil {
		p, err := t.predictor(r, train)
		if err != nil {
			return "", err
		}
		return test(p, heldOut)
	}
	logLoss := func(r *regression) float64 {
		logLikelihood, _, _ := t.family.at(heldOut.y, r.linearPredictor(heldOut))
		return -logLikelihood / float64(heldOut.rows())
	}
	meanOnly := &regression{weights: make([]float64, len(r.weights))}
	meanOnly.weights[0] = t.family.meanOnly(train.y)
	return fmt.Sprintf("held-out log loss %.4g (%.4g by the mean alone)\n", logLoss(r), logLoss(meanOnly)), nil
}

func (t *trainer) reportRegression(r *regression, d data, closing string) error {
	w := tabwriter.NewWriter(t.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", t.name)
	switch t.family {
	case bernoulli:
		sayf(w, "of the log odds that %s is %q, and not %q", d.target.Name, d.target.Levels[1], d.target.Levels[0])
	case counts:
		sayf(w, "of the logarithm of the mean of %s", d.target.Name)
	}
	var values mat.VecDense
	values.MulVec(d.terms(), mat.NewVecDense(len(r.weights), r.weights))
	values.SetVec(0, values.AtVec(0)+d.yMean)
	errs := r.errors
	if errs == nil {
		errs = standardErrors(r.root, d)
	}
	fmt.Fprintln(w, "  term\t coefficient\tstandard error")
	for j, name := range append([]string{"intercept"}, d.inputs...) {
		fmt.Fprintf(w, "  %s\t% #.7g\t%#.7g\n", name, values.AtVec(j), errs[j])
	}
	for g, group := range d.groups {
		fmt.Fprintf(w, "  standard deviation of %s\t% .6g\n", table.Printable(group.name), r.deviations[g])
	}
	if t.family == nil {
		fmt.Fprintf(w, "  standard deviation of the noise\t% .6g\n", r.noise)
	}
	if t.family == counts {
		warnOfDispersion(w, r, d)
	}
	fmt.Fprintf(w, "%s%s %.10g\n", closing, t.scoreName, r.score)
	return w.Flush()
}

// standardErrors returns those of the coefficients, if the weights' covariance is rootᵀ·root.
func standardErrors(root *mat.Dense, d data) (errs []float64) {
	var spread mat.Dense
	spread.Mul(d.terms(), root.T())
	for _, row := range rowsOf(&spread) {
		errs = append(errs, floats.Norm(row, 2))
	}
	return errs
}

// warnOfDispersion says if Pearson's statistic is too large to be chance, and large enough to matter.
func warnOfDispersion(w *tabwriter.Writer, r *regression, d data) {
	sum, freedom := 0.0, float64(freedom(d))
	for i, mean := range r.precisions {
		if residual := d.y[i] - mean; residual != 0 {
			sum += residual * residual / mean
		}
	}
	if ratio := sum / freedom; ratio > max(1.2, 1+3*math.Sqrt(2/freedom)) {
		sayf(w, "the counts vary %.3g times as much as Poisson's, so the standard errors and intervals are too small; "+
			"to allow for that, add a column that numbers the rows to -groups, and give other numbers to rows that you predict", ratio)
	}
}
