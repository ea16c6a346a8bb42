package formulas

import (
	"fmt"
	"math"
	"slices"

	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// A LinearMixed is a linear mixed model with its data: y = X·β + each row's random effects + independent normal noise. It holds
// cross-products, so the time of an evaluation depends on the levels and not on the rows. It never changes.
type LinearMixed struct {
	groups  groups
	p       int             // columns of X
	r       *ops.Expr       // [X y] = Q·r, where QᵀQ = n·I
	zq      []*ops.Expr     // ZᵀQ for each group, (k, levels·(p + 1))
	zz      []crossing      // the lower triangle of ZᵀZ
	pattern *sparse.Pattern // lists the entries of zz
}

// A crossing is the part of ZᵀZ that pairs the effects of groups g and h. It has a row, which is a block of
// k·k products, for each pair of levels that meet. If h is g, that is each level with itself.
type crossing struct {
	g, h     int
	products *ops.Expr
}

// NewLinearMixed returns the model of y on the columns of X, with some groups, crossed or nested. For an intercept, give a column of ones.
// Columns that are collinear are a [CollinearError], and so is a y that they fit exactly.
func NewLinearMixed(y []float64, columns [][]float64, groups ...Group) (*LinearMixed, error) {
	m, err := newLinearMixed(y, columns, groups)
	if err != nil {
		return nil, fmt.Errorf("backsolve: NewLinearMixed: %w", err)
	}
	return m, nil
}

func newLinearMixed(y []float64, columns [][]float64, given []Group) (m *LinearMixed, err error) {
	m = &LinearMixed{p: len(columns)}
	if m.groups, err = newGroups(given); err != nil {
		return nil, err
	}
	width := m.p + 1
	q, r, err := orthogonalize(append(slices.Clip(columns), y), m.groups.rows(), func(j int) string {
		if j == m.p {
			return "y"
		}
		return fmt.Sprint("column ", j)
	})
	if err != nil {
		return nil, err
	}
	m.r = ops.Literal(r, width, width)
	var entries places
	var meanSquares [][]float64
	for i, g := range m.groups {
		if g.used*g.k >= len(y) {
			return nil, fmt.Errorf("%s: its %d effects cannot be told from the noise in %d rows", g.name, g.used*g.k, len(y))
		}
		rows, zq := g.rowsByLevel(), g.sums(q, width)
		var zz []float64
		for j, h := range m.groups[:i+1] {
			zz = cross(g, h, rows, &entries)
			m.zz = append(m.zz, crossing{i, j, ops.Literal(zz, len(zz)/(g.k*h.k), g.k*h.k)})
		}
		if g.spanned(zq, width) {
			return nil, fmt.Errorf("%s: the columns fit each of its levels already, so nothing shows its variance", g.name)
		}
		m.zq, meanSquares = append(m.zq, ops.Literal(zq, g.k, g.count*width)), append(meanSquares, g.meanSquares(zq, zz, width))
	}
	m.groups.startFrom(meanSquares)
	m.pattern, err = sparse.NewPattern(m.groups.size(), m.groups.size(), entries.rows, entries.cols)
	return m, err
}

// Params is the number of parameters that set the groups' covariances, relative to the noise. They are any real numbers.
// Start them at 0: their origin and units suit the model's own data, so they need no scaling, and do not carry over to other data.
func (m *LinearMixed) Params() int { return m.groups.params() }

// A LinearMixedFit is a [LinearMixed] model at some parameters, with the coefficients and the noise that are best there.
type LinearMixedFit struct {
	Criterion    *ops.Expr // −2 times the log likelihood, restricted or not, as lme4 prints it, of shape (...)
	Loss         *ops.Expr // half of that, to minimise
	Coefficients *ops.Expr // β, of shape (..., p)
	Covariance   *ops.Expr // of the coefficients, given the parameters, (..., p, p)
	Errors       *ops.Expr // the roots of its diagonal, which lme4 prints as their standard errors, (..., p)
	Noise        *ops.Expr // its standard deviation, (...)
	Groups       []Effects
}

// REML returns the fit by restricted maximum likelihood, for parameters of shape (..., m.Params()). It computes in float64.
func (m *LinearMixed) REML(params *ops.Expr) LinearMixedFit {
	return m.fit("LinearMixed.REML", params, true)
}

// ML is [LinearMixed.REML] for maximum likelihood, which serves to compare models whose columns differ.
func (m *LinearMixed) ML(params *ops.Expr) LinearMixedFit {
	return m.fit("LinearMixed.ML", params, false)
}

// fit eliminates u from the penalised least-squares problem. With H = I + Λᵀ·ZᵀZ·Λ and B = Λᵀ·Zᵀ·[X y], that leaves
// TᵀT = [X y]ᵀ[X y] − Bᵀ·H⁻¹·B, for an upper triangular T. Its last pivot t is the root of the penalised sum of squares, and
//
//	criterion = log det H + ν·(1 + log(2π·t²/ν))
//
// where ν = n. REML has ν = n − p, and adds the logarithms of the squares of the other pivots (Bates and others, 2015).
func (m *LinearMixed) fit(name string, params *ops.Expr, restricted bool) LinearMixedFit {
	if m == nil || m.groups == nil {
		ops.Failf("the model is not set; make one with NewLinearMixed")
	}
	checkReal(params)
	lambdas, n, p := m.groups.factors(widened(params)), float64(m.groups.rows()), m.p
	var entries, own, rows []*ops.Expr
	for _, c := range m.zz {
		blocks := ops.MatMul(c.products, ops.Kron(lambdas[c.g], lambdas[c.h]))
		if g := m.groups[c.g]; c.g == c.h {
			blocks = ops.AddDiagonal(lastAxes(blocks, 1, g.k, g.k), constant(blocks, 1))
			own, blocks = append(own, blocks), lastAxes(blocks, 2, -1)
		}
		entries = append(entries, lastAxes(blocks, 2, -1))
	}
	for i, zq := range m.zq {
		rows = append(rows, lastAxes(ops.MatMul(ops.MatrixTranspose(lambdas[i]), zq), 2, -1, p+1))
	}
	tooLarge := mustBe("the groups' variances", "finite, and not so large that the noise is lost in rounding")
	h, b := sparse.Cholesky(sparse.New(m.pattern, ops.Concat(-1, entries...))), ops.Concat(-2, rows...)
	logDet := ops.Explain(name, tooLarge, h.LogDet)
	solved := ops.Explain(name, tooLarge, func() *ops.Expr { return h.Solve(b, ops.Matrix) })
	rest := ops.AddDiagonal(ops.Neg(ops.MatMul(ops.MatrixTranspose(b), solved)), constant(b, n))
	// The subtraction leaves errors near n·ε, so a pivot must be well above that.
	rest = ifDefinite(name, rest, ops.AddDiagonal(rest, constant(b, -1e-12*n)), tooLarge)
	factor := factorOf(name, rest, tooLarge)
	t := ops.MatMul(ops.MatrixTranspose(factor), m.r)

	// The data's units stay out of the derivatives of the pivots' logarithms, where their squares could overflow.
	logs := ops.Scale(ops.Add(ops.Log(ops.Diagonal(factor)), ops.Log(ops.Abs(ops.Diagonal(m.r)))), 2)
	freedom, determinants := n, logDet
	if restricted {
		freedom, determinants = n-float64(p), ops.Add(logDet, ops.Sum(ops.Slice(logs, -1, 0, p), -1))
	}
	noise := ops.Scale(ops.Abs(ops.Index(ops.Diagonal(t), -1, p)), 1/math.Sqrt(freedom))
	criterion := ops.Add(determinants, ops.Scale(ops.Shift(ops.Index(logs, -1, p), 1+math.Log(2*math.Pi/freedom)), freedom))

	// The last column of T's inverse is (−β, 1)/t, and the rest of it is a root of the covariance.
	inverse := trsm.Solve(t, ops.Identity(ops.Float64, p+1), ops.Upper, ops.Matrix)
	residual := ops.Mul(ops.Slice(inverse, -1, p, p+1), ops.Slice(ops.Slice(t, -1, p, p+1), -2, p, p+1))
	root := ops.Mul(ops.Slice(ops.Slice(inverse, -1, 0, p), -2, 0, p), perMatrix(noise))

	// Given the parameters, β and the noise are independent, and the noise's logarithm has the variance 1/2ν.
	beta := fit.Profiled(ops.Neg(ops.Slice(flat(residual), -1, 0, p)), root)
	noise = flat(fit.Profiled(column(noise), perMatrix(ops.Scale(noise, 1/math.Sqrt(2*freedom)))))
	residual = ops.Concat(-2, column(ops.Neg(beta)), ops.Slice(residual, -2, p, p+1))
	u := flat(ops.MatMul(solved, ops.MatMul(m.r, residual)))

	narrowed := func(x *ops.Expr) *ops.Expr { return ops.Cast(x, params.Type()) }
	at := LinearMixedFit{
		Criterion: narrowed(criterion), Loss: narrowed(ops.Scale(criterion, 0.5)), Noise: narrowed(noise), Coefficients: narrowed(beta),
		Covariance: narrowed(ops.MatMul(root, ops.MatrixTranspose(root))), Errors: narrowed(ops.Norm(root, -1)),
	}
	for i, blocks := range vjp.Grad(ops.Sum(logDet), own...) {
		e := m.groups[i].effects(lambdas[i], u, blocks, noise)
		at.Groups = append(at.Groups, Effects{narrowed(e.Deviations), narrowed(e.Correlations), narrowed(e.Modes), narrowed(e.Variances)})
	}
	return at
}
