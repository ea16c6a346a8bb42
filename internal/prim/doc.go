// Package prim holds the element-wise and structural primitives, and the helpers that other
// ops and their rules are written with. Package ops offers users the part that we promise.
package prim

import "github.com/backsolve/backsolve/internal/formula"

// Expr is a formula.
type Expr = formula.Expr
