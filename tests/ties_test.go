package tests

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// This file is about derivatives where eigenvalues or singular values repeat.

func diag(values ...complex128) array {
	return ref.Identity(len(values)).Entries(func(i, _ int, x complex128) complex128 { return x * values[i] })
}

// turned returns U·A·Vᴴ for unitary U and V, which are equal if same. Equal values then differ by rounding.
func (r source) turned(a array, same bool) array {
	reflection := func(n int) array {
		v := r.Normal(n, 1)
		return ref.Identity(n).Minus(v.Times(v.Adjoint()).Scaled(2 / v.Dot(v)))
	}
	u, v := reflection(a.Rows()), reflection(a.Cols())
	if same {
		return options{}.hermitian(u.Times(a).Times(u).Entries(func(i, j int, x complex128) complex128 { return when(i == j, realPart(x), x) }))
	}
	return u.Times(a).Times(v)
}

func element(x *G.Node, index ...int) *G.Node {
	for _, i := range index {
		x = must(bs.Index(x, 0, i))
	}
	return x
}

func eigenvectors(a *G.Node) *G.Node {
	_, v, err := bs.Eigh(a)
	return must(v, err)
}

func polarFactor(a *G.Node) (*G.Node, error) {
	w, _, err := bs.Polar(a)
	return w, err
}

// truncation returns the nearest matrix of the given rank.
func truncation(a *G.Node, rank int) *G.Node {
	u, s, vh, err := bs.SVD(a)
	u = must(bs.Slice(must(u, err), -1, 0, rank))
	return must(bs.MatMul(must(bs.Mul(u, must(bs.Slice(s, -1, 0, rank)))), must(bs.Slice(vh, -2, 0, rank))))
}

func TestKnownGradientsAtTies(t *testing.T) { onEachCPU(t, testKnownGradientsAtTies) }

func testKnownGradientsAtTies(t *testing.T, tg target) {
	for name, c := range map[string]struct {
		cost    func(a *G.Node) *G.Node
		a, want array
	}{
		"other eigenvalues are tied": {
			func(a *G.Node) *G.Node {
				return must(bs.Mul(element(eigenvectors(a), 0, 2), element(eigenvectors(a), 2, 2)))
			},
			diag(2, 2, 6), ref.Square(0, 0, .125, 0, 0, 0, .125, 0, 0),
		},
		"eigenvalues alone":     {func(a *G.Node) *G.Node { return must(bs.Sum(must(bs.Abs2(must(bs.Eigvalsh(a)))))) }, diag(2, 2, 6), diag(4, 4, 12)},
		"singular values alone": {func(a *G.Node) *G.Node { return must(bs.Sum(must(bs.SVDVals(a)))) }, diag(2, -2), diag(1, -1)},
		"square root":           {func(a *G.Node) *G.Node { return element(must(bs.HermitianSqrt(a)), 0, 1) }, diag(4, 4), matrix(0, .125, .125, 0)},
		"inverse square root": {
			func(a *G.Node) *G.Node { return element(must(bs.HermitianInvSqrt(a)), 0, 1) }, diag(4, 4), matrix(0, -1./32, -1./32, 0),
		},
		"logarithm": {func(a *G.Node) *G.Node { return element(must(bs.HermitianLog(a)), 0, 1) }, diag(1, 1), matrix(0, .5, .5, 0)},
		"zero singular values": {
			func(a *G.Node) *G.Node { return element(truncation(a, 1), 0, 1) }, diag(3, 0, 0), ref.Square(0, 1, 0, 0, 0, 0, 0, 0, 0),
		},
		"the same, tall": {
			func(a *G.Node) *G.Node { return element(truncation(a, 1), 2, 0) },
			ref.Of(dims(3, 2), 3, 0, 0, 0, 0, 0), ref.Of(dims(3, 2), 0, 0, 0, 0, 1, 0),
		},
		"polar factor": {func(a *G.Node) *G.Node { return element(must(polarFactor(a)), 0, 1) }, diag(2, 2), matrix(0, .25, -.25, 0)},
		"rotation of flat points": {
			func(a *G.Node) *G.Node { return element(must(bs.NearestRotation(a)), 0, 2) }, diag(2, 2, 0), ref.Square(0, 0, .5, 0, 0, 0, -.5, 0, 0),
		},
		"pseudoinverse": {
			func(a *G.Node) *G.Node { return element(must(bs.Pinv(a, 0)), 0, 2) }, diag(2, 2, 0), ref.Square(0, 0, 0, 0, 0, 0, .25, 0, 0),
		},
		"exponential": {func(a *G.Node) *G.Node { return element(must(bs.Expm(a)), 0, 1) }, diag(0, 0), matrix(0, 1, 0, 0)},
	} {
		for _, dt := range []tensor.Dtype{f32, f64} {
			for _, r := range routes {
				g := newGraph(dt)
				in := g.inputs(c.a)
				near(t, fmt.Sprint(name, ", ", dt, ", ", r.name), r.run(t, g, c.cost(in[0]), in, tg.option())[0], c.want, 30*epsilon(dt))
			}
		}
	}
}

