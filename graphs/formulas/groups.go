package formulas

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/trsm"
)

// A Group is a grouping factor. Each of its levels has k random effects: an intercept, and then a slope on each column of Slopes.
// They are normal with mean 0, and may be correlated in any way within a level. Levels, and groups, are independent.
type Group struct {
	Levels      []int       // each row's level, counted from 0, as from [Levels]; a level may have no rows
	Slopes      [][]float64 // columns, with a value for each row
	NoIntercept bool        // leaves the intercept out; two groups on the same levels give effects that are not correlated
}

// Levels numbers the rows' distinct labels from 0, in the order of their first appearance. Given several columns it numbers
// their combinations, so Levels(school, class) is classes nested in schools. It returns nil if the columns differ in length.
func Levels[T comparable](columns ...[]T) []int {
	type key struct {
		outer int
		label T
	}
	var levels []int
	for i, labels := range columns {
		if i == 0 {
			levels = make([]int, len(labels))
		} else if len(labels) != len(levels) {
			return nil
		}
		numbers := map[key]int{}
		for row, label := range labels {
			k := key{levels[row], label}
			number, seen := numbers[k]
			if !seen {
				number = len(numbers)
				numbers[k] = number
			}
			levels[row] = number
		}
	}
	return levels
}

// Effects describes the random effects of one [Group].
type Effects struct {
	Deviations   *ops.Expr // the standard deviation of each effect over the levels, of shape (..., k)
	Correlations *ops.Expr // of the effects, (..., k, k); they are 0 beside a deviation of 0
	Modes        *ops.Expr // each level's most probable effects, given the data and the parameters, (..., levels, k)
	Variances    *ops.Expr // of those, (..., levels, k)
}

// A group is a [Group] that has been checked. Its effects are written on an orthogonal basis of its columns, so that the units
// and origins of slopes do not matter. There they are Λ·u, for a standard normal u and a lower triangular Λ (Bates, Mächler, Bolker
// and Walker, "Fitting linear mixed-effects models using lme4", 2015). No formula inverts Λ, so a variance may be 0.
type group struct {
	levels  []int
	count   int       // of levels
	k       int       // effects for each level
	basis   []float64 // (n, k), with a mean square of 1 in each column
	r       []float64 // (k, k); the columns are basis·r
	first   int       // Effect j of level l is element first + j·count + l of u.
	firstOf int       // is the place of its parameters among the model's.
}

// groups is the random part of a model.
type groups []group

func newGroups(given []Group) (groups, error) {
	if len(given) == 0 {
		return nil, errors.New("need at least one group")
	}
	var all groups
	for i, g := range given {
		checked, err := newGroup(g, len(given[0].Levels))
		if err != nil {
			return nil, fmt.Errorf("group %d: %w", i, err)
		}
		checked.first, checked.firstOf = all.size(), all.params()
		all = append(all, checked)
	}
	return all, nil
}

func newGroup(given Group, n int) (group, error) {
	levels := given.Levels
	switch {
	case len(levels) == 0:
		return group{}, errors.New("it has no rows, or its columns of labels differ in length")
	case len(levels) != n:
		return group{}, fmt.Errorf("it has %d rows, and group 0 has %d", len(levels), n)
	case slices.Min(levels) < 0 || slices.Max(levels) > 1000+10*n:
		return group{}, fmt.Errorf("its levels must count from 0, but go from %d to %d; number them with Levels", slices.Min(levels), slices.Max(levels))
	case slices.Min(levels) == slices.Max(levels):
		return group{}, errors.New("all rows have one level, so nothing shows how levels vary")
	case given.NoIntercept && len(given.Slopes) == 0:
		return group{}, errors.New("it has neither an intercept nor a slope")
	}
	g := group{levels: slices.Clone(levels), count: slices.Max(levels) + 1, k: 1, basis: slices.Repeat([]float64{1}, n), r: []float64{1}}
	if len(given.Slopes) == 0 {
		return g, nil
	}
	columns := given.Slopes
	if !given.NoIntercept {
		columns = slices.Concat([][]float64{g.basis}, columns)
	}
	var err error
	g.k = len(columns)
	g.basis, g.r, err = orthogonalize(columns, n, func(j int) string { return fmt.Sprint("slope ", j+len(given.Slopes)-g.k) })
	return g, err
}

// A CollinearError (a pointer to one) refuses a column of data that is a combination of those before it, but for rounding.
type CollinearError struct {
	Column int // counted from 0; a model's target comes after its columns, and a group's slopes after its intercept
	name   string
}

func (e *CollinearError) Error() string {
	return e.name + " is a combination of the columns before it, but for rounding"
}

