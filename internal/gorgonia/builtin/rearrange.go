package builtin

import (
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

func flat(x expr) expr { return x.As(x.Size()) }

func repeatFormula(b builtin) expr {
	x, inner := b.in[0], shape.Size(b.out.Shape()[b.int("along")+1:])
	if x.Size() == 0 {
		return nil
	}
	return ops.BroadcastTo(x.As(x.Size()/inner, 1, inner), x.Size()/inner, b.out.Size()/x.Size(), inner)
}

func sliceFormula(b builtin) expr { return ops.Take(b.in[0], b.int("along"), b.sliced(b.out.Size())) }

// sliceIncrFormula serves the op that gorgonia.Grad builds for a slice, which puts its second operand among zeros.
func sliceIncrFormula(b builtin) expr {
	return b.pulling(1, func(g expr) expr { return ops.Take(g, b.int("along"), b.sliced(b.in[1].Size())) })
}

// sliced returns the indices that pick so many elements from the first operand.
// It reads the op's slice at each run, because G.UnsafeLet can move it.
func (b builtin) sliced(elements int) expr {
	whole, axis, op := b.in[0].Shape(), b.int("along"), b.op
	count := elements / max(1, shape.Size(shape.With(whole, axis, 1)))
	field := b.fields.FieldByName("Slice") // is nil for the whole axis
	read := func() backend.Array {
		start, stride, indices := 0, 1, make([]int, count)
		if !field.IsNil() {
			start, stride = op.(tensor.Slice).Start(), max(1, op.(tensor.Slice).Step())
		}
		if start < 0 || start+(count-1)*stride >= whole[axis] {
			ops.Failf("%v no longer picks %d of %d indices", op, count, whole[axis])
		}
		for i := range indices {
			indices[i] = start + i*stride
		}
		return backend.FromSlice(indices, []int{count})
	}
	return formula.New[ops.Expr](state{"SliceIndices", field.UnsafeAddr(), read}, formula.Spec{Type: backend.Int, Shape: []int{count}})
}
