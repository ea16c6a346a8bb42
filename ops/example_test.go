package ops_test

import (
	"fmt"
	"log"
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

func ExampleBuild() {
	g := G.NewGraph()
	cov := G.Must(backsolve.Input(g, "cov", []float64{4, 2, 2, 5}, 2, 2))
	y := G.Must(backsolve.Input(g, "y", []float64{2, 5}))
	x, err := ops.Build("Whiten", func(in []*ops.Expr) *ops.Expr {
		return trsm.Solve(cholesky.Factor(in[0]), in[1])
	}, cov, y)
	if err != nil {
		log.Fatal(err)
	}
	if err := G.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Value().Data())
	// Output: [1 2]
}

func ExampleCompile() {
	whiten := ops.Compile("Whiten", func(in []*ops.Expr) []*ops.Expr {
		x := trsm.Solve(cholesky.Factor(in[0]), in[1])
		return []*ops.Expr{x, vjp.Grad(ops.Sum(ops.Abs2(x)), in[1])[0]}
	})
	cov := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{4, 2, 2, 5}))
	results, err := whiten.Call(cov, tensor.New(tensor.WithBacking([]float64{2, 5})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Data(), results[1].Data())
	// Output: [1 2] [0 2]
}

// bessel returns the op for Bessel's function Jₙ, whose slope is (Jₙ₋₁ − Jₙ₊₁)/2 (DLMF 10.6.1).
func bessel(n int) *ops.Custom[float64] {
	return &ops.Custom[float64]{
		Name:   "Bessel",
		Shapes: func(in []*ops.Expr) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			for i, x := range in[0].Data {
				out[0].Data[i] = math.Jn(n, x)
			}
			return nil
		},
		VJP: func(in, _, g []*ops.Expr) []*ops.Expr {
			twice := ops.Sub(bessel(n - 1).Apply(in[0])[0], bessel(n + 1).Apply(in[0])[0])
			return []*ops.Expr{ops.Mul(g[0], ops.Scale(twice, 0.5))}
		},
	}
}

func ExampleCustom() {
	derivatives := ops.Compile("Derivatives", func(in []*ops.Expr) []*ops.Expr {
		y := bessel(0).Apply(in[0])[0]
		slope := vjp.Grad(y, in[0])[0]
		return []*ops.Expr{y, slope, vjp.Grad(slope, in[0])[0]}
	})
	results, err := derivatives.Call(G.NewF64(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f %.4f\n", results[0].Data(), results[1].Data(), results[2].Data())
	// Output: 0.7652 -0.4401 -0.3251
}

func Example_loop() {
	smooth := ops.Compile("Smooth", func(in []*ops.Expr) []*ops.Expr {
		series, rate := in[0], in[1]
		_, levels := loop.Scan(func(carry, x []*ops.Expr) (next, y []*ops.Expr) {
			next = []*ops.Expr{ops.Add(carry[0], ops.Mul(rate, ops.Sub(x[0], carry[0])))}
			return next, next
		}, []*ops.Expr{ops.Constant(ops.Float64, 0)}, []*ops.Expr{series})
		return levels
	})
	results, err := smooth.Call(tensor.New(tensor.WithBacking([]float64{8, 8, 8})), G.NewF64(0.5))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Data())
	// Output: [4 6 7]
}
