// Command outside uses backsolve from another module: it solves a system and differentiates the solution.
package main

import (
	"fmt"
	"log"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
)

func main() {
	g := G.NewGraph()
	a := G.NodeFromAny(g, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{4, 2, 2, 5})), G.WithName("a"))
	b := G.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{1, 2})), G.WithName("b"))
	x := G.Must(backsolve.Solve(a, b))
	grads, err := backsolve.Grad(G.Must(backsolve.Sum(x)), b)
	if err != nil {
		log.Fatal(err)
	}
	var solution G.Value
	G.Read(x, &solution)
	if err := G.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(solution.Data(), grads[0].Value().Data())
}
