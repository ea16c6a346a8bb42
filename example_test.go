package backsolve_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func input[T float64 | complex128](g *G.ExprGraph, name string, data []T, shape ...int) *G.Node {
	return G.Must(backsolve.Input(g, name, data, shape...))
}

// show computes nodes and prints their elements.
func show(nodes ...*G.Node) {
	vm, err := backsolve.NewMachine(nodes[0].Graph(), backsolve.MachineConfig{Outputs: nodes})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range nodes {
		fmt.Printf("%.4g\n", n.Value().Data())
	}
}

func Example() {
	g := G.NewGraph()
	a := G.Must(backsolve.Input(g, "a", []float64{4, 2, 2, 5}, 2, 2))
	b := G.Must(backsolve.Input(g, "b", []float64{1, 2}))
	x := G.Must(backsolve.Solve(a, b))
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(x)), b)
	if err != nil {
		log.Fatal(err)
	}
	vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: G.Nodes{x, grads[0]}})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Value().Data(), grads[0].Value().Data())
	// Output: [0.0625 0.375] [0.1875 0.125]
}

func ExampleNewMachine() {
	g := G.NewGraph()
	x := G.Must(backsolve.Input(g, "x", []float64{1, 2, 3}))
	mean := G.Must(backsolve.Scalar(g, "mean", 0.0))
	loss := G.Must(backsolve.Sum(G.Must(backsolve.Abs2(G.Must(backsolve.Sub(x, mean))))))
	params := G.Nodes{mean}
	grads, err := backsolve.Grad(loss, params...)
	if err = errors.Join(err, backsolve.BindGrads(params, grads)); err != nil {
		log.Fatal(err)
	}
	vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: G.Nodes{loss}, Params: params})
	if err != nil {
		log.Fatal(err)
	}
	solver := G.NewVanillaSolver(G.WithLearnRate(0.1))
	for range 20 {
		if err := errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(params))); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("mean %.3f, loss %.3f\n", mean.Value().Data(), loss.Value().Data())
	// Output: mean 2.000, loss 2.000
}

func ExampleRunContext() {
	g := G.NewGraph()
	y := G.Must(backsolve.Exp(G.Must(backsolve.Input(g, "x", []float64{0}))))
	vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: G.Nodes{y}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	fmt.Println(backsolve.RunContext(ctx, vm), y.Value().Data())
	cancel()
	fmt.Println(backsolve.RunContext(ctx, vm))
	// Output:
	// <nil> [1]
	// backsolve: the run was stopped: context canceled
}

func ExampleSolve() {
	g := G.NewGraph()
	a := input(g, "a", []float64{1, 0, 0, 1, 2, 0, 0, 2}, 2, 2, 2) // I and 2·I
	b := input(g, "b", []float64{1, 2, 3, 4}, 2, 2)
	show(
		G.Must(backsolve.Solve(a, b, backsolve.Vector)), // a vector for each matrix
		G.Must(backsolve.Solve(a, b, backsolve.Matrix)), // one matrix for both
	)
	// Output:
	// [1 2 1.5 2]
	// [1 2 3 4 0.5 1 1.5 2]
}

func ExampleTriangularSolve() {
	g := G.NewGraph()
	u, b := input(g, "u", []float64{2, 1, 99, 2}, 2, 2), input(g, "b", []float64{2, 5}, 2)
	show(G.Must(backsolve.TriangularSolve(u, b, backsolve.Upper, backsolve.Transpose)))
	// Output: [1 2]
}

func ExampleCholesky() {
	g := G.NewGraph()
	l := G.Must(backsolve.Cholesky(input(g, "a", []float64{4, 2, 2, 5}, 2, 2)))
	show(
		l,
		G.Must(backsolve.CholeskySolve(l, input(g, "b", []float64{1, 2}, 2))),
		G.Must(backsolve.CholeskyInv(l)),
		G.Must(backsolve.CholeskyLogDet(l)),
	)
	// Output:
	// [2 0 1 2]
	// [0.0625 0.375]
	// [0.3125 -0.125 -0.125 0.25]
	// 2.773
}

