package graphs_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/exact"
)

// A scalarModel is a function of two points a and b, a length, and one more parameter, all numbers.
type scalarModel struct {
	name  string
	build func(in G.Nodes) (*G.Node, error)
	want  func(a, b, length, more exact.Number) exact.Number
	// more draws the last parameter, given the length and a number of any size.
	more func(length, extreme float64) float64
	// rounded lists the arguments that a stable algorithm may move by a rounding error, besides the length.
	rounded []int
	// If reach is set, the points are at most that power of 1/ε lengths apart.
	reach float64
}

func reshaped(x *G.Node, shape ...int) *G.Node { return G.Must(backsolve.Reshape(x, shape...)) }

// kernelModels has each kernel on a line, and along the diagonal of a plane with a length for each feature.
func kernelModels() (all []scalarModel) {
	for d := 1; d <= 2; d++ {
		add := func(c scalarModel, kernel func(length, more *G.Node) graphs.Kernel, k func(r2, more exact.Number) exact.Number) {
			repeat := func(x *G.Node, times int) *G.Node {
				return G.Must(backsolve.Stack(-1, slices.Repeat(G.Nodes{x}, times)...))
			}
			c.name = fmt.Sprintf("%s, d=%d", c.name, d)
			c.build = func(in G.Nodes) (*G.Node, error) {
				point := func(x *G.Node) *G.Node { return reshaped(repeat(x, d), -1, 1, d) }
				return kernel(repeat(in[2], d), in[3]).Matrix(point(in[0]), point(in[1]))
			}
			if k != nil {
				c.want = func(a, b, length, more exact.Number) exact.Number {
					r := a.Sub(b).Div(length)
					return k(r.Mul(r).Scale(complex(float64(d), 0)), more)
				}
			}
			all = append(all, c)
		}
		add(scalarModel{name: "RBF"}, func(length, _ *G.Node) graphs.Kernel { return graphs.RBF(length) },
			func(r2, _ exact.Number) exact.Number { return r2.Scale(-0.5).Exp() })
		add(scalarModel{
			name: "Periodic", reach: 0.25, rounded: []int{0, 1, 3}, more: func(_, x float64) float64 { return math.Pow(x, 1.0/256) },
			want: func(a, b, period, length exact.Number) exact.Number {
				s := a.Sub(b).Div(period).Scale(math.Pi).Sin().Div(length)
				return s.Mul(s).Scale(complex(-2*float64(d), 0)).Exp()
			},
		}, func(period, length *G.Node) graphs.Kernel { return graphs.Periodic(reshaped(length, -1, 1), period) }, nil)
		for i, nu := range []float64{0.5, 1.5, 2.5} {
			c := scalarModel{name: fmt.Sprint("Matern ", nu)}
			if nu == 0.5 && d > 1 {
				continue // Its curvature across the diagonal has no bound, so TestKnownValuesAtTheExtremes has it.
			}
			add(c, func(length, _ *G.Node) graphs.Kernel { return graphs.Matern(nu, length) }, func(r2, _ exact.Number) exact.Number {
				s, one := r2.Scale(complex(2*nu, 0)).Sqrt(), exact.Constant(1)
				return []exact.Number{one, s.Shift(1), s.Shift(1).Add(s.Mul(s).Div(exact.Constant(3)))}[i].Mul(s.Scale(-1).Exp())
			})
		}
		add(scalarModel{name: "RationalQuadratic", reach: 1, more: func(_, x float64) float64 { return max(math.Pow(x, 0.25), math.Pow(x, 1.0/16)) }},
			graphs.RationalQuadratic, func(r2, alpha exact.Number) exact.Number {
				return r2.Div(alpha.Scale(2)).Shift(1).Pow(alpha.Scale(-1))
			})
	}
	return all
}

func normalModels() []scalarModel {
	vector := func(x *G.Node) *G.Node { return reshaped(x, -1, 1) }
	matrix := func(x *G.Node) *G.Node { return reshaped(x, -1, 1, 1) }
	half := func(x, scale exact.Number) exact.Number { return x.Div(scale).Mul(x.Div(scale)).Scale(0.5) }
	return []scalarModel{{
		name: "NormalLogProb", reach: 2,
		build: func(in G.Nodes) (*G.Node, error) {
			return graphs.NormalLogProbCholesky(vector(in[0]), vector(in[1]), matrix(in[2]))
		},
		want: func(x, mean, spread, _ exact.Number) exact.Number {
			return half(x.Sub(mean), spread).Add(spread.Log()).Shift(complex(math.Log(2*math.Pi)/2, 0)).Scale(-1)
		},
	}, {
		name: "NormalKL", reach: 2, rounded: []int{3},
		more: func(length, extreme float64) float64 { return length * math.Pow(extreme, 0.125) },
		build: func(in G.Nodes) (*G.Node, error) {
			return graphs.NormalKLCholesky(vector(in[0]), matrix(in[3]), vector(in[1]), matrix(in[2]))
		},
		want: func(meanP, meanQ, q, p exact.Number) exact.Number {
			return half(p, q).Add(half(meanP.Sub(meanQ), q)).Shift(-0.5).Add(q.Div(p).Log())
		},
	}}
}

