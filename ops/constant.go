package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Constant returns a scalar.
func Constant(t Type, value float64) *Expr {
	defer formula.In("ops.Constant")
	if t >= Int {
		Failf("need float32, float64, complex64 or complex128")
	}
	return mapping{Program: backend.Program{Type: backend.Type(t), Steps: []backend.Step{{Fn: backend.Const, Value: value}}}}.on()
}

// Identity returns the identity matrix of order n.
func Identity(t Type, n int) *Expr {
	defer formula.In("ops.Identity")
	return DiagEmbed(BroadcastTo(Constant(t, 1), n))
}

// Literal returns a constant with a copy of data, in row-major order. Without a shape it is a vector.
// Equal literals share their memory.
func Literal[T Number | int](data []T, shape ...int) *Expr {
	defer formula.In("ops.Literal")
	return formula.Literal[Expr](formula.ArrayFrom(data, shape))
}
