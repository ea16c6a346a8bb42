package tests

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

func errorOf(_ any, err error) error { return err }

// takingInts lists the ops that only move elements.
var takingInts = strings.Fields("Reshape BroadcastTo Slice Index Take TakeAlong Concat Stack Permute MatrixTranspose Flip")

// TestBadOperands replaces each operand of each op in turn. A refused call must leave the graph alone.
func TestBadOperands(t *testing.T) {
	eachOp(t, func(t *testing.T, o *op) {
		g := newGraph(f64)
		good := g.inputs(sample{o, f64, size{3, 2, nil, nil}, nil}.draw()...)
		name, _, _ := strings.Cut(o.name, "/")
		refuses := func(in G.Nodes, chosen options, words ...string) {
			t.Helper()
			before := len(g.AllNodes())
			_, err := o.build(in, chosen)
			wantError(t, err, append(words, "backsolve: "+name+": ")...)
			if len(g.AllNodes()) != before {
				t.Errorf("the call that failed with %v added nodes", err)
			}
		}
		var read G.Value
		for i, x := range good {
			with := func(n *G.Node) G.Nodes { return slices.Replace(slices.Clone(good), i, i+1, n) }
			refuses(with(nil), nil, "nil")
			if !slices.Contains(takingInts, name) {
				refuses(with(g.declare(tensor.Int, x.Shape()...)), nil, "type int")
			}
			refuses(with(g.declare(f64, 1<<40, 1<<40, 1<<40)), nil, "too large")
			refuses(with(g.declare(f64, slices.Repeat(dims(1), 33)...)), nil, "32 axes")
			if !strings.HasPrefix(name, "Broadcast") { // its row asks for the operand's shape
				refuses(with(G.NewMatrix(g.ExprGraph, f64, G.WithName("shapeless"))), nil, "no shape")
				refuses(with(G.Read(x, &read)), nil, "statement")
			}
			if len(good) > 1 {
				refuses(with(g.declare(f32, x.Shape()...)), nil, "float32", "float64")
				refuses(with(newGraph(f64).declare(f64, x.Shape()...)), nil, "different graphs")
			}
		}
		if o.realOnly {
			refuses(slices.Repeat(G.Nodes{g.declare(c128, 3, 3)}, len(good)), nil, "complex128")
		}
		if o.options == nil {
			return
		}
		for option := range bs.MinNorm + 2 {
			if !slices.Concat(o.options...).has(option) && (option != bs.MinNorm || !strings.HasPrefix(o.name, "Lstsq")) {
				refuses(good, options{option}, option.String(), "does not apply")
			}
		}
		for _, group := range o.options {
			if len(group) > 1 {
				refuses(good, group, "exclude each other")
			}
		}
	})
}

func TestBadShapes(t *testing.T) {
	for _, c := range []struct {
		name    string
		options options
		shapes  [][]int
		rule    string
	}{
		{"Solve", nil, [][]int{{2, 3}, {2}}, "square"},
		{"Solve", nil, [][]int{{3}, {3}}, "square"},
		{"Solve", nil, [][]int{{3, 3}, {4}}, "(..., 3)"},
		{"Solve", nil, [][]int{{3, 3}, {}}, "stack of vectors"},
		{"Solve", options{bs.Matrix}, [][]int{{3, 3}, {3}}, "Matrix"},
		{"Solve", nil, [][]int{{5, 3, 3}, {4, 3, 1}}, "broadcast"},
		{"TriangularSolve", nil, [][]int{{3, 3}, {2, 3}}, "(..., 3, k)"},
		{"TriangularSolve", options{bs.Right}, [][]int{{3, 3}, {3, 2}}, "(..., k, 3)"},
		{"CholeskySolve", options{bs.Vector}, [][]int{{5, 3, 3}, {4, 3}}, "broadcast"},
		{"Cholesky", nil, [][]int{{2, 3}}, "square"},
		{"CholeskyInv", nil, [][]int{{2, 3}}, "square"},
		{"CholeskyLogDet", nil, [][]int{{2, 3}}, "square"},
		{"Inv", nil, [][]int{{2}}, "square"},
		{"Det", nil, [][]int{{2, 3}}, "square"},
		{"SlogDet", nil, [][]int{{2, 3}}, "square"},
		{"Lstsq", nil, [][]int{{4, 3}, {3, 2}}, "(..., 4, k)"},
		{"MatMul", nil, [][]int{{4, 3}, {4, 3}}, "inner"},
		{"MatMul", nil, [][]int{{2, 4, 3}, {5, 3, 3}}, "broadcast"},
		{"Tril", nil, [][]int{{4}}, "matrix"},
		{"Sum/rows", nil, [][]int{{4}}, "axes"},
		{"Sum/ends", nil, [][]int{{4}}, "distinct"},
		{"AddDiagonal", nil, [][]int{{3, 3}, {4}}, "diagonal"},
		{"SquaredDistances", nil, [][]int{{3, 2}, {3, 4}}, "one length"},
		{"Add", nil, [][]int{{3, 2}, {3}}, "broadcast"},
	} {
		g, words := newGraph(f64), []string{c.rule}
		var in G.Nodes
		for _, s := range c.shapes {
			in = append(in, g.declare(f64, s...))
		}
		_, err := row(c.name).build(in, c.options)
		wantError(t, err, append(words, fmt.Sprint(in[0].Shape()))...)
	}
}

