// Package builtin knows Gorgonia's own ops: which of our formulas each equals, and where its values are wrong.
// Derivatives pass through them by those formulas, and through the ops of other libraries by their own rules.
package builtin

import (
	"reflect"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/ops"
)

type expr = *ops.Expr

// A builtin is a use of one of Gorgonia's ops. Their types are private, so they
// are known by name and read by reflection.
type builtin struct {
	node   *G.Node
	op     G.Op
	name   string
	fields reflect.Value
	in     []expr // holds nil for an operand of a type that formulas lack
	out    expr
}

func newBuiltin(n *G.Node) builtin {
	return builtin{node: n, op: n.Op(), name: node.BuiltinName(n.Op()), fields: reflect.Indirect(reflect.ValueOf(n.Op()))}
}

func (b builtin) bool(field string) bool { return b.fields.FieldByName(field).Bool() }

func (b builtin) float(field string) float64 { return b.fields.FieldByName(field).Float() }

func (b builtin) int(field string) int { return int(b.fields.FieldByName(field).Int()) }

func (b builtin) ints(field string) []int {
	list := b.fields.FieldByName(field)
	values := make([]int, list.Len())
	for i := range values {
		values[i] = int(list.Index(i).Int())
	}
	return values
}