// TestUnusedTies checks the gradient of each vector that is not tied, beside a pair that is.
func TestUnusedTies(t *testing.T) {
	for _, dt := range []tensor.Dtype{f64, c128} {
		r := newSource(dt, 1)
		g := newGraph(dt)
		a := g.input(r.turned(diag(2, 2, 6, -1), true))
		v := eigenvectors(a)
		if err := (bs.GradChecker{Symmetric: G.Nodes{a}}).Check(g.curvedCost(G.Nodes{must(bs.Index(v, 1, 0)), must(bs.Index(v, 1, 3))}), a); err != nil {
			t.Errorf("Eigh, %v: %v", dt, err)
		}
		for _, s := range [][2]int{{3, 3}, {5, 3}, {3, 5}} {
			for _, tied := range []complex128{0, 1} {
				g := newGraph(dt)
				a := g.input(r.turned(ref.Matrix(s[0], s[1], func(i, j int) complex128 { return when(i == j, when(i == 0, 3, tied), 0) }), false))
				u, _, vh, err := bs.SVD(a)
				if err := (bs.GradChecker{}).Check(g.curvedCost(G.Nodes{must(bs.Index(must(u, err), 1, 0)), must(bs.Index(vh, 0, 0))}), a); err != nil {
					t.Errorf("SVD, %v, %v, tied at %v: %v", dt, s, tied, err)
				}
			}
		}
	}
}

// TestUsedTies wants NaN, in reverse and in forward mode, and only in the member that has the tie.
func TestUsedTies(t *testing.T) {
	singular := func(result int) func(*G.Node) *G.Node {
		return func(a *G.Node) *G.Node {
			u, _, vh, err := bs.SVD(a)
			return G.Nodes{must(u, err), must(bs.ConjTranspose(vh))}[result]
		}
	}
	for name, vectors := range map[string]func(*G.Node) *G.Node{"Eigh": eigenvectors, "U": singular(0), "V": singular(1)} {
		for _, dt := range dtypes {
			r, g := newSource(dt, 2), newGraph(dt)
			members := []array{diag(1, 2, 6), diag(2, 2, 6)}
			for range 40 { // enough for lanes, and to meet the widest gaps that rounding makes
				members = append(members, r.turned(diag(5, 5, 6), true))
			}
			a := g.input(stacked(members...))
			middle := must(bs.Index(vectors(a), -1, 1))
			results := G.Nodes{must(bs.Grad(g.linearCost(G.Nodes{middle}), a))[0], must(bs.JVP(middle, a, g.like(a, 1)))}
			g.run(t)
			for mode, x := range values(t, results) {
				for i, member := range x.As(len(members), 1, len(x.Data)/len(members)).Members() {
					if math.IsNaN(member.Largest()) != (i > 0) {
						t.Fatalf("%s, %v, mode %d: member %d has %v", name, dt, mode, i, member.Data)
					}
				}
			}
		}
	}
}

// TestNoGuessAtTies has cotangents that are the same for every basis of the tied pair, but do not fix the answer.
func TestNoGuessAtTies(t *testing.T) {
	g := newGraph(f64)
	a := g.input(diag(4, 4))
	w, v, err := bs.Eigh(a)
	root := must(bs.MatMul(must(bs.Mul(must(v, err), must(bs.Sqrt(w)))), must(bs.MatrixTranspose(v))))
	grads := G.Nodes{must(bs.Grad(element(root, 0, 1), a))[0], must(bs.Grad(element(truncation(a, 2), 0, 1), a))[0]}
	g.run(t)
	for i, grad := range values(t, grads) {
		if !cmplx.IsNaN(grad.At(0, 1)) {
			t.Errorf("gradient %d is %v", i, grad.Data)
		}
	}
}

// TestNarrowGap shows that nothing is added to a gap: the gradient is exactly as large as it should be.
func TestNarrowGap(t *testing.T) {
	const gap = 0x1p-44
	g := newGraph(f64)
	a := g.input(diag(1, 1+gap))
	grad := must(bs.Grad(element(eigenvectors(a), 0, 1), a))[0]
	g.run(t)
	near(t, "the gradient", read(t, grad.Value()), matrix(0, 0.5/gap, 0.5/gap, 0), 0)
}

