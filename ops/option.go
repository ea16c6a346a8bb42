// Package ops holds the options and the element-wise and structural ops.
//
// It and the packages below it work on formulas of an internal type. Programs use
// them through the root package, backsolve, which says what each op computes.
package ops

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
)

// Option changes what a solver computes.
type Option uint8

// The options. The root package describes them.
const (
	Upper Option = iota + 1
	UnitDiagonal
	Transpose
	Adjoint
	Right
	Vector
	Matrix
	NoCheck
)

func (o Option) String() string {
	if o < Upper || o > NoCheck {
		return fmt.Sprintf("Option(%d)", uint8(o))
	}
	return [...]string{"Upper", "UnitDiagonal", "Transpose", "Adjoint", "Right", "Vector", "Matrix", "NoCheck"}[o-Upper]
}

// Settings is what a list of options comes to.
type Settings struct {
	Triangle                     backend.Triangle
	Op                           backend.Op
	Right, Vector, Matrix, Check bool
}

// Parse refuses options that are not allowed or that contradict each other.
func Parse(given []Option, allowed ...Option) Settings {
	has := func(o Option) bool { return slices.Contains(given, o) }
	for _, o := range given {
		if !slices.Contains(allowed, o) {
			node.Failf("option %v does not apply; the options are %v", o, allowed)
		}
	}
	for _, pair := range [][2]Option{{Transpose, Adjoint}, {Vector, Matrix}} {
		if has(pair[0]) && has(pair[1]) {
			node.Failf("options %v and %v exclude each other", pair[0], pair[1])
		}
	}
	o := Settings{Triangle: backend.Lower, Right: has(Right), Vector: has(Vector), Matrix: has(Matrix), Check: !has(NoCheck)}
	if has(Upper) {
		o.Triangle = backend.Upper
	}
	if has(UnitDiagonal) {
		o.Triangle |= backend.Strict
	}
	if has(Transpose) {
		o.Op = backend.Transpose
	}
	if has(Adjoint) {
		o.Op = backend.Adjoint
	}
	return o
}

// Blame returns the name under which a bad pivot is reported, which is empty under NoCheck.
func (s Settings) Blame(call string) string {
	if !s.Check {
		return ""
	}
	return call
}
