// Package backsolve adds differentiable, batched linear algebra to Gorgonia.
//
// Each function takes nodes of one graph and returns a new node, which runs under
// [NewMachine] or Gorgonia's own VMs, on the CPU or, through package cuda, on a GPU.
// Package ops has the same functions on formulas, which need no error checks.
//
// # Conventions
//
// Operands are float32, float64, complex64 or complex128, all of one type. Gorgonia has no
// complex scalars, so a complex result that would be one has shape (1).
//
// The last two axes are the matrix. Leading axes are a batch, and broadcast as in NumPy
// without being expanded in memory.
//
// A right-hand side B is a stack of vectors if it has rank 1 or A's shape without the last
// axis, and otherwise a stack of matrices. [Vector] and [Matrix] fix the reading.
//
// Wrong shapes, types and options are errors when the node is built. A matrix that is
// singular or not positive definite fails the run; see [Cause] and [NoCheck].
// Inputs are never modified.
//
// # Gradients
//
// First derivatives work under gorgonia.Grad. [Grad], [VJP] and [JVP] give any order,
// and are right through the built-in ops for which Gorgonia's own rules are not.
// Complex gradients follow PyTorch: for a real cost f of z = x + iy, ∂f/∂x + i·∂f/∂y.
package backsolve
