package main

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// A joint is the normal distribution of a mixed model's weights β and effects, given the groups' deviations. The effects are
// u times those, so that η = X·β + Z·u for a standard normal u. With W for the rows' precisions, u has the precision H = I + Zᵀ·W·Z given β.
type joint struct {
	first    []int // the place in u of each group's first level, and then the length of u
	nestings []nesting
	design   *sparse.Pattern
	// The prior has the diagonal, and then a 0 for each level of each nesting. The gradient of log det H in these entries is H⁻¹ there, doubled off the diagonal.
	prior *sparse.Pattern
}

// A nesting has the level of one group in which each level of another lies.
type nesting struct {
	inner, outer int
	levels       []int
}

func newJoint(d data) (j *joint, err error) {
	j = &joint{first: []int{0}}
	for g, group := range d.groups {
		j.first = append(j.first, j.first[g]+group.count)
	}
	size, entries := j.first[len(d.groups)], d.rows()*len(d.groups)
	rows, cols := make([]int, 0, entries), make([]int, 0, entries)
	for i := range d.rows() {
		for g, group := range d.groups {
			rows, cols = append(rows, i), append(cols, j.first[g]+group.levels[i])
		}
	}
	if j.design, err = sparse.NewPattern(d.rows(), size, rows, cols); err != nil {
		return nil, err
	}
	rows, cols = nil, nil
	for i := range size {
		rows, cols = append(rows, i), append(cols, i)
	}
	for g, inner := range d.groups {
		for h, outer := range d.groups {
			if levels := shared(inner, outer.levels); levels != nil && g != h {
				j.nestings = append(j.nestings, nesting{g, h, levels})
				for level, in := range levels {
					a, b := j.first[g]+level, j.first[h]+in
					rows, cols = append(rows, max(a, b)), append(cols, min(a, b))
				}
			}
		}
	}
	j.prior, err = sparse.NewPattern(size, size, rows, cols)
	return j, err
}

// spread takes X, W, the deviations and the prior's entries. It gives R⁻ᵀ, where RᵀR is the precision of β; the loadings of u; and H⁻¹ at the prior's places.
//
// Given β, the mean of u falls by S = H⁻¹·Zᵀ·W·X for each unit of it. So R is that of [√W·(X − Z·S); S], in which nothing cancels,
// and u loads −S·R⁻¹ on β's errors. What crossed groups share besides lies mostly in their sums Mᵀu, on which u loads H⁻¹·M·L⁻ᵀ, for L·Lᵀ = Mᵀ·H⁻¹·M.
func (j *joint) spread(in []*ops.Expr) []*ops.Expr {
	x, w, deviations, entries := in[0], ops.Reshape(in[1], -1, 1), in[2], in[3]
	groups := len(j.first) - 1
	z := sparse.New(j.design, ops.Reshape(ops.BroadcastTo(deviations, x.Dim(0), groups), -1))
	h := sparse.Cholesky(sparse.Add(sparse.New(j.prior, entries), sparse.LowerGram(z, in[1])))
	s := h.Solve(sparse.MatMul(z, ops.Mul(w, x), ops.Transpose, ops.Matrix), ops.Matrix)
	_, r := qr.Factor(ops.Concat(0, ops.Mul(ops.Sqrt(w), ops.Sub(x, sparse.MatMul(z, s, ops.Matrix))), s))
	root := inverseTranspose(r)

	var members []*ops.Expr
	for g := range groups {
		members = append(members, ops.BroadcastTo(ops.Index(ops.Identity(ops.Float64, groups), 0, g), j.first[g+1]-j.first[g], groups))
	}
	m := ops.Concat(0, members...)
	sums := h.Solve(m, ops.Matrix)
	sums = trsm.Solve(cholesky.Factor(ops.MatMul(ops.MatrixTranspose(m), sums)), sums, ops.Right, ops.Transpose, ops.Matrix)
	return []*ops.Expr{root, ops.Concat(1, ops.Neg(ops.MatMul(s, ops.MatrixTranspose(root))), sums), vjp.Grad(h.LogDet(), entries)[0]}
}

// solve returns the first so many results of spread.
func (r *regression) solve(d data, count int) (j *joint, results [][]float64, err error) {
	if j, err = newJoint(d); err != nil {
		return nil, nil, err
	}
	entries := make([]float64, j.prior.Len())
	floats.AddConst(1, entries[:j.first[len(d.groups)]])
	tensors, err := ops.Compile("the effects' errors", func(in []*ops.Expr) []*ops.Expr { return j.spread(in)[:count] }).
		Call(tensorOf(d.design(d.x)), vectorOf(r.precisions), vectorOf(r.deviations), vectorOf(entries))
	for _, t := range tensors {
		results = append(results, t.Float64s())
	}
	return j, results, err
}

// rootGivenGroups returns a root of the weights' covariance, if the deviations were known.
func (r *regression) rootGivenGroups(d data) (*mat.Dense, error) {
	_, results, err := r.solve(d, 1)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(len(r.weights), len(r.weights), results[0]), nil
}

// storeGroups gives f its root and its groups.
func (r *regression) storeGroups(f *saved.Linear, d data) error {
	j, results, err := r.solve(d, 3)
	if err != nil {
		return err
	}
	p := len(r.weights)
	f.Root = slices.Collect(slices.Chunk(results[0], p))
	loadings, inverse := slices.Collect(slices.Chunk(results[1], p+len(d.groups))), results[2]
	for g, deviation := range r.deviations {
		group := saved.Group{Deviation: deviation, Effects: r.effects[g], Loadings: loadings[j.first[g]:j.first[g+1]]}
		for level, row := range group.Loadings {
			floats.Scale(deviation, row)
			group.Variances = append(group.Variances, max(0, deviation*deviation*inverse[j.first[g]+level]-floats.Dot(row[p:], row[p:])))
		}
		f.Groups = append(f.Groups, group)
	}
	inverse = inverse[len(loadings):]
	for _, n := range j.nestings {
		inner, outer := &f.Groups[n.inner], &f.Groups[n.outer]
		covariances := inverse[:len(n.levels)]
		for level, in := range n.levels {
			covariances[level] = inner.Deviation*outer.Deviation*covariances[level]/2 - floats.Dot(inner.Loadings[level][p:], outer.Loadings[in][p:])
		}
		inner.Nestings, inverse = append(inner.Nestings, saved.Nesting{Group: &n.outer, Levels: n.levels, Covariances: covariances}), inverse[len(n.levels):]
	}
	return nil
}
