package backend

// Binding is the capability of preparing kernels for small host arrays that stay where they are.
type Binding interface {
	// NewBinder returns a Binder whose functions may share scratch memory, and so must run one at a time.
	NewBinder() Binder
}

// A Binder has methods like the Backend's of the same names, but each returns a function that computes
// into out whenever it is called, or nil if the Backend's method would be as fast.
type Binder interface {
	Map(out Array, p *Program, operands ...Array) func() error
	Product(out Array, p Product, factors ...Array) func() error
	Gather(out, x Array, v View) func() error
	Scatter(out, base, x Array, v View) func() error
	Band(out, x Array, lo, hi int) func() error
	// LU sets out's Handle.
	LU(out *Array, a Array) func() error
	Solve(out, lu, b Array, op Op, check bool) func() error
	TriangularSolve(out, a, b Array, t Triangle, op Op, check bool) func() error
	Cholesky(out, a Array, upper, check bool) func() error
	CholeskyGrad(out, factor, cotangent Array, upper bool) func() error
}
