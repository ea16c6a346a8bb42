package builtin

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

func flat(x expr) expr { return x.As(x.Size()) }

func byIndicesRule(b builtin) Step {
	x, axis := b.in[0], b.int("axis")
	if axis < x.Rank()-1 && shape.Size(x.Shape()[:axis]) > 1 {
		return b.refuse("Gorgonia's values of it are wrong along a middle axis; use backsolve.Take")
	}
	return equals(ops.Take(x, axis, flat(b.scope.Operand(formula.TermOf(b.out), 1))))
}

func repeatRule(b builtin) Step {
	x, inner := b.in[0], shape.Size(b.out.Shape()[b.int("along")+1:])
	if x.Size() == 0 {
		return Step{}
	}
	return equals(ops.BroadcastTo(x.As(x.Size()/inner, 1, inner), x.Size()/inner, b.out.Size()/x.Size(), inner))
}

// along picks count indices of an axis, every step-th from start on.
func along(whole []int, axis, start, step, count int) backend.View {
	inner := shape.Size(whole[axis+1:])
	return backend.View{
		Offset:  start * inner,
		Shape:   []int{shape.Size(whole[:axis]), count, inner},
		Strides: []int{whole[axis] * inner, step * inner, 1},
	}
}

// slice returns the selection that takes part from the first operand. It reads the
// op's slice at each run, because G.UnsafeLet can move it.
func (b builtin) slice(part expr) prim.Selection {
	whole, axis, op := b.in[0].Shape(), b.int("along"), b.op
	count := part.Size() / max(1, shape.Size(whole[:axis])*shape.Size(whole[axis+1:]))
	field := b.fields.FieldByName("Slice") // nil for the whole axis
	s := prim.Select(whole, along(whole, axis, 0, 1, count))
	s.Key = fmt.Sprint("slice ", field.UnsafeAddr())
	s.Moves = true
	s.View = func() backend.View {
		start, stride := 0, 1
		if !field.IsNil() {
			start, stride = op.(tensor.Slice).Start(), max(1, op.(tensor.Slice).Step())
		}
		if start < 0 || start+(count-1)*stride >= whole[axis] {
			formula.Failf("%v no longer picks %d of %d indices", op, count, whole[axis])
		}
		return along(whole, axis, start, stride, count)
	}
	return s
}