func roundedTo(typ backend.Type, x float64) float64 {
	if typ == backend.Float32 {
		return float64(float32(x))
	}
	return x
}

func typed(g *G.ExprGraph, typ backend.Type, values []float64, shape ...int) *G.Node {
	if typ == backend.Float64 {
		return variable(g, slices.Clone(values), shape...)
	}
	single := make([]float32, len(values))
	for i, v := range values {
		single[i] = float32(v)
	}
	return variable(g, single, shape...)
}

// draw returns arguments of every scale, at distances of every size, a third of them neighbours.
func (c scalarModel) draw(typ backend.Type) (cases [][4]float64) {
	r := rand.New(rand.NewPCG(1, uint64(typ)))
	lengths, distances, extras := exact.Extremes(typ, r, 10), exact.Extremes(typ, r, 10), exact.Extremes(typ, r, 10)
	for i, length := range lengths {
		if i%2 == 1 {
			length = math.Exp(r.NormFloat64())
		}
		b := roundedTo(typ, length*float64(r.IntN(2))*r.NormFloat64())
		x := [4]float64{b + length*[]float64{distances[i], math.Exp(2 * r.NormFloat64()), typ.Epsilon()}[i%3], b, length, 1}
		if c.more != nil {
			x[3] = c.more(length, extras[i])
		}
		for j := range x {
			x[j] = roundedTo(typ, x[j])
		}
		within := c.reach == 0 || (x[0]-x[1])/x[2] < math.Pow(typ.Epsilon(), -c.reach)
		if roundedTo(typ, x[0]-x[1]+x[3]) < math.Inf(1) && x[0] > x[1] && x[3] > 0 && within {
			cases = append(cases, x)
		}
	}
	return cases
}

// exactly evaluates c with derivatives in arguments i and j, after moving one argument by a fraction of itself.
func (c scalarModel) exactly(x [4]float64, i, j, moved int, by float64) exact.Number {
	var args [4]exact.Number
	for k, v := range x {
		var slopes [2]complex128
		for which, direction := range []int{i, j} {
			if k == direction {
				slopes[which] = 1
			}
		}
		if args[k] = exact.Variable(complex(v, 0), slopes[0], slopes[1]); k == moved {
			args[k] = args[k].Add(exact.Constant(complex(v, 0)).Scale(complex(by, 0)))
		}
	}
	return c.want(args[0], args[1], args[2], args[3])
}

func orders(y exact.Number) [3]float64 {
	return [3]float64{real(y.Value()), real(y.First()), real(y.Second())}
}

// check compares the value, the slope in one argument, and the derivative of that in another.
// It allows the error that moving the length by a few roundings would make in them, or in the value
// over the arguments' own scales. Results whose scale is outside the type's range are not checked.
func (c scalarModel) check(t *testing.T, typ backend.Type, x [4]float64, pair [2]int, got [3]float64) {
	t.Helper()
	eps, least := typ.Epsilon(), map[backend.Type]float64{backend.Float32: 0x1p-126, backend.Float64: 0x1p-1022}[typ]
	y := c.exactly(x, pair[0], pair[1], -1, 0)
	var slack [3]float64
	for _, moved := range append([]int{2}, c.rounded...) {
		for order, change := range orders(c.exactly(x, pair[0], pair[1], moved, 16*eps).Sub(y)) {
			slack[order] += math.Abs(change)
		}
	}
	unit, spread := 1.0, slack[0]
	for order, want := range orders(y) {
		if order > 0 {
			unit /= x[max(2, pair[order-1])]
			spread /= []float64{min(x[0]-x[1], x[2]), x[2], x[3]}[max(0, pair[order-1]-1)]
		}
		allowed := slack[order] + spread + 16*eps*math.Abs(want) + (1+unit)*least/eps
		if order == 2 && math.IsNaN(got[2]) && (x[0]-x[1])/x[2] > math.Sqrt(eps/least) {
			continue // The square of the distance overflows.
		}
		if max(unit, math.Abs(want)) < eps/least && !(math.Abs(got[order]-want) <= allowed) {
			t.Errorf("at %v, derivative %v is %v, want %v", x, pair[:order], got[order], want)
		}
	}
}

