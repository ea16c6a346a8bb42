package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
)

// A group is a column of -groups.
type group struct {
	name   string
	count  int   // of levels in the whole table
	levels []int // of each row
}

// factors returns the groups as package graphs takes them.
func (d data) factors() (factors []graphs.Group) {
	for _, g := range d.groups {
		factors = append(factors, graphs.Group{Name: g.name, Levels: g.levels})
	}
	return factors
}

// shared returns the one value that each level's rows have, or nil if they differ in some level. A level without rows has 0.
func shared[T comparable](g group, values []T) []T {
	each, seen := make([]T, g.count), make([]bool, g.count)
	for i, level := range g.levels {
		if seen[level] && each[level] != values[i] {
			return nil
		}
		each[level], seen[level] = values[i], true
	}
	return each
}

// describeGroups says how they lie, since labels that start again look like a crossing.
func describeGroups(out io.Writer, d data) {
	for i, g := range d.groups {
		parts := []string{fmt.Sprintf("%s is a group of %d levels", g.name, g.count)}
		for j, other := range d.groups {
			if j != i && shared(g, other.levels) != nil {
				parts = append(parts, "nested in "+other.name)
			} else if j < i && shared(other, g.levels) == nil {
				parts = append(parts, "crossed with "+other.name)
			}
		}
		sayf(out, "%s", strings.Join(parts, ", "))
	}
}

// checkGroups refuses those whose variance the rows cannot show.
func (m model) checkGroups(d data) error {
	for i, g := range d.groups {
		switch {
		case g.count == 1:
			return fmt.Errorf("%q has one level, so nothing shows how levels vary; leave it out of -groups", g.name)
		case m.family == counts: // Their noise is known, so even one row tells of its level.
		case g.count == d.rows():
			return fmt.Errorf("%q has a level for each row, so its effects cannot be told from noise; leave it out of -groups", g.name)
		case shared(g, d.y) != nil:
			return fmt.Errorf("%q never varies within a level of %q, so that group's variance has no best value; keep one row for each level, and leave it out of -groups", d.target.Name, g.name)
		}
		for _, other := range d.groups[:i] {
			if other.count == g.count && shared(g, other.levels) != nil {
				return fmt.Errorf("%q and %q group the rows alike, so their variances cannot be told apart; leave one out of -groups", other.name, g.name)
			}
		}
	}
	return nil
}

// checkDesign refuses collinear inputs, as ols does, and a group whose effects the inputs can stand in for. If
// they fit one random choice of effects exactly, they fit any.
func (t *trainer) checkDesign(d data, x *mat.Dense) error {
	random, probes := rand.New(rand.NewPCG(1, 2)), mat.NewDense(d.rows(), max(1, len(d.groups)), nil)
	for j, g := range d.groups {
		effects := make([]float64, g.count)
		for level := range effects {
			effects[level] = random.NormFloat64()
		}
		for i, level := range g.levels {
			probes.Set(i, j, effects[level])
		}
	}
	results, err := ops.CompileOn(t.device.engine, t.name, func(in []*ops.Expr) []*ops.Expr {
		return []*ops.Expr{ops.Norm(ops.Sub(in[1], ops.MatMul(in[0], qr.Lstsq(in[0], in[1], ops.Matrix))), 0)}
	}).Call(tensorOf(x), tensorOf(probes))
	if err != nil {
		return err
	}
	if j := slices.IndexFunc(results[0].Float64s()[:len(d.groups)], func(miss float64) bool { return miss < 1e-8 }); j >= 0 {
		return fmt.Errorf("the features tell all levels of %q apart, which leaves nothing for its effects; leave it out of -groups, or them out of -features", d.groups[j].name)
	}
	return nil
}
