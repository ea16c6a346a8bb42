package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A Group is a grouping factor: each row's level, and any columns on which the levels have random slopes beside their intercepts.
// It holds no node, so it is the same type in both packages.
type Group = formulas.Group

// Levels numbers the rows' distinct labels from 0, in the order of their first appearance. Given several columns it numbers
// their combinations, so Levels(school, class) is classes nested in schools. It returns nil if the columns differ in length.
func Levels[T comparable](columns ...[]T) []int { return formulas.Levels(columns...) }

// Effects describes the k random effects of one [Group]: its intercept, and then its slopes.
type Effects struct {
	Deviations   *G.Node // the standard deviation of each effect over the levels, of shape (..., k)
	Correlations *G.Node // of the effects, (..., k, k); they are 0 beside a deviation of 0
	Modes        *G.Node // each level's most probable effects, given the data and the parameters, (..., levels, k)
	Variances    *G.Node // of those, (..., levels, k)
}

func (r *results) effects(twins []formulas.Effects) []Effects {
	all := make([]Effects, len(twins))
	for i, twin := range twins {
		r.set(&all[i].Deviations, twin.Deviations)
		r.set(&all[i].Correlations, twin.Correlations)
		r.set(&all[i].Modes, twin.Modes)
		r.set(&all[i].Variances, twin.Variances)
	}
	return all
}

// A Mixed is a generalised linear mixed model: a [Latent] whose η is an offset, such as X·β, plus each row's random effects
// in some groups, crossed or nested. It never changes. For normal observations, use [LinearMixed].
type Mixed formulas.Mixed

// NewMixed returns the model of some groups.
func NewMixed(groups ...Group) (*Mixed, error) {
	m, err := formulas.NewMixed(groups...)
	return (*Mixed)(m), err
}

// Params is the number of parameters that set the groups' covariances. They are any real numbers.
// Start them at 0: their origin and units suit the model's own data, so they need no scaling, and do not carry over to other data.
func (m *Mixed) Params() int { return (*formulas.Mixed)(m).Params() }

// A MixedFit is a [Mixed] model at some parameters.
type MixedFit struct {
	LogLikelihood *G.Node // Laplace's approximation, of shape (...)
	Loss          *G.Node // its negative, to minimise
	Groups        []Effects
}

// Laplace is [Latent.Laplace] for parameters of shape (..., m.Params()), and an offset of shape (..., n) or a scalar.
func (m *Mixed) Laplace(params, offset *G.Node, density Density) (fit MixedFit, err error) {
	err = buildInto("Mixed.Laplace", func(in []*ops.Expr, r *results) {
		twin := (*formulas.Mixed)(m).Laplace(in[0], in[1], density.twin(in[2:]))
		r.set(&fit.LogLikelihood, twin.LogLikelihood)
		r.set(&fit.Loss, twin.Loss)
		fit.Groups = r.effects(twin.Groups)
	}, append([]*G.Node{params, offset}, density.operands...)...)
	return fit, err
}

// A LinearMixed is a linear mixed model with its data: y = X·β + each row's random effects + independent normal noise. It holds
// cross-products, so the time of an evaluation depends on the levels and not on the rows. It never changes.
type LinearMixed formulas.LinearMixed

// NewLinearMixed returns the model of y on the columns of X, with some groups, crossed or nested. For an intercept, give a column of ones.
// Columns that are collinear are a [formulas.CollinearError], and so is a y that they fit exactly.
func NewLinearMixed(y []float64, columns [][]float64, groups ...Group) (*LinearMixed, error) {
	m, err := formulas.NewLinearMixed(y, columns, groups...)
	return (*LinearMixed)(m), err
}

// Params is the number of parameters that set the groups' covariances, relative to the noise. They are any real numbers.
// Start them at 0: their origin and units suit the model's own data, so they need no scaling, and do not carry over to other data.
func (m *LinearMixed) Params() int { return (*formulas.LinearMixed)(m).Params() }

// A LinearMixedFit is a [LinearMixed] model at some parameters, with the coefficients and the noise that are best there.
type LinearMixedFit struct {
	Criterion    *G.Node // −2 times the log likelihood, restricted or not, as lme4 prints it, of shape (...)
	Loss         *G.Node // half of that, to minimise
	Coefficients *G.Node // β, of shape (..., p)
	Covariance   *G.Node // of the coefficients, given the parameters, (..., p, p)
	Errors       *G.Node // the roots of its diagonal, which lme4 prints as their standard errors, (..., p)
	Noise        *G.Node // its standard deviation, (...)
	Groups       []Effects
}

// REML returns the fit by restricted maximum likelihood, for parameters of shape (..., m.Params()). It computes in float64.
func (m *LinearMixed) REML(params *G.Node) (LinearMixedFit, error) {
	return buildLinearMixed("LinearMixed.REML", (*formulas.LinearMixed)(m).REML, params)
}

// ML is [LinearMixed.REML] for maximum likelihood, which serves to compare models whose columns differ.
func (m *LinearMixed) ML(params *G.Node) (LinearMixedFit, error) {
	return buildLinearMixed("LinearMixed.ML", (*formulas.LinearMixed)(m).ML, params)
}

func buildLinearMixed(name string, f func(*ops.Expr) formulas.LinearMixedFit, params *G.Node) (fit LinearMixedFit, err error) {
	err = buildInto(name, func(in []*ops.Expr, r *results) {
		twin := f(in[0])
		r.set(&fit.Criterion, twin.Criterion)
		r.set(&fit.Loss, twin.Loss)
		r.set(&fit.Coefficients, twin.Coefficients)
		r.set(&fit.Covariance, twin.Covariance)
		r.set(&fit.Errors, twin.Errors)
		r.set(&fit.Noise, twin.Noise)
		fit.Groups = r.effects(twin.Groups)
	}, params)
	return fit, err
}