func TestBadArguments(t *testing.T) {
	g := newGraph(f64)
	x, y := g.input(caseB), g.input(caseP)
	cost := must(bs.Sum(x))
	grad := must(bs.Grad(cost, x))
	other := must(bs.Grad(must(bs.Sum(must(bs.Exp(x)))), x))
	if err := errors.Join(bs.BindGrads(G.Nodes{x}, grad), bs.BindGrads(G.Nodes{x}, grad)); err != nil || len(grad[0].DerivOf()) != 1 {
		t.Errorf("binding one gradient twice gave %v and %v", err, grad[0].DerivOf())
	}
	for words, err := range map[string]error{
		"same; got shape (2) and new shape (3)":   errorOf(bs.Reshape(x, 3)),
		"negative":                                errorOf(bs.Reshape(x, -1, -1)),
		"cannot broadcast shape (2) to (3)":       errorOf(bs.BroadcastTo(x, 3)),
		"BroadcastTo: shape (1099511627776, 2)":   errorOf(bs.BroadcastTo(x, 1<<40, 2)),
		"Identity: shape (-1)":                    errorOf(bs.Identity(g.ExprGraph, f64, -1)),
		"Identity: no graph":                      errorOf(bs.Identity(nil, f64, 1)),
		"Constant: need float32":                  errorOf(bs.Constant(g.ExprGraph, tensor.Int, 1)),
		"every argument is a constant":            errorOf(bs.Exp(G.NewConstant(1.0))),
		"complex scalar":                          errorOf(bs.Exp(G.NewScalar(g.ExprGraph, c128, G.WithName("z")))),
		"real scalar; got float64 of shape (2)":   errorOf(bs.Grad(x, x)),
		"real scalar; got complex128":             errorOf(bs.Grad(g.declare(c128, 1), x)),
		"with respect to a constant":              errorOf(bs.Grad(cost, G.NewConstant(1.0))),
		"Grad: argument 2 is nil":                 errorOf(bs.Grad(cost, nil)),
		"the cotangent must have the output's":    errorOf(bs.VJP(x, y, x)),
		"the tangent must have the input's":       errorOf(bs.JVP(cost, x, y)),
		"one gradient for each parameter":         bs.BindGrads(G.Nodes{x, y}, grad),
		"the gradient must have the parameter's":  bs.BindGrads(G.Nodes{y}, grad),
		"is not an input":                         bs.BindGrads(other, grad),
		"another gradient bound already":          bs.BindGrads(G.Nodes{x}, other),
		"which Gorgonia would not hand to a solv": bs.BindGrads(G.Nodes{y}, G.Nodes{y}),
	} {
		wantError(t, err, words)
	}
}

func TestBadValues(t *testing.T) {
	masked := denseOf(caseP, f64)
	masked.SetMask([]bool{false, true, false, false})
	for words, v := range map[string]any{
		"is bound to float64 of shape (3, 3)": denseOf(ref.Identity(3), f64),
		"is bound to float64 of shape (1, 4)": denseOf(caseP.As(1, 4), f64),
		"masked":                              masked,
	} {
		g := G.NewGraph()
		must(bs.Cholesky(G.NewMatrix(g, f64, G.WithShape(2, 2), G.WithName("a"), G.WithValue(v))))
		wantError(t, bs.Cause(G.NewTapeMachine(g).RunAll()), "backsolve: Cholesky: ", words)
	}
}

// TestTooLargeForMemory asks for 4 TB, which Go itself would answer by ending the process.
func TestTooLargeForMemory(t *testing.T) {
	g := newGraph(f64)
	must(bs.BroadcastTo(g.input(caseB), 1<<38, 2))
	wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), "4398.0 GB")
}

func TestCause(t *testing.T) {
	g := newGraph(f64)
	a := g.input(stacked(stacked(caseP, caseP), stacked(ones, caseP)))
	l := must(bs.Cholesky(a))
	vm := G.NewTapeMachine(g.ExprGraph)
	const want = "backsolve: Cholesky: matrix [1 0] is not positive definite at pivot 1; add a small multiple of the identity"
	if err := bs.Cause(fmt.Errorf("training: %w", vm.RunAll())); err.Error() != want {
		t.Errorf("got %q", err)
	}
	if plain := errors.New("plain"); bs.Cause(nil) != nil || !errors.Is(bs.Cause(plain), plain) {
		t.Error("Cause changed an error that no VM wrapped")
	}

	vm.Reset() // the VM is as good as new
	if err := errors.Join(G.Let(a, denseOf(caseP.Plus(ref.Zeros(2, 2, 1, 1)), f64)), vm.RunAll()); err != nil {
		t.Fatal(err)
	}
	near(t, "L", read(t, l.Value()), caseL.Plus(ref.Zeros(2, 2, 1, 1)), 0)
}

func TestABugKeepsItsStack(t *testing.T) {
	var table []int
	x := newGraph(f64).input(vector(1))
	_, err := ops.Build("F", func(in []*ops.Expr) *ops.Expr { return in[table[0]] }, x)
	wantError(t, err, "backsolve: F: runtime error: index out of range", "TestABugKeepsItsStack.func1")

	faulty := withoutVJP(nil)
	_, err = ops.Compile("F", func(in []*ops.Expr) []*ops.Expr { return faulty.Apply(in[0]) }).Call(x.Value())
	wantError(t, err, "backsolve: Opaque: runtime error", "loops_test.go")

	if _, err = ops.Build("F", func(in []*ops.Expr) *ops.Expr { return ops.Sum(in[0], 1) }, x); err == nil || strings.Contains(err.Error(), "\n") {
		t.Errorf("a refusal is not one line: %v", err)
	}
}
