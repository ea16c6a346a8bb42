// Package ops writes models as formulas.
//
// A formula is made by calling the functions of this package, and of those below it, on values
// of type *[Expr]. They return no errors and compute nothing. [Build] adds a formula to a Gorgonia
// graph, with its element-wise steps fused, and reports any mistake in it:
//
//	x, err := ops.Build("Whiten", func(in []*ops.Expr) *ops.Expr {
//		return trsm.Solve(cholesky.Factor(in[0]), in[1])
//	}, cov, y)
//
// Every op of package backsolve is defined here or in a package below, with its kernel and its derivative.
//
// A mistake, such as shapes that do not fit, panics, and Build turns the panic into its error.
// So, as with gonum's mat, a formula that is misused outside a build ends the program.
package ops

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
)

// Build adds f(operands) to the operands' graph. It calls f once. An error begins with name,
// and leaves the graph as it was.
func Build(name string, f func(in []*Expr) *Expr, operands ...*G.Node) (*G.Node, error) {
	return build.First(BuildAll(name, func(in []*Expr) []*Expr { return list(f(in)) }, operands...))
}

// BuildAll is [Build] for any number of results, of which the caller may ignore some.
func BuildAll(name string, f func(in []*Expr) []*Expr, operands ...*G.Node) (G.Nodes, error) {
	return build.Nodes(name, nil, func(s *build.Scope, in []*Expr) []*Expr {
		s.Optional = true
		return formula.TraceOn(formula.Aliases(in), f)
	}, operands...)
}

// Failf refuses the formula being written, whose build returns the message as its error.
func Failf(format string, args ...any) { formula.Failf(format, args...) }
