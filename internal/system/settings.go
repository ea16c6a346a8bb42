// Package system holds what the solvers share: their options, the readings of a right-hand
// side, and the public form of their failures.
package system

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/ops"
)

// Settings is what a list of options comes to.
type Settings struct {
	Triangle              backend.Triangle
	Op                    backend.Op
	Right, Vector, Matrix bool
	Check                 Check
}

// Parse reads the options of a call. It refuses those that are not allowed or that contradict each other.
func Parse(call string, given []ops.Option, allowed ...ops.Option) Settings {
	has := func(o ops.Option) bool { return slices.Contains(given, o) }
	for _, o := range given {
		if !slices.Contains(allowed, o) {
			ops.Failf("option %v does not apply; the options are %v", o, allowed)
		}
	}
	for _, pair := range [][2]ops.Option{{ops.Transpose, ops.Adjoint}, {ops.Vector, ops.Matrix}} {
		if has(pair[0]) && has(pair[1]) {
			ops.Failf("options %v and %v exclude each other", pair[0], pair[1])
		}
	}
	s := Settings{Triangle: backend.Lower, Right: has(ops.Right), Vector: has(ops.Vector), Matrix: has(ops.Matrix)}
	if !has(ops.NoCheck) {
		s.Check = Check{On: true, Call: call}
	}
	if has(ops.Upper) {
		s.Triangle = backend.Upper
	}
	if has(ops.UnitDiagonal) {
		s.Triangle |= backend.Strict
	}
	if has(ops.Transpose) {
		s.Op = backend.Transpose
	}
	if has(ops.Adjoint) {
		s.Op = backend.Adjoint
	}
	return s
}
