package tests

import (
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/eig"
	"github.com/backsolve/backsolve/vjp"
)

func TestEigAnswers(t *testing.T) {
	half := complex(math.Sqrt(0.5), 0)
	for i, c := range []struct {
		row      string
		in, want []array
	}{
		{"Eig", []array{matrix(0, -1, 1, 0)}, []array{vector(-1i, 1i), matrix(half, half, half*1i, -half*1i)}},
		{"Eig", []array{matrix(2, 0, 1, 2)}, []array{vector(2, 2), matrix(0, 0, 1, 1)}},
		{"Eig", []array{diag(3, 3)}, []array{vector(3, 3), diag(1, 1)}},
		{"Eigvals", []array{ref.Square(0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0)}, []array{vector(-1, -1i, 1i, 1)}},
		{"Eigvals", []array{ref.Square(6, -11, 6, 1, 0, 0, 0, 1, 0)}, []array{vector(1, 2, 3)}},
		{"Eigvals", []array{matrix(1, 0x1p100, 0x1p-98, 1)}, []array{vector(-1, 3)}},
		{"GeneralizedEigh", []array{matrix(18, 3, 3, 2), diag(9, 1)}, []array{vector(1, 3), matrix(-half/3, half/3, half, half)}},
	} {
		for _, dt := range []tensor.Dtype{f32, f64} {
			for j, got := range must(sample{op: row(c.row), dt: dt}.forward(t, cpuTargets()[0], false, c.in)) {
				near(t, fmt.Sprint("case ", i, ", ", c.row, ", ", dt), got, c.want[j], 30*epsilon(dt))
			}
		}
	}
}

// similar returns S·A·S⁻¹ for an S that is well conditioned, but not unitary.
func (r source) similar(a array) array {
	q := r.turned(ref.Identity(a.Rows()), false)
	return q.Times(a).Times(q.Adjoint()).Entries(func(i, j int, x complex128) complex128 { return x * complex(float64(2+i)/float64(2+j), 0) })
}

// TestEigGradientsAtTies takes each matrix as it is, and in bases in which rounding splits its ties.
func TestEigGradientsAtTies(t *testing.T) {
	squares := func(w expr) expr { return ops.Sum(ops.Real(ops.Mul(w, w))) }
	all := func(a expr) expr { return squares(eig.Values(a)) }
	value := func(i int) func(expr) expr {
		return func(a expr) expr { return squares(ops.Index(eig.Values(a), -1, i)) }
	}
	guarded := func(a expr) expr { w, _ := eig.Factor(a); return squares(ops.Index(w, -1, 0)) }
	vector := func(i int) func(expr) expr {
		return func(a expr) expr { _, v := eig.Factor(a); return ops.Sum(ops.Real(ops.Index(v, -1, i))) }
	}
	// The slope of Σλ² is 2·Aᴴ. That of 5² is 10·Pᴴ, for the projector P = (A − 2)²/9.
	ofAll := func(a array) array { return a.Adjoint().Scaled(2) }
	ofFive := func(a array) array {
		shifted := a.Minus(diag(2, 2, 2))
		return shifted.Times(shifted).Adjoint().Scaled(10. / 9)
	}
	repeated, defective := diag(2, 2, 5), ref.Square(2, 1, 1, 0, 2, 1, 0, 0, 5)
	for name, c := range map[string]struct {
		a    array
		cost func(a expr) expr
		want func(a array) array // is nil for NaN
	}{
		"all values, repeated":            {repeated, all, ofAll},
		"a simple value beside repeated":  {repeated, value(2), ofFive},
		"a simple value beside defective": {defective, value(2), ofFive},
		"all values, defective":           {defective, all, nil},
		"a defective value":               {defective, value(0), nil},
		"a value with one of two vectors": {ref.Square(2, 1, 0, 0, 2, 0, 0, 0, 2), value(1), nil},
		"one of Eig's repeated values":    {repeated, guarded, nil},
		"a vector of a repeated value":    {repeated, vector(1), nil},
		"a vector of a defective value":   {defective, vector(0), nil},
	} {
		gradient := ops.Compile(name, func(in []expr) []expr { return vjp.Grad(c.cost(in[0]), in[0]) })
		for _, dt := range dtypes {
			r, members := newSource(dt, 1), []array{c.a}
			for range 19 {
				members = append(members, r.similar(c.a))
			}
			got := read(t, must(gradient.Call(valueOf(stacked(members...), dt)))[0])
			for i, member := range got.Members() {
				if where := fmt.Sprint(name, ", ", dt, ", member ", i); c.want != nil {
					near(t, where, member, c.want(members[i]), 300*epsilon(dt))
				} else if !math.IsNaN(member.Largest()) {
					t.Errorf("%s: got %v, want NaN", where, member.Data)
				}
			}
		}
	}
}

