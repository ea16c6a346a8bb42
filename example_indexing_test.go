package backsolve_test

import (
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func ExampleSlice() {
	x := input(G.NewGraph(), "x", []float64{1, 2, 3, 4, 5, 6}, 2, 3)
	show(
		G.Must(backsolve.Slice(x, -1, 1, 3)), // the last two columns
		G.Must(backsolve.Index(x, 0, 1)),     // the second row
		G.Must(backsolve.Permute(x, 1, 0)),
	)
	// Output:
	// [2 3 5 6]
	// [4 5 6]
	// [1 4 2 5 3 6]
}

// Give each observation the effect of its group. The gradient counts each group's members.
func ExampleTake() {
	g := G.NewGraph()
	effects := input(g, "effects", []float64{10, 20, 30}, 3)
	groups := G.NodeFromAny(g, tensor.New(tensor.WithBacking([]int{2, 0, 2, 2})), G.WithName("groups"))
	each := G.Must(backsolve.Take(effects, 0, groups))
	grads, _ := backsolve.Grad(G.Must(backsolve.Sum(each)), effects)
	show(each, grads[0])
	// Output:
	// [30 10 30 30]
	// [1 0 3]
}

func ExampleConcat() {
	g := G.NewGraph()
	x, y := input(g, "x", []float64{1, 2}, 2), input(g, "y", []float64{3, 4}, 2)
	show(G.Must(backsolve.Concat(0, x, y, x)), G.Must(backsolve.Stack(-1, x, y)))
	// Output:
	// [1 2 3 4 1 2]
	// [1 3 2 4]
}

func ExampleJacobian() {
	g := G.NewGraph()
	a, x := input(g, "a", []float64{1, 2, 3, 4, 5, 6}, 3, 2), input(g, "x", []float64{1, 1}, 2)
	y := G.Must(backsolve.MatMul(a, x))
	show(
		G.Must(backsolve.Jacobian(y, x)),                                               // A
		G.Must(backsolve.Hessian(G.Must(backsolve.Sum(G.Must(backsolve.Abs2(y)))), x)), // 2·AᵀA
	)
	// Output:
	// [1 2 3 4 5 6]
	// [70 88 88 112]
}

// Total the observations of each group.
func ExampleSegmentSum() {
	g := G.NewGraph()
	x := input(g, "x", []float64{1, 2, 3, 4}, 4)
	groups := G.NodeFromAny(g, tensor.New(tensor.WithBacking([]int{2, 0, 2, 2})), G.WithName("groups"))
	show(G.Must(backsolve.SegmentSum(x, 0, groups, 3)))
	// Output:
	// [2 0 8]
}

func ExampleCumSum() {
	g := G.NewGraph()
	x, logs := input(g, "x", []float64{1, 2, 3}, 3), input(g, "logs", []float64{-1000, -2000, 1000}, 3)
	show(
		G.Must(backsolve.CumSum(x, 0)),
		G.Must(backsolve.CumSum(G.Must(backsolve.Flip(x, 0)), 0)),
		G.Must(backsolve.LogCumSumExp(logs, 0)),
	)
	// Output:
	// [1 3 6]
	// [3 5 6]
	// [-1000 -1000 1000]
}

func ExampleArgSort() {
	g := G.NewGraph()
	x := input(g, "x", []float64{3, 1, 2, 4, 6, 6}, 2, 3)
	order := G.Must(backsolve.ArgSort(x, -1))
	results := G.Nodes{order, G.Must(backsolve.TakeAlong(x, -1, order)), G.Must(backsolve.ArgMax(x, -1)), G.Must(backsolve.ArgMin(x, -1))}
	if err := G.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	for _, n := range results {
		fmt.Println(n.Value().Data())
	}
	// Output:
	// [1 2 0 0 1 2]
	// [1 2 3 4 6 6]
	// [0 1]
	// [1 0]
}
