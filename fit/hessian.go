package fit

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// inverseRoot returns a W with Wᵀ·W = H⁻¹, where H is the Hessian of the loss.
func (r *Result) inverseRoot() *mat.Dense {
	n := len(r.at)
	d := r.derive(r.fitted, func(loss *ops.Expr, params []*ops.Expr) []*ops.Expr {
		grad := flatten(vjp.Grad(loss, params...))
		h := forRows(ops.Identity(ops.Float64, n), func(unit *ops.Expr) *ops.Expr { return flatten(vjp.Pullback(grad, unit, params...)) })
		return []*ops.Expr{grad, h}
	})
	defer d.close()
	at := func(x []float64) (grad *mat.VecDense, hessian *mat.Dense) {
		elements := formula.Must(d.run(context.Background(), x))
		return mat.NewVecDense(n, elements[:n]), mat.NewDense(n, n, elements[n:])
	}
	grad, h := at(r.at)
	w, shares := r.whiten(h)

	// If the loss is level along a curve, as when it reads only a·b, H is singular at the minimum itself.
	// At a distance from that, it has a curvature in proportion, which one Newton step takes away.
	var whitened, closer mat.VecDense
	whitened.MulVec(w, grad)
	doubtful := min(100*whitened.Norm(2), 0.03)
	if floats.Min(shares) >= doubtful {
		return w
	}
	closer.MulVec(w.T(), &whitened)
	closer.SubVec(mat.NewVecDense(n, r.at), &closer)
	_, h = at(closer.RawVector().Data)
	for i, share := range shares {
		if share < doubtful && !(math.Abs(mat.Inner(w.RowView(i), h, w.RowView(i))-1) < 0.5) {
			r.refuse(i, true)
		}
	}
	return w
}

// whiten returns the inverse of h's Cholesky factor. For each row it also returns the share of the curvature
// along that row which does not cancel. That does not depend on the parameters' units.
func (r *Result) whiten(h *mat.Dense) (w *mat.Dense, shares []float64) {
	n, eps := len(r.at), r.params.epsilon(r.loss)
	w, shares = mat.NewDense(n, n, nil), make([]float64, n)
	for i := range n {
		// Row i is the unit vector less its projection, in h's inner product, on the rows before it.
		row, pivot := w.RawRowView(i)[:i+1], h.At(i, i)
		row[i] = 1
		for k := range i {
			earlier := w.RawRowView(k)[:k+1]
			part := floats.Dot(earlier, h.RawRowView(i)[:k+1])
			floats.AddScaled(row[:k+1], -part, earlier)
			pivot -= part * part
		}
		whole := 0.0
		for k, v := range row {
			whole += v * math.Abs(h.At(k, k)) * v
		}
		if shares[i] = pivot / whole; !(shares[i] > math.Pow(eps, 0.75)) {
			r.refuse(i, whole == 0 || shares[i] > -math.Pow(eps, 0.25))
		}
		floats.Scale(1/math.Sqrt(pivot), row)
	}
	return w, shares
}

// refuse fails with the HessianError for element i.
func (r *Result) refuse(i int, singular bool) {
	e := &HessianError{Singular: singular}
	e.Param, e.Index = r.params.locate(i)
	formula.Check(e)
}
