package ops

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// TakeAlong picks from each line of x along an axis the positions in the same line of the indices,
// as NumPy's take_along_axis does. The two have one rank, and their other axes broadcast.
func TakeAlong(x *Expr, axis int, indices *Expr) *Expr {
	defer formula.In("ops.TakeAlong")
	axis = formula.Axis(x, axis)
	checkIndices(indices, axis, x.Shape())
	over, ok := shape.Broadcast(shape.With(x.Shape(), axis, 1), indices.Shape())
	if !ok || indices.Rank() != x.Rank() {
		Failf("the indices must have the rank of the operand, and broadcast with it except along axis %d; got shapes %v and %v", axis, indices, x)
	}
	return Take(x.As(x.Size()), 0, formula.New(flattening{x.Shape(), axis}, formula.Spec{Type: backend.Int, Shape: over}, indices))
}

// A flattening turns positions along an axis of an array into row-major positions in the whole.
type flattening struct {
	whole []int
	axis  int
}

func (flattening) Traits() formula.Traits {
	return formula.Traits{Name: "TakeAlong", Roles: []formula.Role{formula.Indices}, NoGradient: true}
}

func (f flattening) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	over := out[0].Shape
	lines := shape.Strides(f.whole, over)
	step := lines[f.axis]
	lines[f.axis] = 0
	loop := shape.NewStridedLoop(over, lines, shape.Strides(in[0].Shape, over))
	last := len(loop.Dims) - 1
	run, lineStep, indexStep := loop.Dims[last], loop.Strides[0][last], loop.Strides[1][last]
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) {
		indices := backend.Slice[int](*in[0])
		if err := backend.CheckIndices(indices, f.axis, f.whole[f.axis]); err != nil {
			return backend.Array{}, fmt.Errorf("backsolve: TakeAlong: %w", err)
		}
		a, err := backend.Zeros(b, backend.Int, over)
		positions := backend.Slice[int](a)
		for start := 0; start < len(positions); start += run {
			line, from := loop.Offset(0, start), indices[loop.Offset(1, start):]
			for i := range run {
				positions[start+i] = line + i*lineStep + from[i*indexStep]*step
			}
		}
		return a, err
	})
}
