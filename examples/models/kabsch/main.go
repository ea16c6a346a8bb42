// Command kabsch learns the shape that many sets of points have in common, when each is turned and moved in its own way.
//
// Every step aligns each set with the current shape by Kabsch's method, and differentiates the distances that remain through
// those rotations. The sets are the corners of square boxes, from 1 to 3 long, and the shape starts as a cube. So every
// alignment has two equal singular values, and a rotation put together from an SVD would have no gradient.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/svd"
)

const sets, corners, steps = 2000, 8, 100

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// box returns the corners of a box of 1 × 1 × length. Corners 1, 2 and 4 are the neighbours of corner 0.
func box(length float64, place func(r3.Vec) r3.Vec) (coordinates []float64) {
	for i := range corners {
		p := place(r3.Vec{X: float64(i & 1), Y: float64(i >> 1 & 1), Z: float64(i>>2) * length})
		coordinates = append(coordinates, p.X, p.Y, p.Z)
	}
	return coordinates
}

func scatteredBoxes() (coordinates []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() r3.Vec {
		return r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}
	}
	for i := range sets {
		turn, shift := r3.NewRotation(6*random.Float64(), draw()), draw()
		coordinates = append(coordinates, box(1+2*float64(i)/(sets-1), func(p r3.Vec) r3.Vec { return r3.Add(turn.Rotate(p), shift) })...)
	}
	return coordinates
}

func centred(points *ops.Expr) *ops.Expr {
	return ops.Sub(points, ops.Reshape(ops.Mean(points, -2), -1, 1, 3))
}

// misfit takes the shape and the sets. A far point counts by its distance and not its square, as in a robust fit.
func misfit(in []*ops.Expr) *ops.Expr {
	shape, points := centred(in[0]), centred(in[1])
	rotations := svd.NearestRotation(ops.MatMul(ops.MatrixTranspose(points), shape))
	squares := ops.Sum(ops.Abs2(ops.Sub(ops.MatMul(points, rotations), shape)), -1)
	return ops.Mean(ops.Sqrt(ops.Shift(squares, 0.1)))
}

func run(w io.Writer) error {
	g, coordinates := G.NewGraph(), box(1, func(p r3.Vec) r3.Vec { return p })
	shape := G.Must(bs.Input(g, "shape", coordinates, corners, 3)) // The node shares the slice.
	loss := G.Must(ops.Build("Misfit", misfit, shape, G.Must(bs.Input(g, "sets", scatteredBoxes(), sets, corners, 3))))
	params := G.Nodes{shape}
	grads, err := bs.Grad(loss, params...)
	if err = errors.Join(err, bs.BindGrads(params, grads)); err != nil {
		return err
	}
	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{loss}, Params: params})
	if err != nil {
		return err
	}
	solver := G.NewVanillaSolver(G.WithLearnRate(1))
	edge := func(corner int) float64 { return floats.Distance(coordinates[:3], coordinates[3*corner:][:3], 2) }
	for step := range steps + 1 {
		if err := vm.RunAll(); err != nil {
			return err
		}
		if step%steps == 0 {
			fmt.Fprintf(w, "step %3d: the shape is %.3f × %.3f × %.3f, and the misfit %.4f\n", step, edge(1), edge(2), edge(4), loss.Value().Data())
		}
		if err := solver.Step(G.NodesToValueGrads(params)); err != nil {
			return err
		}
	}
	return nil
}
