package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Expm returns exp(A). With L(A, E) for the Fréchet derivative, its rule is dA = L(Aᴴ, G)
// (Higham, Functions of Matrices, 2008, §10.6).
func Expm(a *ops.Expr, check system.Check) *ops.Expr {
	prim.Square(a)
	aShape := a.Shape()
	return formula.New(&formula.Primitive{
		Name: "Expm", Params: check,
		Run: formula.On(func(b backend.Exponentials, in []backend.Array) (backend.Array, error) {
			x, err := b.Expm(in, check.On)
			return x, public(err, check.Call, aShape)
		}),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			return []*ops.Expr{frechet(ops.ConjTranspose(in[0]), g)}
		},
	}, a.Type(), aShape, a)
}

// frechet returns L(A, E). Its rule is dE = L(Aᴴ, G), and for dA the second derivative at Aᴴ along Eᴴ
// and G. That is the upper right block of L([Aᴴ, Eᴴ; 0, Aᴴ], [G, 0; 0, G]) (Higham and
// Relton, "Higher order Fréchet derivatives of matrix functions", 2014).
func frechet(a, e *ops.Expr) *ops.Expr {
	return formula.New(&formula.Primitive{
		Name: "ExpmChange",
		Run: formula.On(func(b backend.Exponentials, in []backend.Array) (backend.Array, error) {
			return b.Expm(in, false)
		}),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			a, e, zero := ops.ConjTranspose(in[0]), ops.ConjTranspose(in[1]), formula.Zeros(g)
			// A large E would cost squarings, and with them accuracy.
			size := prim.MaxTo(ops.Abs(ops.StopGradient(e)), shape.Join(e.Shape()[:e.Rank()-2], 1, 1))
			size = prim.Convert(ops.Maximum(size, Number(size, 1)), e.Type())
			n, change := a.Dim(-1), frechet(blocks(a, ops.Div(e, size), zero, a), blocks(g, zero, zero, g))
			return []*ops.Expr{ops.Mul(ops.Slice(ops.Slice(change, -2, 0, n), -1, n, 2*n), size), frechet(a, g)}
		},
	}, a.Type(), a.Shape(), a, e)
}

func blocks(a, b, c, d *ops.Expr) *ops.Expr {
	return ops.Concat(-2, ops.Concat(-1, a, b), ops.Concat(-1, c, d))
}