// TestMatrixFunctionsAtTies checks derivatives to the third order at exact ties, and at ties that rounding has split.
func TestMatrixFunctionsAtTies(t *testing.T) {
	for _, name := range []string{"HermitianSqrt", "HermitianInvSqrt", "HermitianLog", "Polar", "NearestRotation", "Pinv", "Expm"} {
		o := row(name)
		for _, dt := range o.takes(f64, c128) {
			r := newSource(dt, 3)
			points := []array{diag(1, 1), r.turned(diag(2, 2, 1), o.symmetric)}
			switch name {
			case "Polar", "Pinv":
				points = append(points, r.turned(ref.Of(dims(3, 2), 2, 0, 0, 2, 0, 0), false), ref.Of(dims(2, 3), 1, 0, 0, 0, 1, 0))
			case "NearestRotation":
				points = append(points, r.turned(diag(2, 2, 0), false), r.turned(diag(2, 2, -1), false))
			}
			for i, point := range points {
				g := newGraph(dt)
				in, checker := g.inputs(point), bs.GradChecker{}
				if o.symmetric {
					checker.Symmetric = in
				}
				results := must(o.build(in, nil))
				for order := 1; order <= 3; order++ {
					cost := g.curvedCost(results)
					if err := checker.Check(cost, in...); err != nil {
						t.Fatalf("%s, %v, point %d, order %d: %v", name, dt, i, order, err)
					}
					results = must(bs.Grad(cost, in...))
				}
			}
		}
	}
}

// TestConstantRank differentiates through A = L·R, which keeps its rank of 2 as they move.
func TestConstantRank(t *testing.T) {
	for _, dt := range []tensor.Dtype{f64, c128} {
		for _, s := range [][2]int{{4, 3}, {3, 4}} {
			r, g := newSource(dt, 4), newGraph(dt)
			in := g.inputs(r.General(nil, s[0], 2), r.General(nil, 2, s[1]), r.Normal(s[0]))
			a := must(bs.MatMul(in[0], in[1]))
			results := G.Nodes{must(bs.Pinv(a, 1e-9)), must(bs.Lstsq(a, in[2], bs.MinNorm))}
			for order := 1; order <= 2; order++ {
				cost := g.curvedCost(results)
				if err := (bs.GradChecker{}).Check(cost, in...); err != nil {
					t.Fatalf("%v, %v, order %d: %v", dt, s, order, err)
				}
				results = must(bs.Grad(cost, in...))
			}
		}
	}
}

// TestNoDerivativeIsNaN takes matrix functions to points where they have no derivative.
func TestNoDerivativeIsNaN(t *testing.T) {
	for name, a := range map[string]array{"HermitianSqrt": diag(0, 1), "NearestRotation": diag(3, 1, -1), "Polar": diag(1, 0, 0)} {
		g := newGraph(f64)
		in := g.inputs(newSource(f64, 5).turned(a, true))
		grad := must(bs.Grad(g.linearCost(must(row(name).build(in, nil))), in...))[0]
		g.run(t)
		if got := read(t, grad.Value()); !math.IsNaN(got.Largest()) {
			t.Errorf("%s: the gradient is %v", name, got.Data)
		}
	}
}

// TestWholeRulesAgree compares the rules that lanes take whole with their formulas, which the portable
// kernels run. Members have ties that are not used, in every second one, and a vector's last lanes are spare.
func TestWholeRulesAgree(t *testing.T) {
	targets := cpuTargets()
	for _, dt := range dtypes {
		for _, n := range []int{1, 3, 9, 16} {
			r := newSource(dt, 6)
			a := options{}.hermitian(r.separated(dims(19), n, n)).Edit(func(member, i, j int, x complex128) complex128 {
				return when(member%2 == 0 && max(i, j) > 0, when(i == j, 0.25, 0), when(i == j, realPart(x), x))
			})
			for used, pick := range []func(u, s, vh, w, v *G.Node) G.Nodes{
				func(_, _, _, w, v *G.Node) G.Nodes {
					return G.Nodes{must(bs.Sum(must(bs.Abs2(w)), -1)), must(bs.Index(v, -1, n-1))}
				},
				func(u, s, _, _, _ *G.Node) G.Nodes { return G.Nodes{must(bs.Index(u, -1, 0)), must(bs.Sum(s, -1))} },
				func(_, _, vh, _, _ *G.Node) G.Nodes { return G.Nodes{must(bs.Index(vh, -2, 0))} },
			} {
				g := newGraph(dt)
				in := g.input(a)
				u, s, vh, err := bs.SVD(in)
				w, v, err2 := bs.Eigh(must(in, err))
				grad := must(bs.Grad(g.linearCost(pick(u, s, vh, w, must(v, err2))), in))[0]
				var grads []array
				for _, tg := range targets {
					g.run(t, tg.option())
					grads = append(grads, read(t, grad.Value()))
				}
				for i, got := range grads[:len(grads)-1] {
					near(t, fmt.Sprint(targets[i].name, ", ", dt, ", order ", n, ", cost ", used), got, grads[len(grads)-1], 30*float64(n)*epsilon(dt))
				}
			}
		}
	}
}