var scaledQR = ops.Compile("QR", func(in []*ops.Expr) []*ops.Expr {
	q, r := qr.Factor(in[0])
	root := math.Sqrt(float64(q.Dim(0)))
	return []*ops.Expr{ops.Scale(q, root), ops.Scale(r, 1/root), ops.Div(ops.Abs(ops.Diagonal(r)), ops.Norm(r, 0))}
})

// orthogonalize returns Q and R, row by row, where Q·R is the columns and QᵀQ = n·I.
func orthogonalize(columns [][]float64, n int, name func(column int) string) (q, r []float64, err error) {
	k := len(columns)
	for j, column := range columns {
		if len(column) != n {
			return nil, nil, fmt.Errorf("%s must have a value for each of the %d rows; got %d", name(j), n, len(column))
		}
		if row := slices.IndexFunc(column, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }); row >= 0 {
			return nil, nil, fmt.Errorf("%s is %v in row %d", name(j), column[row], row)
		}
	}
	if n < k {
		return nil, nil, &CollinearError{n, name(n)}
	}
	data := make([]float64, 0, n*k)
	for row := range n {
		for _, column := range columns {
			data = append(data, column[row])
		}
	}
	out, err := scaledQR.Call(tensor.New(tensor.WithShape(n, k), tensor.WithBacking(data)))
	if err != nil {
		return nil, nil, err
	}
	if j := slices.IndexFunc(out[2].Float64s(), func(sine float64) bool { return !(sine > 1e-12) }); j >= 0 {
		return nil, nil, &CollinearError{j, name(j)}
	}
	return out[0].Float64s(), out[1].Float64s(), nil
}

func (all groups) rows() int { return len(all[0].levels) }

// size is the length of u.
func (all groups) size() (q int) {
	for _, g := range all {
		q += g.k * g.count
	}
	return q
}

func (all groups) params() (count int) {
	for _, g := range all {
		count += g.k * (g.k + 1) / 2
	}
	return count
}

func (g group) place(effect, level int) int { return g.first + effect*g.count + level }

// factors returns each group's Λ, of shape (..., k, k).
//
// Its elements are sinh(t), for any real t. So a variance of 0 lies inside the range, where the loss is smooth, and a large one is
// on a logarithmic scale. The loss is level wherever a column of Λ is 0, so the start is no round distance from there, lest a step land on it.
func (all groups) factors(params *ops.Expr) []*ops.Expr {
	const start = 0.6180339887
	checkReal(params)
	vectors("the parameters", params, all.params())
	lambdas := make([]*ops.Expr, len(all))
	for i, g := range all {
		t := ops.AddDiagonal(ops.FillTril(ops.Slice(params, -1, g.firstOf, g.firstOf+g.k*(g.k+1)/2)), constant(params, start))
		lambdas[i] = ops.Scale(ops.Sub(ops.Expm1(t), ops.Expm1(ops.Neg(t))), 0.5)
	}
	return lambdas
}

// effects reads a group's from its Λ, from u, and from the gradient of log det H in its blocks of H, (..., levels, k, k), where H is the
// precision of u. That gradient is the lower triangle of u's covariance, doubled off the diagonal. All are relative to a deviation, of shape (...).
func (g group) effects(lambda, u, blocks, deviation *ops.Expr) Effects {
	l := trsm.Solve(literal(lambda, g.r, g.k, g.k), lambda, ops.Upper, ops.Matrix)
	lengths := column(ops.Norm(l, -1))
	unit := ops.Div(l, ops.Where(lengths, lengths, constant(l, 1)))
	u = lastAxes(ops.Slice(u, -1, g.first, g.first+g.k*g.count), 1, g.k, g.count)
	each := lastAxes(l, 2, 1, g.k, g.k)
	return Effects{
		Deviations:   ops.Mul(flat(lengths), column(deviation)),
		Correlations: ops.Where(ops.Identity(l.Type(), g.k), constant(l, 1), ops.MatMul(unit, ops.MatrixTranspose(unit))),
		Modes:        ops.MatrixTranspose(ops.MatMul(l, u)),
		Variances:    ops.Mul(dot(ops.MatMul(each, blocks), each), perMatrix(square(deviation))),
	}
}

// literal returns data as a constant of x's type.
func literal(x *ops.Expr, data []float64, shape ...int) *ops.Expr {
	return ops.Cast(ops.Literal(data, shape...), x.Type())
}

// lastAxes reads so many of x's last axes in another shape.
func lastAxes(x *ops.Expr, count int, shape ...int) *ops.Expr {
	return ops.Reshape(x, append(x.Shape()[:x.Rank()-count], shape...)...)
}
