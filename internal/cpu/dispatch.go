package cpu

import "github.com/backsolve/backsolve/internal/backend"

// LU implements backend.Solvers.
func (c *Backend) LU(a backend.Array) (backend.Array, error) {
	return c.byType[a.Type].LU(a)
}

// Solve implements backend.Solvers.
func (c *Backend) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return solveReviewed(c.byType[lu.Type].Solve, lu, b, op, check)
}

// Det implements backend.Solvers.
func (c *Backend) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	out, err := c.byType[lu.Type].Det(lu, part)
	if err == nil {
		lu.Handle.(reviewed).amendDet(out, part)
	}
	return out, err
}

// Adjugate implements backend.Solvers.
func (c *Backend) Adjugate(lu backend.Array) (backend.Array, error) {
	out, err := c.byType[lu.Type].Adjugate(lu)
	if err == nil {
		lu.Handle.(reviewed).amendAdjugate(out)
	}
	return out, err
}

// TriangularSolve implements backend.Solvers.
func (c *Backend) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	return c.byType[a.Type].TriangularSolve(a, b, t, op, check)
}

// Cholesky implements backend.Solvers.
func (c *Backend) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	return c.byType[a.Type].Cholesky(a, upper, check)
}

// CholeskyGrad implements backend.Solvers.
func (c *Backend) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	return c.byType[factor.Type].CholeskyGrad(factor, cotangent, upper)
}

// QR implements backend.Solvers.
func (c *Backend) QR(a backend.Array) (backend.Array, error) {
	return c.byType[a.Type].QR(a)
}

// R implements backend.Solvers.
func (c *Backend) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	return c.byType[qr.Type].R(qr, revealRank)
}

// ApplyQ implements backend.Solvers.
func (c *Backend) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	return c.byType[qr.Type].ApplyQ(qr, b, adjoint)
}

// Product implements backend.Structure.
func (c *Backend) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	return c.byType[factors[0].Type].Product(p, factors...)
}
