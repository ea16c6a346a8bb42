package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/prim"
)

// Constant returns a scalar.
func Constant(t Type, value float64) *Expr {
	if t >= Int {
		Failf("need float32, float64, complex64 or complex128")
	}
	return prim.Constant(t, value)
}

// Identity returns the identity matrix of order n.
func Identity(t Type, n int) *Expr { return DiagEmbed(BroadcastTo(Constant(t, 1), n)) }

// Literal returns a constant with a copy of data, in row-major order. Without a shape it is a vector.
func Literal[T Number | int](data []T, shape ...int) *Expr {
	return formula.Literal(node.ArrayFrom(data, slices.Clone(shape)))
}
