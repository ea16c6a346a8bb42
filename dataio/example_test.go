package dataio_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/dataio"
)

func ExampleMatrix() {
	g, table := G.NewGraph(), mat.NewDense(2, 3, []float64{2, 0, 9, 1, 4, 9})
	a := G.Must(dataio.Input(g, "a", table.Slice(0, 2, 0, 2).T()))
	x := G.Must(backsolve.Solve(a, G.Must(dataio.Input(g, "b", table.ColView(2)))))
	vm, err := backsolve.NewMachine(g, backsolve.MachineConfig{})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil {
		log.Fatal(err)
	}
	solution, err := dataio.Matrix(x)
	fmt.Println(mat.Formatted(solution.T()), err)
	// Output: [3.375   2.25] <nil>
}

func ExampleLoad() {
	arrays, err := dataio.Load("testdata/matrix.npy")
	if err != nil {
		log.Fatal(err)
	}
	x := G.NodeFromAny(G.NewGraph(), arrays["matrix"], G.WithName("x"))
	fmt.Println(x.Shape(), x.Value().Data())
	// Output: (2, 3) [0 2 4 1 3 5]
}
