package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/ref"
)

// A trial is a sample with all that no target or route changes: its operands, and what to expect of them.
type trial struct {
	sample
	in, tangents []array
	want         []float64 // the slope along each tangent
	scale        float64
	accurate     [][]array // results that have passed
}

func newTrial(t tester, s sample) *trial {
	t.Helper()
	tr := &trial{sample: s, in: s.draw()}
	tr.tangents, tr.want, tr.scale = s.slopes(t, tr.in)
	if s.op.constant {
		clear(tr.want)
	}
	return tr
}

// check holds the results to LAPACK's threshold, and the gradients to a central
// difference in double precision. Small samples take every route and the others one, in turn.
func (tr *trial) check(t tester, tg target, turn int) {
	t.Helper()
	taken := routes
	if tr.size.n > 4 {
		taken = routes[turn%len(routes):][:1]
	}
	for _, r := range taken {
		where, operands := tg.name+", "+r.name, valuesOf(tr.dt, tr.in)
		out, grads := tr.differentiate(t, tg, r, operands...)
		tr.checkResults(t, where, out)
		for i, grad := range grads {
			if !read(t, operands[i]).Identical(tr.in[i]) {
				t.Errorf("%s changed operand %d", where, i)
			}
			if !slices.Equal(grad.Shape, operands[i].Shape()) {
				t.Fatalf("%s: gradient %d has shape %v, want %v", where, i, grad.Shape, operands[i].Shape())
			}
			if !tr.hasStructure(tr.in[i], grad) {
				t.Errorf("%s: gradient %d lacks the structure of its operand", where, i)
			}
			tolerance := max(1e-7, 30*epsilon(tr.dt)*math.Sqrt(float64(tr.size.n))) * (tr.scale + math.Sqrt(grad.Dot(grad)))
			if got := grad.Dot(tr.tangents[i]); !(math.Abs(got-tr.want[i]) <= tolerance) {
				t.Errorf("%s: the slope along operand %d is %v, but a central difference gives %v", where, i, got, tr.want[i])
			}
		}
	}
}

// checkResults does not measure the same bits twice, since measuring costs more than the op.
func (tr *trial) checkResults(t tester, where string, out []array) {
	t.Helper()
	if slices.ContainsFunc(tr.accurate, func(passed []array) bool { return slices.EqualFunc(passed, out, array.SameBits) }) {
		return
	}
	if miss := tr.op.miss(tr.in, out, tr.options) / epsilon(tr.dt); !(miss < 30) {
		t.Errorf("%s: the test ratio is %.3g", where, miss)
		return
	}
	tr.accurate = append(tr.accurate, out)
}

// hasStructure wants Cholesky's gradient exactly Hermitian, and others exactly zero where nothing was read.
func (s sample) hasStructure(in, grad array) bool {
	if s.op.symmetric {
		return grad.Identical(grad.Adjoint())
	}
	return grad.Identical(ref.Zip(in, grad, func(x, g complex128) complex128 { return when(cmplx.IsNaN(x), 0, g) }))
}

// slopes returns a random tangent for each operand, the derivative of linearCost along
// it by central differences, and the size of the results.
func (s sample) slopes(t tester, in []array) (tangents []array, slopes []float64, scale float64) {
	t.Helper()
	const h = 1e-6
	g := newGraph(double(s.dt))
	nodes := g.inputs(in...)
	results := must(s.op.build(nodes, s.options))
	vm := G.NewTapeMachine(g.ExprGraph)
	at := func(i int, x array) []array {
		defer vm.Reset()
		if err := errors.Join(G.Let(nodes[i], valueOf(x, g.dt)), vm.RunAll(), G.Let(nodes[i], valueOf(in[i], g.dt))); err != nil {
			t.Fatal(err)
		}
		return values(t, results)
	}
	for i, x := range in {
		tangent := ref.Normals(typeOf(g.dt), 99, x.Shape...)
		if s.op.symmetric {
			tangent = options{}.hermitian(tangent)
		}
		above, below, slope := at(i, x.Plus(tangent.Scaled(h))), at(i, x.Minus(tangent.Scaled(h))), 0.0
		for j, n := range results {
			slope += weights(n.Dtype(), n.Shape(), j).Dot(above[j].Minus(below[j])) / (2 * h)
			scale = max(scale, math.Sqrt(above[j].Dot(above[j])))
		}
		tangents, slopes = append(tangents, tangent), append(slopes, slope)
	}
	return tangents, slopes, scale
}