func TestEigVectorBesideATie(t *testing.T) {
	for _, dt := range []tensor.Dtype{f64, c128} {
		g := newGraph(dt)
		a := g.input(newSource(dt, 1).similar(diag(2, 2, 6, -1)))
		_, v, err := bs.Eig(a)
		if err := (bs.GradChecker{}).Check(g.curvedCost(G.Nodes{must(bs.Index(must(v, err), 1, 0)), must(bs.Index(v, 1, 3))}), a); err != nil {
			t.Errorf("%v: %v", dt, err)
		}
	}
}

// TestEigGradientInAnyUnits wants the gradient at c·D·A·D⁻¹ to be that at A, scaled as it should be.
func TestEigGradientInAnyUnits(t *testing.T) {
	gradient := ops.Compile("radius", func(in []expr) []expr { return vjp.Grad(ops.Max(ops.Abs(eig.Values(in[0]))), in[0]) })
	for dt, step := range map[tensor.Dtype]int{f32: 12, f64: 100, c128: 100} {
		a := newSource(dt, 2).Normal(4, 4).Rounded(typeOf(dt))
		want := read(t, must(gradient.Call(valueOf(a, dt)))[0])
		for _, whole := range []int{0, 6 * step, -6 * step} {
			scaled := func(a array, whole int) array {
				return a.Entries(func(i, j int, x complex128) complex128 { return x * complex(math.Ldexp(1, whole+step*(i-j)), 0) })
			}
			got := read(t, must(gradient.Call(valueOf(scaled(a, whole), dt)))[0])
			near(t, fmt.Sprint(dt, ", times 2^", whole), scaled(got, 0), want, 100*epsilon(dt))
		}
	}
}

func TestEigErrorsNameTheMember(t *testing.T) {
	good := diag(1, 2).Repeated(dims(2, 9))
	spoilt := func(x complex128) array {
		return good.Edit(func(member, i, j int, old complex128) complex128 { return when(member == 11 && i+j == 2, x, old) })
	}
	for _, c := range []struct {
		row  string
		in   []array
		want error
	}{
		{"Eig", []array{spoilt(ref.NaN)}, &bs.SpectralError{Op: "Eig", Batch: dims(1, 2), NotFinite: true}},
		{"Eigvals", []array{spoilt(complex(math.Inf(1), 0))}, &bs.SpectralError{Op: "Eigvals", Batch: dims(1, 2), NotFinite: true}},
		{"GeneralizedEigh", []array{spoilt(ref.NaN), diag(1, 1)}, &bs.SpectralError{Op: "GeneralizedEigh", Batch: dims(1, 2), NotFinite: true}},
		{"GeneralizedEigh", []array{diag(1, 1), spoilt(-1)}, &bs.NotPositiveDefiniteError{Op: "GeneralizedEigh", Batch: dims(1, 2), Pivot: 1}},
	} {
		for _, dt := range []tensor.Dtype{f32, c128} {
			s := sample{op: row(c.row), dt: dt}
			if _, err := s.forward(t, cpuTargets()[0], false, c.in); !errorIs(err, c.want) {
				t.Errorf("%s: got %v, want %v", c.row, err, c.want)
			}
			s.options = options{bs.NoCheck}
			for _, result := range must(s.forward(t, cpuTargets()[0], false, c.in)) {
				for i, member := range result.As(18, 1, len(result.Data)/18).Members() {
					if math.IsNaN(member.Largest()) != (i == 11) {
						t.Errorf("%s under NoCheck: member %d has %v", c.row, i, member.Data)
					}
				}
			}
		}
	}
}
