// Bundle recovers a lattice of points, the poses of six cameras and their focal length, from where the points fall in the pictures.
//
// The adjustment is the method of Levenberg and Marquardt in a loop, and conjugate gradients find its steps, so no Jacobian is
// formed. The optimum is then differentiated in the pixels, which tells how much an error in those would move the focal length.
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// unpack reads the unknowns as the logarithm of the focal length, a turn and a shift for each camera, and the points.
func unpack(x *ops.Expr) (focal, poses, places *ops.Expr) {
	const end = 1 + 6*cameras
	return ops.Exp(ops.Index(x, 0, 0)), ops.Slice(x, 0, 1, end).As(cameras, 2, 3), ops.Slice(x, 0, end, x.Size()).As(points, 3)
}

// rotate turns each p about q, by the angle 2·atan ‖q‖.
func rotate(q, p *ops.Expr) *ops.Expr {
	across := ops.Cross(q, p)
	half := ops.Div(ops.Add(across, ops.Cross(q, across)), ops.Shift(ops.Einsum("ni,ni->n", q, q), 1).As(q.Dim(0), 1))
	return ops.Add(p, ops.Scale(half, 2))
}

// residuals returns the misses in the pictures, and those of three surveyed points, which fix the scene's place and size.
func (s scene) residuals(x, pixels *ops.Expr) *ops.Expr {
	focal, poses, places := unpack(x)
	pose := ops.Take(poses, 0, ops.Literal(s.camera))
	seen := ops.Add(rotate(ops.Index(pose, 1, 0), ops.Take(places, 0, ops.Literal(s.point))), ops.Index(pose, 1, 1))
	misses := ops.Sub(ops.Mul(focal, ops.Div(ops.Slice(seen, 1, 0, 2), ops.Slice(seen, 1, 2, 3))), pixels)
	survey := ops.Sub(ops.Take(places, 0, ops.Literal(surveyed)), ops.Literal(s.survey, len(surveyed), 3))
	return ops.Concat(0, ops.Reshape(misses, -1), ops.Reshape(ops.Scale(survey, 100), -1))
}

// adjust minimizes ‖r(x)‖. The carries are x, the damping, and the length of the last step tried.
func adjust(r func(*ops.Expr) *ops.Expr, start *ops.Expr) *ops.Expr {
	one := ops.Constant(ops.Float64, 1)
	moving := func(c []*ops.Expr) *ops.Expr { return ops.Less(ops.Scale(one, 1e-10), c[2]) }
	return loop.While(moving, func(c []*ops.Expr) []*ops.Expr {
		x, damping, misses := c[0], c[1], r(c[0])
		step := iterative.ConjugateGradients(func(v *ops.Expr) *ops.Expr { // (JᵀJ + λI)·v
			return ops.Add(vjp.Pullback(misses, vjp.JVP(misses, x, v), x)[0], ops.Mul(damping, v))
		}, vjp.Pullback(misses, misses, x)[0], iterative.Config{Tolerance: 1e-3})
		trial := ops.Sub(x, step)
		better := ops.Less(ops.Norm(r(trial)), ops.Norm(misses))
		return []*ops.Expr{ops.Where(better, trial, x), ops.Where(better, ops.Scale(damping, 0.2), ops.Scale(damping, 4)), ops.Norm(step)}
	}, []*ops.Expr{start, ops.Scale(one, 1000), one}, 200)[0]
}

func run(w io.Writer) error {
	s := newScene()
	out, err := ops.Compile("Bundle", func(in []*ops.Expr) []*ops.Expr {
		start, pixels := in[0], in[1]
		r := func(x *ops.Expr) *ops.Expr { return s.residuals(x, pixels) }
		slope := func(x *ops.Expr) *ops.Expr { return vjp.Grad(ops.Sum(ops.Abs2(r(x))), x)[0] }
		best := iterative.Implicit(slope, adjust(r, start), func(hessian iterative.Jacobian, b *ops.Expr) *ops.Expr {
			return iterative.ConjugateGradients(hessian.Times, b, iterative.Config{})
		})
		focal, _, places := unpack(best)
		diagonal := ops.Norm(ops.Sub(ops.Index(places, 0, 0), ops.Index(places, 0, points-1)))
		sensitivity := vjp.Grad(focal, pixels)[0]
		return []*ops.Expr{ops.Norm(r(start)), ops.Norm(r(best)), diagonal, focal, ops.Einsum("ni,ni", sensitivity, pixels)}
	}).Call(tensor.New(tensor.WithBacking(s.start)), tensor.New(tensor.WithShape(len(s.camera), 2), tensor.WithBacking(s.pixels)))
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "the misses fall from %.0f to %.6f pixels\n", out[0].Data(), out[1].Data())
	fmt.Fprintf(w, "the lattice's diagonal is %.6f, and the focal length %.4f\n", out[2].Data(), out[3].Data())
	fmt.Fprintf(w, "its slope as the pictures are enlarged is %.4f\n", out[4].Data())
	return nil
}
