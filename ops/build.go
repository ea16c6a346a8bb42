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
// Every op of package backsolve has a twin here, which means the same and is documented there.
//
// A mistake, such as shapes that do not fit, panics, and Build turns the panic into its error.
// So, as with gonum's mat, a formula that is misused outside a build ends the program.
package ops

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
)

// An Expr is an array-valued formula. It never changes. Its methods are
//
//	Type() Type            // of the elements
//	Shape() []int          // a copy
//	Rank() int             // the number of axes
//	Dim(axis int) int      // the length of one; a negative axis counts from the end
//	Size() int             // the number of elements
//	As(shape ...int) *Expr // the same value in another shape, at no cost
//	String() string        // the shape, for messages
type Expr = formula.Expr

// A Type is a type of element. Its methods are
//
//	IsComplex() bool
//	Real() Type       // the real type of the same precision
//	Epsilon() float64 // the distance from 1 to the next larger number
//	Size() int        // in bytes
//	String() string
type Type = backend.Type

// The types of element. Int serves only for indices.
const (
	Float32    Type = backend.Float32
	Float64    Type = backend.Float64
	Complex64  Type = backend.Complex64
	Complex128 Type = backend.Complex128
	Int        Type = backend.Int
)

// Number is the set of Go types that formulas compute in.
type Number = backend.Number

// Build adds f(operands) to the operands' graph. It calls f once. An error begins with name,
// and leaves the graph as it was.
func Build(name string, f func(in []*Expr) *Expr, operands ...*G.Node) (*G.Node, error) {
	results, err := BuildAll(name, func(in []*Expr) []*Expr { return []*Expr{f(in)} }, operands...)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// BuildAll is [Build] for any number of results, of which the caller may ignore some.
func BuildAll(name string, f func(in []*Expr) []*Expr, operands ...*G.Node) (G.Nodes, error) {
	return node.BuildAll(name, nil, func(s *node.Scope, in []*Expr) (results []*Expr) {
		formula.Trace(func() { results = f(formula.Aliases(in)) })
		s.Pin(results)
		return results
	}, operands...)
}

// Failf refuses the formula being written, whose build returns the message as its error.
func Failf(format string, args ...any) { formula.Failf(format, args...) }
