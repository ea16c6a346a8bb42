package formulas

import (
	"fmt"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

// A Mixed is a generalised linear mixed model: a [Latent] whose η is an offset, such as X·β, plus each row's random effects
// in some groups, crossed or nested. It never changes. For normal observations, use [LinearMixed].
type Mixed struct {
	groups groups
	design *sparse.Pattern // lists each row's effects together
	blocks *sparse.Pattern // lists the k×k block of each level of each group
}

// NewMixed returns the model of some groups.
func NewMixed(groups ...Group) (*Mixed, error) {
	m, err := newMixed(groups)
	if err != nil {
		return nil, fmt.Errorf("backsolve: NewMixed: %w", err)
	}
	return m, nil
}

func newMixed(given []Group) (m *Mixed, err error) {
	m = new(Mixed)
	if m.groups, err = newGroups(given); err != nil {
		return nil, err
	}
	var design, blocks places
	for row := range m.groups.rows() {
		for _, g := range m.groups {
			for j := range g.k {
				design.add(row, g.place(j, g.levels[row]))
			}
		}
	}
	for _, g := range m.groups {
		for level := range g.count {
			blocks.addBlock(g, level, g, level)
		}
	}
	q := m.groups.size()
	if m.design, err = sparse.NewPattern(m.groups.rows(), q, design.rows, design.cols); err != nil {
		return nil, err
	}
	m.blocks, err = sparse.NewPattern(q, q, blocks.rows, blocks.cols)
	return m, err
}

// places lists the entries of a sparse matrix.
type places struct{ rows, cols []int }

func (p *places) add(i, j int) { p.rows, p.cols = append(p.rows, i), append(p.cols, j) }

// addBlock pairs the effects of two levels.
func (p *places) addBlock(g group, gLevel int, h group, hLevel int) {
	for i := range g.k {
		for j := range h.k {
			p.add(g.place(i, gLevel), h.place(j, hLevel))
		}
	}
}

// Params is the number of parameters that set the groups' covariances. They are any real numbers.
// Start them at 0: their origin and units suit the model's own data, so they need no scaling, and do not carry over to other data.
func (m *Mixed) Params() int { return m.groups.params() }

// A MixedFit is a [Mixed] model at some parameters.
type MixedFit struct {
	LogLikelihood *ops.Expr // Laplace's approximation, of shape (...)
	Loss          *ops.Expr // its negative, to minimise
	Groups        []Effects
}

// Laplace is [Latent.Laplace] for parameters of shape (..., m.Params()), and an offset of shape (..., n) or a scalar.
func (m *Mixed) Laplace(params, offset *ops.Expr, density Density) MixedFit {
	if m == nil || m.groups == nil {
		ops.Failf("the model is not set; make one with NewMixed")
	}
	lambdas := m.groups.factors(params)
	var columns, identities []*ops.Expr
	for i, g := range m.groups {
		columns = append(columns, ops.MatMul(literal(params, g.basis, len(g.levels), g.k), lambdas[i]))
		identities = append(identities, lastAxes(ops.BroadcastTo(ops.Identity(params.Type(), g.k), g.count, g.k, g.k), 3, -1))
	}
	identity := ops.Concat(-1, identities...)
	p := Latent{sparse.New(m.design, lastAxes(ops.Concat(-1, columns...), 2, -1)), sparse.New(m.blocks, identity), offset, density}.posterior("Mixed.Laplace")
	mode := p.mode()
	fit := MixedFit{LogLikelihood: p.logLikelihood(mode)}
	fit.Loss = ops.Neg(fit.LogLikelihood)

	// The gradient is in a copy of the prior's entries, on which the mode does not depend.
	entries := ops.StopGradient(ops.BroadcastTo(identity, append(fit.Loss.Shape(), identity.Size())...))
	p.Precision = sparse.New(m.blocks, entries)
	blocks, start := vjp.Grad(ops.Sum(p.atMode(mode, sparse.Factorization.LogDet)), entries)[0], 0
	for i, g := range m.groups {
		end := start + identities[i].Size()
		own := lastAxes(ops.Slice(blocks, -1, start, end), 1, g.count, g.k, g.k)
		fit.Groups, start = append(fit.Groups, g.effects(lambdas[i], mode, own, constant(params, 1))), end
	}
	return fit
}
