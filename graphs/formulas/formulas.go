// Package formulas has the statistical models of package graphs as formulas, under the same names, so that
// they go into [ops.Compile], [ops.Build] and the body of a loop. Each takes and returns *[ops.Expr] where its
// twin has a node. Like any formula it returns no error: a mistake in it is the error of its build.
//
// Each is differentiable in every input, to any order, and is made of backsolve's ops
// alone, so on a GPU its values stay on the device, but for sparse factorizations.
// Inputs are all float32 or all float64.
//
// In the shapes given here, "..." stands for batch axes, which broadcast as in NumPy.
// Points are the rows of a matrix, (..., n, d), and their targets are (..., n).
// A parameter has shape (...), so a scalar serves the whole batch. A parameter that
// is per feature has shape (..., d), or is (..., 1) or a scalar to serve all features.
//
// A parameter out of its range, such as a negative length, fails the run with an error that names it and
// wraps a *backsolve.NotPositiveDefiniteError. So train the logarithms of lengths, variances and the like.
package formulas