func ExampleSlogDet() {
	a := input(G.NewGraph(), "a", []float64{1, 2, 3, 4}, 2, 2)
	sign, logAbs, err := backsolve.SlogDet(a)
	if err != nil {
		log.Fatal(err)
	}
	show(sign, logAbs, G.Must(backsolve.Det(a)), G.Must(backsolve.Inv(a))) // one factorization serves all
	// Output:
	// -1
	// 0.6931
	// -2
	// [-2 1 1.5 -0.5]
}

func ExampleQR() {
	q, r, err := backsolve.QR(input(G.NewGraph(), "a", []float64{3, 1, 4, 2}, 2, 2))
	if err != nil {
		log.Fatal(err)
	}
	show(q, r)
	// Output:
	// [-0.6 -0.8 -0.8 0.6]
	// [-5 -2.2 0 0.4]
}

func ExampleLstsq() {
	g := G.NewGraph()
	design := input(g, "design", []float64{1, 0, 1, 1, 1, 2}, 3, 2)
	show(G.Must(backsolve.Lstsq(design, input(g, "y", []float64{1, 3, 8}, 3))))
	// Output: [0.5 3.5]
}

func ExampleCause() {
	g := G.NewGraph()
	G.Must(backsolve.Cholesky(input(g, "a", []float64{4, 2, 2, 5, 1, 1, 1, 1}, 2, 2, 2)))
	err := backsolve.Cause(G.NewTapeMachine(g).RunAll())
	if e, ok := errors.AsType[*backsolve.NotPositiveDefiniteError](err); ok {
		fmt.Println(e.Batch, e.Pivot)
	}
	fmt.Println(err)
	// Output:
	// [1] 1
	// backsolve: Cholesky: matrix [1] is not positive definite at pivot 1; add a small multiple of the identity
}

func ExampleMatMul() {
	g := G.NewGraph()
	a := input(g, "a", []float64{1, 2, 3, 4, 5, 6}, 2, 3)
	gram := G.Must(backsolve.MatMul(a, G.Must(backsolve.MatrixTranspose(a))))
	show(gram, G.Must(backsolve.Trace(gram)), G.Must(backsolve.SquaredDistances(a, a)))
	// Output:
	// [14 32 32 77]
	// 91
	// [0 27 27 0]
}

func ExampleDiagonal() {
	g := G.NewGraph()
	a := input(g, "a", []float64{1, 2, 3, 4}, 2, 2)
	d := G.Must(backsolve.Diagonal(a))
	show(
		G.Must(backsolve.DiagEmbed(d)),
		G.Must(backsolve.AddDiagonal(a, G.Must(backsolve.Constant(g, tensor.Float64, 0.5)))),
		G.Must(backsolve.Tril(a, 0)),
		G.Must(backsolve.Triu(a, 1)),
		G.Must(backsolve.Identity(g, tensor.Float64, 2)),
	)
	// Output:
	// [1 0 0 4]
	// [1.5 2 3 4.5]
	// [1 0 3 4]
	// [0 2 0 0]
	// [1 0 0 1]
}

func ExampleSum() {
	column := G.Must(backsolve.Reshape(input(G.NewGraph(), "x", []float64{1, 2}, 2), -1, 1))
	wide := G.Must(backsolve.BroadcastTo(column, 2, 3))
	show(wide, G.Must(backsolve.Sum(wide, -1)), G.Must(backsolve.Sum(wide)))
	// Output:
	// [1 1 1 2 2 2]
	// [3 6]
	// 9
}

