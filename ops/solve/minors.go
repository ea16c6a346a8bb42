package solve

import (
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// adjugateSlope returns J(E₁, …, Eₖ), the derivative of adj(A) along k directions, or nil if that is zero.
//
// The usual formula, by A⁻¹, cancels near a singular matrix and is NaN at one. This one divides by no pivot.
// For constants R and C of determinant 1, adj(A) = C·adj(R·A·C)·R, and they can make R·A·C diagonal.
// As tr(E₀·J) is a derivative of det A, it is symmetric in all the E, so dA = J(E₁, …, Eₖ, Gᴴ)ᴴ
// and dEᵢ is the adjoint of J with Gᴴ in place of Eᵢ.
func adjugateSlope(a *ops.Expr, directions ...*ops.Expr) *ops.Expr {
	batch, n := formula.Square(a)
	if len(directions) >= n { // The adjugate is a polynomial of degree n − 1.
		return nil
	}
	parts := formula.New(diagonalization{}, formula.Like(a, shape.Join(batch, 3, n, n)), a)
	r, c, d := ops.Index(parts, -3, 0), ops.MatrixTranspose(ops.Index(parts, -3, 1)), ops.Diagonal(ops.Index(parts, -3, 2))

	turned := make([]*ops.Expr, len(directions))
	for i, e := range directions {
		turned[i] = ops.MatMul(ops.MatMul(r, e), c)
	}
	slope := ops.MatMul(ops.MatMul(c, slopeAtDiagonal(d, turned)), r)
	return vjp.WithRule("AdjugateSlope", slope, func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
		cotangents := []*ops.Expr{adjugateCotangent(in[0], g, in[1:]...)}
		for i := range in[1:] {
			cotangents = append(cotangents, adjugateCotangent(in[0], g, slices.Delete(slices.Clone(in[1:]), i, i+1)...))
		}
		return cotangents
	}, append([]*ops.Expr{a}, directions...)...)
}

// adjugateCotangent returns J(E₁, …, Eₖ, Gᴴ)ᴴ, or nil for zero.
func adjugateCotangent(a, g *ops.Expr, directions ...*ops.Expr) *ops.Expr {
	if slope := adjugateSlope(a, append(slices.Clip(directions), ops.ConjTranspose(g))...); slope != nil {
		return ops.ConjTranspose(slope)
	}
	return nil
}

// slopeAtDiagonal is J at diag(d), by Leibniz's formula. Each direction, E₀ included, takes the place of
// a row, and the other rows can only give their diagonal elements. So, over distinct i₀, …, iₖ and permutations π,
//
//	tr(E₀·J) = Σ sign(π)·∏ₐ Eₐ[iₐ, i_π(a)]·∏ dⱼ,  for the j that are not among the i
func slopeAtDiagonal(d *ops.Expr, directions []*ops.Expr) (slope *ops.Expr) {
	count, n, batch := 1+len(directions), d.Dim(-1), d.Shape()[:d.Rank()-1]
	// along is the shape, with an axis for each i, of an array that varies with just the given ones.
	along := func(axes ...int) []int {
		s := slices.Repeat([]int{1}, count)
		for _, axis := range axes {
			s[axis] = n
		}
		return shape.Join(batch, s...)
	}
	others := formula.New(productsWithout{count}, formula.Like(d, shape.Join(batch, slices.Repeat([]int{n}, count)...)), d)

	for _, pi := range combin.Permutations(count, count) {
		term := ops.Scale(others, sign(pi))
		for a := 1; a < count; a++ {
			e := directions[a-1]
			if pi[a] == a {
				e = ops.Diagonal(e)
			} else if pi[a] < a {
				e = ops.MatrixTranspose(e)
			}
			term = ops.Mul(term, e.As(along(a, pi[a])...))
		}
		if term = ops.SumTo(term, along(0, pi[0])); pi[0] == 0 {
			term = ops.DiagEmbed(term.As(d.Shape()...))
		} else {
			term = ops.MatrixTranspose(term.As(shape.Join(batch, n, n)...))
		}
		slope = formula.Accumulate(ops.Add, slope, term)
	}
	return slope
}

func sign(permutation []int) float64 {
	s := 1.0
	for i, p := range permutation {
		for _, later := range permutation[i+1:] {
			if later < p {
				s = -s
			}
		}
	}
	return s
}

type diagonalization struct{}

func (diagonalization) Traits() formula.Traits {
	return formula.Traits{Name: "Diagonalize", NoGradient: true}
}

func (diagonalization) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Minors, in []backend.Array) (backend.Array, error) { return b.Diagonalize(in[0]) })
}

type productsWithout struct{ count int }

func (productsWithout) Traits() formula.Traits {
	return formula.Traits{Name: "ProductsWithout", NoGradient: true}
}

func (p productsWithout) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Minors, in []backend.Array) (backend.Array, error) {
		return b.ProductsWithout(in[0], p.count)
	})
}
