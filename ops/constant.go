package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Constant returns a scalar.
func Constant(t Type, value float64) *Expr {
	defer formula.In("ops.Constant")
	if t >= Int {
		Failf("need float32, float64, complex64 or complex128; got int")
	}
	return mapping{Program: backend.Program{Type: backend.Type(t), Steps: []backend.Step{{Fn: backend.Const, Value: value}}}}.on()
}

// Identity returns the identity matrix of order n.
func Identity(t Type, n int) *Expr {
	defer formula.In("ops.Identity")
	return DiagEmbed(BroadcastTo(Constant(t, 1), n))
}

// Literal returns a constant with a copy of data, in row-major order. Without a shape it is a vector.
// Equal literals share their memory. Integers of any width give the type [Int].
func Literal[T Number | int | int32 | int64](data []T, shape ...int) *Expr {
	defer formula.In("ops.Literal")
	v := value.Holding(data, formula.ShapeFor(len(data), shape))
	t, _ := value.TypeOf(v.Dtype())
	return formula.Literal[Expr](formula.Must(value.HostArray(v, t, v.Shape())))
}
