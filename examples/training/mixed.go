package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/graphs/formulas"
)

// withGroups returns ols, logistic or poisson with a random intercept for each level of each group.
func withGroups(m model) model {
	if m.family != nil {
		m.name, m.estimate, m.scoreName = m.name+" with random intercepts", laplace, "Laplace log likelihood"
		m.score, m.inputBytes, m.groupBytes = func(loss float64) float64 { return -loss }, 170, 1000
		return m
	}
	return model{
		name: "linear regression with random intercepts", estimate: reml, scoreName: "REML criterion",
		score:   func(loss float64) float64 { return 2 * loss },
		minRows: m.minRows, inputBytes: 80, groupBytes: 200,
	}
}

// reml fits a linear mixed model by restricted maximum likelihood.
func reml(ctx context.Context, t *trainer, d data, whole *regression) (*regression, error) {
	x := d.design(d.x)
	if err := t.checkDesign(d, x); err != nil {
		return nil, err
	}
	columns := make([][]float64, 1+len(d.inputs))
	for j := range columns {
		columns[j] = mat.Col(nil, j, x)
	}
	m, err := graphs.NewLinearMixed(d.y, columns, d.factors()...)
	if e, ok := errors.AsType[*formulas.CollinearError](err); ok && e.Column == len(columns) {
		return nil, fmt.Errorf("the features fit %q exactly, which leaves nothing for the groups; leave out -groups", d.target.Name)
	} else if ok {
		return nil, &backsolve.SingularError{Pivot: e.Column}
	} else if err != nil {
		return nil, err
	}
	g, r := t.newGraph(), new(regression)
	params := g.zeros("deviations", m.Params())
	f, err := m.REML(params)
	if err != nil {
		return nil, err
	}
	// The restricted likelihood depends on the units of the columns, and lme4 takes the table's.
	units := 0.0
	for _, spread := range d.xSpread {
		units += math.Log(spread)
	}
	loss := G.Must(backsolve.Add(f.Loss, g.constant(units)))
	if _, err := t.fitMixed(ctx, d, whole, loss, params); is[*fit.NoMinimumError](err) {
		return nil, errNoNoise
	} else if err != nil && !endedEarly(err) {
		return nil, err
	}
	errs := G.Must(backsolve.Sqrt(quadraticForms(g.matrix("terms", d.terms()), f.Covariance)))
	values, err := r.readGroups(g, d, f.Groups, loss, f.Coefficients, errs, f.Noise)
	if err != nil {
		return nil, err
	}
	r.score, r.weights, r.errors, r.noise = t.score(values[0][0]), values[1], values[2], values[3][0]
	if r.noise < 1e-5*slices.Max(r.deviations) {
		return nil, errNoNoise
	}
	r.precisions = slices.Repeat([]float64{1 / (r.noise * r.noise)}, d.rows())
	r.dropTraces()
	return r, nil
}

var errNoNoise = errors.New("the groups and the features fit the target all but exactly, so the noise is lost in rounding; leave one out")

// quadraticForms returns cᵀ·A·c for each row c.
func quadraticForms(rows, a *G.Node) *G.Node {
	return G.Must(backsolve.Sum(G.Must(backsolve.Mul(G.Must(backsolve.MatMul(rows, a)), rows)), 1))
}

// laplace fits a generalised linear mixed model by Laplace's approximation. If it is given a fit to the whole table, it starts
// from those weights, and finds no standard errors.
func laplace(ctx context.Context, t *trainer, d data, whole *regression) (*regression, error) {
	// What separates the target without groups does so with them, so this is a check as well as a start.
	r, err := newton(ctx, t, d, nil)
	if err != nil {
		return nil, err
	}
	if r.deviations = slices.Repeat([]float64{0.5}, len(d.groups)); whole != nil {
		r.weights, r.deviations = whole.weights, whole.deviations
	}
	// The weights are trained in units of their likely errors, in which the loss is nearly a round bowl.
	root, err := r.rootGivenGroups(d)
	if err != nil {
		return nil, err
	}
	m, err := graphs.NewMixed(d.factors()...)
	if err != nil {
		return nil, err
	}
	g := t.newGraph()
	moves := g.zeros("coefficients", len(r.weights))
	weights := G.Must(backsolve.Add(g.vector("start", r.weights), G.Must(backsolve.MatMul(moves, g.matrix("root", root)))))
	params := g.zeros("deviations", m.Params())
	f, err := m.Laplace(params, G.Must(backsolve.MatMul(g.matrix("x", d.design(d.x)), weights)), t.family.density(g.vector("y", d.y)))
	if err != nil {
		return nil, err
	}
	result, err := t.fitMixed(ctx, d, whole, f.Loss, params, moves)
	converged := err == nil
	if !converged && !endedEarly(err) {
		return nil, err
	}
	coefficients := G.Must(backsolve.MatMul(g.matrix("terms", d.terms()), weights))
	if whole == nil && converged {
		r.errors, err = result.StandardErrors(coefficients)
		if err != nil && !is[*fit.HessianError](err) {
			return nil, err
		}
	}
	values, err := r.readGroups(g, d, f.Groups, f.LogLikelihood, weights)
	if err != nil {
		return nil, err
	}
	r.score, r.weights = values[0][0], values[1]
	r.eta = r.linearPredictor(d)
	_, _, r.precisions = t.family.at(d.y, r.eta)
	if r.dropTraces(); whole == nil && r.errors == nil {
		sayf(t.out, "the standard errors take the groups' deviations as known, since the fit is not at a clear maximum")
		r.root, err = r.rootGivenGroups(d)
	}
	return r, err
}

// fitMixed gives fewer digits to a fit that is only to be tested.
func (t *trainer) fitMixed(ctx context.Context, d data, whole *regression, loss *G.Node, params ...*G.Node) (*fit.Result, error) {
	tolerance := max(1e-9, 1e-11*float64(d.rows()))
	if whole != nil {
		tolerance = 1e-3
	}
	return t.minimize(ctx, fmt.Sprintf("%d rows", d.rows()), loss, params, tolerance)
}

// readGroups sets the deviations and the effects, and returns the values of other nodes.
func (r *regression) readGroups(g *graph, d data, groups []graphs.Effects, others ...*G.Node) ([][]float64, error) {
	nodes := slices.Clone(others)
	for _, e := range groups {
		nodes = append(nodes, e.Deviations, e.Modes)
	}
	values, err := g.evaluate(nodes...)
	if err != nil {
		return nil, err
	}
	r.deviations, r.effects = nil, nil
	for pair := range slices.Chunk(values[len(others):], 2) {
		effects := make([]float64, d.groups[len(r.effects)].count) // The last levels may have been held out.
		copy(effects, pair[1])
		r.deviations, r.effects = append(r.deviations, pair[0][0]), append(r.effects, effects)
	}
	return values, nil
}

// dropTraces makes 0 of a deviation that the descent left on its way there. That moves the log likelihood by under 10⁻³.
func (r *regression) dropTraces() {
	for g, deviation := range r.deviations {
		if deviation*deviation*floats.Sum(r.precisions) < 1e-3 {
			r.deviations[g] = 0
			clear(r.effects[g])
		}
	}
}