func TestFormulasAtTheExtremes(t *testing.T) {
	for _, c := range slices.Concat(kernelModels(), normalModels()) {
		for _, typ := range []backend.Type{backend.Float32, backend.Float64} {
			t.Run(fmt.Sprint(c.name, ", ", typ), func(t *testing.T) {
				g, cases := G.NewGraph(), c.draw(typ)
				if len(cases) < 10 {
					t.Fatalf("only %d cases were drawn", len(cases))
				}
				var in G.Nodes
				for k := range 4 {
					var values []float64
					for _, x := range cases {
						values = append(values, x[k])
					}
					in = append(in, typed(g, typ, values, len(cases)))
				}
				pairs := [][2]int{{0, 1}, {2, 0}, {2, 2}}
				if c.more != nil {
					pairs = append(pairs, [2]int{3, 3})
				}
				out := G.Must(c.build(in))
				for _, pair := range pairs {
					first := gradient(t, out, in[pair[0]])
					seconds := valueOf(gradient(t, first, in[pair[1]]))
					for i, x := range cases {
						c.check(t, typ, x, pair, [3]float64{elements(out.Value())[i], elements(first.Value())[i], seconds[i]})
					}
				}
			})
		}
	}
}

func TestKnownValuesAtTheExtremes(t *testing.T) {
	g := G.NewGraph()
	single := func(value float32, shape ...int) *G.Node { return variable(g, []float32{value}, shape...) }
	nearlyRBF := G.Must(graphs.RationalQuadratic(single(1), single(1e7)).Matrix(single(1, 1, 1), single(0, 1, 1)))
	expect(t, "a rational quadratic with α = 10⁷", valueOf(nearlyRBF), []float64{0.60653066}, 1e-6)

	// curvature is ∂²k/∂a₁∂b₁.
	curvature := func(nu float64, a, b []float64) []float64 {
		p, q := variable(g, a, 1, 2), variable(g, b, 1, 2)
		k := G.Must(graphs.Matern(nu, variable(g, []float64{1})).Matrix(p, q))
		return valueOf(gradient(t, G.Must(backsolve.Index(gradient(t, k, p), 1, 0)), q))[:1]
	}
	above := math.Nextafter(0.3, 1)
	expect(t, "Matérn 1.5 at neighbours", curvature(1.5, []float64{above, 1}, []float64{0.3, 1}), []float64{3}, 1e-14)
	expect(t, "Matérn 2.5 at neighbours", curvature(2.5, []float64{above, 1}, []float64{0.3, 1}), []float64{5.0 / 3}, 1e-14)
	for _, r := range []float64{1e-90, 1e-16, 1, 500} { // At r·(0.6, 0.8) it is (0.64/r − 0.36)·exp(−r).
		expect(t, "Matérn 0.5 in a plane", curvature(0.5, []float64{0.6 * r, 0.8 * r}, []float64{0, 0}), []float64{(0.64/r - 0.36) * math.Exp(-r)}, 1e-12)
	}
}

// TestRegressionsHaveNoPreferredUnit measures the features in huge and tiny units, and the parameters that go
// with them. The results, and two derivatives in those parameters' logarithms, must not change.
func TestRegressionsHaveNoPreferredUnit(t *testing.T) {
	powers := map[string][]int{ // of the unit, for each input
		"RidgeLeaveOneOut per feature": {1, 0, 2}, "LocalLinear per feature": {1, 0, 1, 1}, "LocalLinearLeaveOneOut shared": {1, 0, 1},
		"GP.LogLikelihood": {1, 0, 0, 1, 1, 0}, "GP.Predict mean": {1, 0, 0, 1, 1, 0, 1}, "GP.Predict variance": {1, 0, 0, 1, 1, 0, 1},
	}
	for _, c := range models() {
		if powers[c.name] == nil {
			continue
		}
		for typ, farthest := range map[backend.Type]int{backend.Float32: 100, backend.Float64: 900} {
			results := func(exponent int) (all []float64) {
				g, r := G.NewGraph(), rand.New(rand.NewPCG(1, 2))
				log := typed(g, typ, []float64{0})
				var in G.Nodes
				for i, spec := range c.inputs {
					values := spec.draw(r, max(1, tensor.ProdInts(spec.shape)))
					floats.Scale(math.Ldexp(1, exponent*powers[c.name][i]/slices.Max(powers[c.name])), values)
					if in = append(in, typed(g, typ, values, spec.shape...)); i > 1 && len(spec.shape) < 2 {
						in[i] = G.Must(backsolve.Mul(in[i], G.Must(backsolve.Exp(log))))
					}
				}
				out := G.Must(c.build(in))
				first := gradient(t, out, log)
				return slices.Concat(valueOf(gradient(t, first, log)), elements(first.Value()), elements(out.Value()))
			}
			want := results(0)
			for _, exponent := range []int{-farthest, farthest} {
				expect(t, fmt.Sprintf("%s in %v, in units of 2^%d", c.name, typ, exponent), results(exponent), want, 100*typ.Epsilon())
			}
		}
	}
}

func gradient(t *testing.T, out, wrt *G.Node) *G.Node {
	t.Helper()
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(out)), wrt)
	if err != nil {
		t.Fatal(err)
	}
	return grads[0]
}
