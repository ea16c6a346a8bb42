package backend

// A Binder prepares kernels for small host arrays that stay where they are. Each method is
// the Backend's of the same name, but returns a function that computes into out whenever it
// is called, or nil if the Backend's method would be as fast.
type Binder interface {
	BindMap(out Array, p *Program, operands ...Array) func() error
	BindProduct(out Array, p Product, factors ...Array) func() error
	BindGather(out, x Array, v View) func() error
	BindScatter(out, base, x Array, v View) func() error
	BindBand(out, x Array, lo, hi int) func() error
	// BindLU sets out's Handle.
	BindLU(out *Array, a Array) func() error
	BindSolve(out, lu, b Array, op Op, check bool) func() error
	BindTriangularSolve(out, a, b Array, t Triangle, op Op, check bool) func() error
	BindCholesky(out, a Array, upper, check bool) func() error
	BindCholeskyGrad(out, factor, cotangent Array, upper bool) func() error
}
