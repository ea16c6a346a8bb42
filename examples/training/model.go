package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

// A model writes its formulas into a graph. The data's shapes have been checked, so
// it may use G.Must.
type model struct {
	name string
	// keep works out what prediction needs, from the data and the trained parameters.
	keep func(g *graph, d data) (saved.Predictor, error)
	// forecasts says that the variance holds beyond the data, so a plot may go there.
	forecasts bool

	// A trained model has a loss to minimise, and a score that shows the loss to people.
	loss      func(g *graph, d data) *G.Node
	score     func(loss float64) float64
	scoreName string
	attempts  int // from different starts, if more than one
	// A pilot is trained first, and its parameters start those of the same names.
	pilot *model
	// sampleRows, if set, is the most rows that the loss is taken over.
	sampleRows func(settings) int
	// rowGain, times the rows, is the least gain for which a fit goes on, if that is above leastGain.
	rowGain float64

	// A linear model has coefficients, perhaps with their variances, as data.terms orders them.
	coefficients func(g *graph, d data) (values, variances *G.Node)

	// A regression has estimate in place of keep, loss and coefficients. It is given any fit to the whole table, if d is a part.
	estimate func(ctx context.Context, t *trainer, d data, whole *regression) (*regression, error)
	family   *family // nil for a normal target

	// minRows is the fewest rows that it takes.
	minRows func(features int) int
	// These are about the most memory that it holds for each input and each group of each row, and for each pair of rows.
	inputBytes, groupBytes int
	pairBytes              func(features int) int
}

// check refuses data that the model could not fit.
func (m model) check(d data) error {
	if least := m.minRows(len(d.inputs)); d.rows() < least {
		return fmt.Errorf("%s needs %d complete rows or more for these columns; got %d", m.name, least, d.rows())
	}
	names := append([]string{d.target.Name}, d.inputs...)
	for j, spread := range append([]float64{d.ySpread}, d.xSpread...) {
		switch {
		case spread == 0 && j == 0:
			return fmt.Errorf("%q does not vary, so there is nothing to predict", names[j])
		case spread == 0:
			return errConstant(names[j])
		case !(spread > 1e-50 && spread < 1e50):
			return fmt.Errorf("%q is on too extreme a scale to be squared safely; change its unit", names[j])
		}
	}
	return m.checkGroups(d)
}

// advice names the model that suits the target, if this one does not.
func (m model) advice(target table.Column) string {
	switch low, high := slices.Min(target.Values), slices.Max(target.Values); {
	case m.family == bernoulli || target.Kind != table.Number || low == high:
	case !slices.ContainsFunc(target.Values, func(v float64) bool { return v != low && v != high }):
		return fmt.Sprintf("%q holds only %v and %v; %s, and predicts a probability", target.Name, low, high, table.LogisticHint)
	case m.family == nil && !slices.ContainsFunc(target.Values, func(v float64) bool { return !table.IsCount(v) }):
		return fmt.Sprintf("%q holds only whole numbers, none negative; %s, if that is what they are", target.Name, table.PoissonHint)
	}
	return ""
}

func errConstant(feature string) error {
	return fmt.Errorf("%q does not vary; leave it out with -features", feature)
}

// explain puts a failed linear fit to the whole table in its terms.
func (m model) explain(err error, d data) error {
	if e, ok := errors.AsType[*separationError](err); ok {
		return e.explain(m.family, d)
	}
	if is[host.MemoryError](err) && len(d.groups) > 1 {
		return fmt.Errorf("%w; crossed groups take memory in the square of the smaller one's levels, so leave one out of -groups", err)
	}
	named := nameCollinear(err, d)
	switch {
	case named == nil:
		return err
	case m.estimate == nil:
		return fmt.Errorf("%w, in the rows being fitted; leave it out with -features, or use -model ridge", named)
	}
	return fmt.Errorf("%w; leave it out with -features", named)
}

// nameCollinear returns nil unless err is a design's. Its column j is input j−1.
func nameCollinear(err error, d data) error {
	if e, ok := errors.AsType[*backsolve.SingularError](err); ok && e.Pivot >= 1 && e.Pivot <= len(d.inputs) {
		return fmt.Errorf("%q is a linear function of the features before it", d.inputs[e.Pivot-1])
	}
	return nil
}
