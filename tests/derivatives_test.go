package tests

import (
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
)

// smallSamples takes each combination of options that changes a rule, in both double types.
func (o *op) smallSamples() (all []sample) {
	for d, dt := range o.takes(f64, c128) {
		for i, chosen := range append(o.combinations(), nil, nil) {
			b := [][2][]int{{nil, nil}, {{2}, nil}, {nil, {2}}, {{2, 1}, {2}}}[(i+d)%4]
			if !chosen.has(bs.NoCheck) && !chosen.has(bs.Matrix) && (!testing.Short() || i%3 == 0) {
				all = append(all, sample{o, dt, size{3 - len(b[0])/2, 2, b[0], b[1]}, chosen})
			}
		}
	}
	return all
}

func TestHigherDerivatives(t *testing.T) {
	eachOp(t, func(t *testing.T, o *op) {
		if o.constant {
			return
		}
		for _, s := range o.smallSamples() {
			g := newGraph(s.dt)
			in := g.inputs(s.draw()...)
			checker := bs.GradChecker{}
			if o.symmetric {
				checker.Symmetric = in
			}
			results := must(o.build(in, s.options))
			for order := 1; order <= max(o.order, 2); order++ {
				cost := g.curvedCost(results)
				if err := checker.Check(cost, in...); err != nil {
					t.Fatalf("%v, order %d: %v", s, order, err)
				}
				results = must(bs.Grad(cost, in...))
			}
		}
	})
}

// TestJVP checks ⟨w, J·v⟩ = ⟨Jᴴ·w, v⟩.
func TestJVP(t *testing.T) {
	eachOp(t, func(t *testing.T, o *op) {
		for _, s := range o.smallSamples() {
			g := newGraph(s.dt)
			in := g.inputs(s.draw()...)
			var cases []G.Nodes
			for _, out := range must(o.build(in, s.options)) {
				w := g.like(out, 1)
				for i, pulled := range must(bs.VJP(out, w, in...)) {
					v := g.like(in[i], 2)
					cases = append(cases, G.Nodes{w, must(bs.JVP(out, in[i], v)), pulled, v})
				}
			}
			g.run(t)
			for _, c := range cases {
				a := values(t, c)
				if left, right := a[0].Dot(a[1]), a[2].Dot(a[3]); !(math.Abs(left-right) <= 1e-13*(1+math.Abs(right))) {
					t.Errorf("%v: forward mode gives %v and reverse mode %v", s, left, right)
				}
			}
		}
	})
}
