package backsolve_test

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// apidiff does not look behind an alias of an internal type, so these have to compile.
var (
	_ ops.Option = backsolve.Option(0)

	_ vjp.Checker = backsolve.GradChecker{Symmetric: G.Nodes{}, Grads: G.Nodes{}, Tolerance: float64(0), Options: []G.VMOpt{}}
	_ interface {
		Check(*G.Node, ...*G.Node) error
	} = vjp.Checker{}

	_ vjp.GradError = backsolve.GradError{Input: string(""), Index: []int{}, Imaginary: true, Analytic: float64(0), Numeric: float64(0)}
	_ error         = &vjp.GradError{}

	_ error = &backsolve.SingularError{Op: string(""), Batch: []int{}, Pivot: int(0)}
	_ error = &backsolve.NotPositiveDefiniteError{Op: string(""), Batch: []int{}, Pivot: int(0)}
)