func ExampleAdd() {
	g := G.NewGraph()
	column, row := input(g, "column", []float64{4, 9}, 2, 1), input(g, "row", []float64{1, 2}, 2)
	show(
		G.Must(backsolve.Add(column, row)), G.Must(backsolve.Sub(column, row)),
		G.Must(backsolve.Mul(column, row)), G.Must(backsolve.Div(column, row)), G.Must(backsolve.Pow(column, row)),
	)
	// Output:
	// [5 6 10 11]
	// [3 2 8 7]
	// [4 8 9 18]
	// [4 2 9 4.5]
	// [4 16 9 81]
}

func ExampleExp() {
	x := input(G.NewGraph(), "x", []float64{1, 4}, 2)
	show(
		G.Must(backsolve.Exp(x)), G.Must(backsolve.Log(x)), G.Must(backsolve.Sqrt(x)),
		G.Must(backsolve.Sin(x)), G.Must(backsolve.Cos(x)), G.Must(backsolve.Neg(x)),
	)
	// Output:
	// [2.718 54.6]
	// [0 1.386]
	// [1 2]
	// [0.8415 -0.7568]
	// [0.5403 -0.6536]
	// [-1 -4]
}

func ExampleAbs2() {
	z := input(G.NewGraph(), "z", []complex128{3 + 4i, 1 - 2i}, 1, 2)
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(G.Must(backsolve.Abs2(z)))), z)
	if err != nil {
		log.Fatal(err)
	}
	show(grads[0], G.Must(backsolve.Real(z)), G.Must(backsolve.Conj(z)), G.Must(backsolve.ConjTranspose(z)))
	// Output:
	// [(6+8i) (2-4i)]
	// [3 1]
	// [(3-4i) (1+2i)]
	// [(3-4i) (1+2i)]
}

func ExampleGrad() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{2}, 1, 1), input(g, "b", []float64{1}, 1)
	f := G.Must(backsolve.Solve(a, b)) // 1/a
	var derivatives G.Nodes
	for range 3 {
		grads, err := backsolve.Grad(G.Must(backsolve.Sum(f)), a)
		if err != nil {
			log.Fatal(err)
		}
		f, derivatives = grads[0], append(derivatives, grads[0])
	}
	show(derivatives...)
	// Output:
	// [-0.25]
	// [0.25]
	// [-0.375]
}

func ExampleJVP() {
	g := G.NewGraph()
	a, x := input(g, "a", []float64{1, 2, 3, 4}, 2, 2), input(g, "x", []float64{5, 6}, 2)
	y, first := G.Must(backsolve.MatMul(a, x)), input(g, "first", []float64{1, 0}, 2)
	row, err := backsolve.VJP(y, first, x)
	if err != nil {
		log.Fatal(err)
	}
	show(row[0], G.Must(backsolve.JVP(y, x, first))) // the Jacobian's first row and first column
	// Output:
	// [1 2]
	// [1 3]
}

func ExampleBindGrads() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{4, 2, 2, 5}, 2, 2), input(g, "b", []float64{0, 0}, 2)
	miss := G.Must(backsolve.Sub(G.Must(backsolve.Solve(a, b)), input(g, "target", []float64{1, 2}, 2)))
	params := G.Nodes{b}
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(G.Must(backsolve.Abs2(miss)))), params...)
	if err = errors.Join(err, backsolve.BindGrads(params, grads)); err != nil {
		log.Fatal(err)
	}
	vm, solver := G.NewTapeMachine(g, G.BindDualValues(params...)), G.NewVanillaSolver(G.WithLearnRate(4))
	for range 100 {
		if err := errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(params))); err != nil {
			log.Fatal(err)
		}
		vm.Reset()
	}
	fmt.Printf("%.4g\n", b.Value().Data())
	// Output: [8 12]
}

func ExampleCheckGrad() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{4, 2, 2, 5}, 2, 2), input(g, "b", []float64{1, 2}, 2)
	fmt.Println(backsolve.CheckGrad(G.Must(backsolve.Solve(a, b)), a, b))
	fmt.Println(backsolve.GradChecker{Symmetric: G.Nodes{a}}.Check(G.Must(backsolve.Cholesky(a)), a))
	// Output:
	// <nil>
	// <nil>
}
