package graphs

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

// A Density is the log density of each observation, given its own element of the linear predictor η.
type Density struct {
	formula  func(eta *ops.Expr, in []*ops.Expr) *ops.Expr
	operands []*G.Node
}

// NewDensity returns the density that f writes, element by element, from η and from some operands, such as the data and a scale.
// It is smooth in η.
func NewDensity(f func(eta *ops.Expr, in []*ops.Expr) *ops.Expr, operands ...*G.Node) Density {
	return Density{f, slices.Clone(operands)}
}

// Bernoulli returns the density of outcomes y, each 0 or 1, whose log odds are η.
func Bernoulli(y *G.Node) Density {
	return NewDensity(func(eta *ops.Expr, in []*ops.Expr) *ops.Expr { return formulas.Bernoulli(in[0])(eta) }, y)
}

// Binomial returns the density of y successes in so many trials, each with the log odds η.
func Binomial(y, trials *G.Node) Density {
	return NewDensity(func(eta *ops.Expr, in []*ops.Expr) *ops.Expr { return formulas.Binomial(in[0], in[1])(eta) }, y, trials)
}

// Poisson returns the density of counts y whose means are exp η.
func Poisson(y *G.Node) Density {
	return NewDensity(func(eta *ops.Expr, in []*ops.Expr) *ops.Expr { return formulas.Poisson(in[0])(eta) }, y)
}

func (d Density) twin(in []*ops.Expr) formulas.Density {
	if d.formula == nil {
		return nil
	}
	return func(eta *ops.Expr) *ops.Expr { return d.formula(eta, in) }
}

// A Sparse is a sparse matrix: a pattern, and a node of shape (..., Pattern.Len()) with its values.
type Sparse struct {
	Pattern *sparse.Pattern
	Values  *G.Node
}

// A Latent is a latent Gaussian model, such as a spatial field or a smooth. Each of n observations
// depends on its own element of η = Offset + Z·u, and the q elements of u are normal, with mean 0.
// For grouping factors, [Mixed] writes one.
type Latent struct {
	Design    Sparse  // Z, of shape (..., n, q)
	Precision Sparse  // of u, (..., q, q); it is positive definite, and only its lower triangle is read
	Offset    *G.Node // such as X·β, of shape (..., n), or a scalar
	Density   Density // of the observations, given η
}

// A Laplace is the normal approximation to the distribution of u, given the observations, at its mode.
type Laplace struct {
	LogLikelihood *G.Node // the log density of the observations, with u integrated out, of shape (...)
	Loss          *G.Node // its negative, to minimise
	Mode          *G.Node // (..., q)
	Variances     *G.Node // (..., q)
}

// Laplace returns the approximation, which is exact for normal observations. [formulas.Latent.Laplace] has the method.
func (m Latent) Laplace() (l Laplace, err error) {
	err = buildInto("Latent.Laplace", func(in []*ops.Expr, r *results) {
		twin := formulas.Latent{
			Design: sparse.New(m.Design.Pattern, in[0]), Precision: sparse.New(m.Precision.Pattern, in[1]),
			Offset: in[2], Density: m.Density.twin(in[3:]),
		}.Laplace()
		r.set(&l.LogLikelihood, twin.LogLikelihood)
		r.set(&l.Loss, twin.Loss)
		r.set(&l.Mode, twin.Mode)
		r.set(&l.Variances, twin.Variances)
	}, append([]*G.Node{m.Design.Values, m.Precision.Values, m.Offset}, m.Density.operands...)...)
	return l, err
}
