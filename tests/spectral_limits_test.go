package tests

import (
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/eigh"
	"github.com/backsolve/backsolve/ops/svd"
)

// TestTiesWhereTheFunctionIsZero has costs Σ C∘f(A) that give the tied vectors a cotangent of 0, although
// they use them. Only the first member has the tie. Twenty members are enough for lanes.
func TestTiesWhereTheFunctionIsZero(t *testing.T) { onEachCPU(t, testTiesWhereTheFunctionIsZero) }

func testTiesWhereTheFunctionIsZero(t *testing.T, tg target) {
	byEigh := func(f func(expr) expr) func(expr) expr {
		return func(a expr) expr { w, v := eigh.Factor(a); return spectral.Compose(v, f(w), v) }
	}
	bySVD := func(f func(expr) expr) func(expr) expr {
		return func(a expr) expr { u, s, vh := svd.Factor(a); return spectral.Compose(u, f(s), ops.ConjTranspose(vh)) }
	}
	same, uneven, even := func(w expr) expr { return w }, ref.Square(1, 2, 3, 2, 5, 7, 3, 7, 4), filled(1, 3, 3)
	for name, c := range map[string]struct {
		f    func(expr) expr
		a, c array
	}{
		"the logarithm of I":      {byEigh(ops.Log), diag(1, 1, 1), uneven},
		"its plain sum":           {byEigh(ops.Log), diag(1, 1, 1), even},
		"beside another value":    {byEigh(ops.Log), diag(1, 3, 1), uneven},
		"a matrix of low rank":    {byEigh(same), diag(0, 0, 3), uneven},
		"singular values of 1":    {bySVD(ops.Log), diag(1, 3, 1), uneven},
		"singular values of 0":    {bySVD(same), diag(3, 0, 0), even},
		"one 0, in a tall matrix": {bySVD(same), ref.Of(dims(3, 2), 3, 0, 0, 0, 0, 0), filled(1, 3, 2)},
	} {
		regular := c.a.Entries(func(i, j int, _ complex128) complex128 { return when(i == j, complex(float64(i+2), 0), 0) })
		for i, dt := range dtypes {
			for _, members := range []int{2, 20} {
				a := regular.Repeated(dims(members))
				copy(a.Data, c.a.Data)
				g := newGraph(dt)
				in := g.inputs(a, c.c)
				cost := must(ops.Build("Cost", func(in []expr) expr { return ops.Sum(ops.Real(ops.Mul(c.f(in[0]), in[1]))) }, in...))
				r := routes[i]
				if c.c.Data[1] == 1 { // Equal cotangents tell nothing to a pass that takes one result at a time.
					r = routes[0]
				}
				for member, grad := range r.run(t, g, cost, in[:1], tg.option())[0].Members() {
					if math.IsNaN(grad.Largest()) != (member == 0) {
						t.Fatalf("%s, %v: member %d of %d has the gradient %v", name, dt, member, members, grad.Data)
					}
				}
			}
		}
	}
}

// TestTiedValuesBesideIdleVectors takes the vectors and leaves them out of the cost.
func TestTiedValuesBesideIdleVectors(t *testing.T) {
	for _, r := range routes {
		g := newGraph(f64)
		in := g.inputs(diag(2, 2, 6))
		w, _, err := bs.Eigh(in[0])
		_, s, _, err2 := bs.SVD(in[0])
		cost := must(bs.Sum(must(bs.Add(must(w, err), must(s, err2)))))
		near(t, r.name, r.run(t, g, cost, in, cpuTargets()[0].option())[0], diag(2, 2, 2), 0)
	}
}

func TestValuesAloneGiveASubgradient(t *testing.T) {
	g := newGraph(f64)
	a := g.input(diag(2, 2))
	grads := G.Nodes{gradOfSum(element(must(bs.Eigvalsh(a)), 1), a), gradOfSum(element(must(bs.SVDVals(a)), 0), a)}
	g.run(t)
	for _, grad := range values(t, grads) {
		near(t, "a projector's square", grad.Times(grad), grad, 0)
		near(t, "its trace", grad.Diagonal().Sum(0).As(1), vector(1), 0)
	}
}

func TestSmallEigenvaluesAreKept(t *testing.T) { onEachCPU(t, testSmallEigenvaluesAreKept) }

func testSmallEigenvaluesAreKept(t *testing.T, tg target) {
	for _, dt := range dtypes {
		for _, root := range []float64{1e3, 0x1p30} {
			for _, batch := range [][]int{nil, {20}} {
				g, big := newGraph(dt), complex(root, 0)
				a := g.input(ref.Square(big*big, ref.NaN, 0, 1).Repeated(batch))
				out := G.Nodes{must(bs.HermitianSqrt(a)), must(bs.HermitianInvSqrt(a)), must(bs.HermitianLog(a))}
				grad := gradOfSum(must(bs.Real(out[0])), a)
				g.run(t, tg.option())
				for i, want := range []array{diag(big, 1), diag(1/big, 1), diag(complex(2*math.Log(root), 0), 0), matrix(.5/big, 1/(big+1), 1/(big+1), .5)} {
					within(t, fmt.Sprint("result ", i, " at ", root), dt, values(t, append(out, grad))[i], want.Repeated(batch), 4)
				}
			}
		}
	}
}

// TestRoundingIsNoEigenvalue has singular matrices B·Bᴴ, some with rows of 0 or in other units. The root of an eigenvalue
// that rounding made would leave √ε in the null space.
func TestRoundingIsNoEigenvalue(t *testing.T) {
	for _, dt := range dtypes {
		for _, n := range []int{2, 3, 8, 40} {
			r := newSource(dt, 7)
			b := r.Normal(24, n, n/2).Edit(func(member, i, _ int, x complex128) complex128 {
				return x * [...]complex128{1, when(i == member%n, 0, 1), when(i%2 == 0, 0.25, 1)}[member%3]
			})
			a := options{}.hermitian(b.Times(b.Adjoint())).Rounded(typeOf(dt))
			g := newGraph(dt)
			in := g.input(a)
			root, inverse := must(bs.HermitianSqrt(in)), must(bs.HermitianInvSqrt(in, bs.NoCheck))
			null := built(func(a expr) expr {
				_, v := eigh.Factor(a)
				return ops.MatMul(eigh.Sqrt(a), ops.Slice(v, -1, 0, n-n/2))
			}, in)
			g.run(t)
			if got := read(t, null.Value()).Largest() / read(t, root.Value()).Largest(); !(got < 30*epsilon(dt)) {
				t.Errorf("%v, order %d: the root leaves %v in the null space", dt, n, got)
			}
			for i, x := range read(t, inverse.Value()).Members() {
				if !math.IsNaN(x.Largest()) {
					t.Errorf("%v, order %d: member %d has an inverse root", dt, n, i)
				}
			}
		}
	}
}

func TestBandedLogDetTakesNoCheck(t *testing.T) {
	band := ref.Of(dims(2, 2, 2), 0, 2, 1, 2, 0, 1, 2, 1)
	g := newGraph(f64)
	in := g.input(band)
	log := must(bs.BandedLogDet(in, bs.NoCheck))
	grad := gradOfSum(log, in)
	g.run(t)
	within(t, "log det", f64, read(t, log.Value()), vector(complex(math.Log(3), 0), ref.NaN), 4)
	within(t, "its gradient", f64, read(t, grad.Value()), vector(0, 2./3, -2./3, 2./3, ref.NaN, ref.NaN, ref.NaN, ref.NaN), 4)
	must(bs.BandedLogDet(in))
	wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), "BandedLogDet", "not positive definite")
}
