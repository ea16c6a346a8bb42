package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
)

// MatMul returns A·B as NumPy's matmul does. It reads a transposed operand in place.
func MatMul(a, b *Expr) *Expr { return prim.MatMul(a, b) }

// MatrixTranspose swaps the last two axes of x.
func MatrixTranspose(x *Expr) *Expr { return prim.MatrixTranspose(x) }

// ConjTranspose returns the adjoint of each matrix in x.
func ConjTranspose(x *Expr) *Expr { return prim.ConjTranspose(x) }

// Tril returns x with zeros above the k-th diagonal.
func Tril(x *Expr, k int) *Expr { return prim.Tril(x, k) }

// Triu returns x with zeros below the k-th diagonal.
func Triu(x *Expr, k int) *Expr { return prim.Triu(x, k) }

// Diagonal returns the main diagonal of each matrix.
func Diagonal(x *Expr) *Expr { return prim.Diagonal(x) }

// DiagEmbed returns the diagonal matrix of each vector.
func DiagEmbed(v *Expr) *Expr { return prim.DiagEmbed(v) }

// AddDiagonal returns A + diag(d), where d broadcasts with A's diagonal.
func AddDiagonal(a, d *Expr) *Expr { return prim.AddDiagonal(a, d) }

// Trace returns the sum of each main diagonal.
func Trace(x *Expr) *Expr { return prim.Trace(x) }

// Sum adds x up along the given axes, or along all, and drops them.
func Sum(x *Expr, axes ...int) *Expr { return prim.Sum(x, axes...) }

// Reshape reads x in another shape, in which one length may be −1.
func Reshape(x *Expr, shape ...int) *Expr { return prim.Reshape(x, shape...) }

// BroadcastTo repeats x up to the given shape.
func BroadcastTo(x *Expr, shape ...int) *Expr { return prim.BroadcastTo(x, shape...) }

// SumTo sums x down to a shape that broadcasts to its own. It is the adjoint of [BroadcastTo],
// which a derivative rule needs for an operand that was broadcast.
func SumTo(x *Expr, to []int) *Expr {
	formula.CheckShape(to)
	if common, ok := shape.Broadcast(x.Shape(), to); !ok || !slices.Equal(common, x.Shape()) {
		Failf("cannot sum shape %v down to %s", x, shape.String(to))
	}
	return prim.SumTo(x, to)
}

// SquaredDistances returns ‖xᵢ − yⱼ‖² for each row of x and each of y.
func SquaredDistances(x, y *Expr) *Expr { return prim.SquaredDistances(x, y) }
