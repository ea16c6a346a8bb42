package saved

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/backsolve/backsolve/ops"
)

// An Estimate is a prediction with its 95% interval, which is for a new observation or else for a probability.
type Estimate struct{ Value, Lower, Upper float64 }

// Finite says that all three are.
func (e Estimate) Finite() bool { return e.Value-e.Value+e.Lower-e.Lower+e.Upper-e.Upper == 0 }

// tail is the probability on each side of an interval, and band the number of standard deviations at which a normal's begins.
const tail, band = 0.025, 1.959963984540054

// linear returns the linear model of any kind, or nil.
func (p Predictor) linear() *Linear { return cmp.Or(p.Linear, p.Logistic, p.Poisson) }

// Estimate predicts each row, given the mean that was taken off the target. It gives NaN
// for a row whose own system cannot be solved, and so spares the others.
func (p Predictor) Estimate(ctx context.Context, rows []Point, targetMean float64) ([]Estimate, error) {
	means, variances, err := p.moments(ctx, rows)
	if _, singular := errors.AsType[*ops.SingularError](err); singular {
		if len(rows) == 1 {
			return []Estimate{{math.NaN(), math.NaN(), math.NaN()}}, nil
		}
		first, err := p.Estimate(ctx, rows[:len(rows)/2], targetMean)
		if err != nil {
			return nil, err
		}
		rest, err := p.Estimate(ctx, rows[len(rows)/2:], targetMean)
		return append(first, rest...), err
	}
	if err != nil {
		return nil, err
	}
	width := band
	if f := p.Linear; f != nil && f.Freedom > 0 {
		width = distuv.StudentsT{Sigma: 1, Nu: float64(f.Freedom)}.Quantile(1 - tail)
	}
	estimates := make([]Estimate, len(rows))
	for i := range estimates {
		mean, deviation := targetMean+means[i], math.Sqrt(variances[i])
		switch e := (Estimate{mean, mean - width*deviation, mean + width*deviation}); {
		case !e.Finite():
			estimates[i] = e
		case p.Logistic != nil:
			estimates[i] = Estimate{sigmoid(e.Value), sigmoid(e.Lower), sigmoid(e.Upper)}
		case p.Poisson != nil:
			estimates[i] = countEstimate(mean, deviation)
		default:
			estimates[i] = e
		}
	}
	return estimates, nil
}

// moments returns the normal distribution of each row: that of a new observation, of the log odds, or of a mean count's logarithm.
func (p Predictor) moments(ctx context.Context, rows []Point) (means, variances []float64, err error) {
	if f := p.linear(); f != nil {
		means, variances = f.moments(rows)
		return means, variances, nil
	}
	inputs := make([][]float64, len(rows))
	for i, row := range rows {
		inputs[i] = row.Inputs
	}
	if p.Local != nil {
		return p.Local.moments(ctx, inputs)
	}
	means, variances, err = p.Posterior.PredictContext(ctx, inputs)
	for i := range variances {
		variances[i] += p.Posterior.Noise() * p.Posterior.Noise()
	}
	return means, variances, err
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
