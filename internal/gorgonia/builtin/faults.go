package builtin

import (
	"fmt"
	"slices"
	"strings"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Mend returns the formula that a machine computes in place of n's op, or nil if Gorgonia's Do is right.
// It refuses an op whose values are wrong and that has no formula. Operand gives the values of n's children.
func Mend(n *G.Node, operand func(*G.Node) *formula.Expr) *formula.Expr {
	b := newBuiltin(n)
	fault := b.fault()
	switch {
	case b.name == "softmaxOp": // Gorgonia's gives NaN when rows differ much in level.
	case b.name == "sumOp" && b.first().Shape().TotalSize() == 1 && holdsNumbers(n): // Gorgonia's fails on a slice of one element.
	case fault == "":
		return nil
	case b.name != "sumOp" && b.name != "maxOp" && b.name != "byIndicesOp" || !holdsNumbers(n):
		ops.Failf("cannot run %v: %s", b.op, fault)
	}
	for _, child := range node.Children(n) {
		b.in = append(b.in, formula.Wrap[ops.Expr](operand(child)))
	}
	return formula.Unwrap(formulas[b.name](b).As(n.Shape()...))
}

// holdsNumbers reports whether n has one of the four types in which formulas compute.
func holdsNumbers(n *G.Node) bool {
	_, known := value.TypeOf(n.Dtype())
	return known && !value.IsInteger(n.Dtype())
}

func (b builtin) first() *G.Node { return node.Children(b.node)[0] }

// largestGroup is the most elements of which Gorgonia's GroupNorm finds the variance correctly.
const largestGroup = 263

// fault says why the op's values are wrong and what to use instead, or is empty if they are not known to be.
func (b builtin) fault() string {
	if b.name == "" || len(node.Children(b.node)) == 0 {
		return ""
	}
	x := b.first().Shape()
	switch b.name {
	case "sumOp", "maxOp": // Gorgonia reduces one axis at a time, and wrongly unless that is the first, second or last.
		for done, axis := range slices.Sorted(slices.Values(b.ints("along"))) {
			if name := map[string]string{"sumOp": "Sum", "maxOp": "Max"}[b.name]; axis-done >= 2 && axis != len(x)-1 {
				return "Gorgonia's " + name + " gives wrong values along this axis; use backsolve." + name
			}
		}
	case "byIndicesOp":
		if axis := b.int("axis"); axis < len(x)-1 && shape.Size(x[:axis]) > 1 {
			return "Gorgonia's values of it are wrong along a middle axis; use backsolve.Take"
		}
	case "sparsemaxOp":
		if axis := b.int("axis"); axis != -1 && axis != len(x)-1 {
			return "Gorgonia's values of it are wrong along this axis; use backsolve.Permute to make that the last"
		}
	case "GroupNormOp":
		if groups := b.int("numGroups"); x[1]%groups != 0 || shape.Size(x[1:]) > groups*largestGroup {
			return fmt.Sprint("Gorgonia's values of it are wrong unless the groups are equal and have at most ",
				largestGroup, " elements; use backsolve.Reshape and backsolve.Mean")
		}
	case "avgPoolOp":
		return "Gorgonia's values and gradient of it are wrong; use backsolve.Reshape and backsolve.Mean"
	case "concatOp":
		if b.int("axis") < 0 {
			return "Gorgonia gives it the wrong shape for a negative axis; use backsolve.Concat"
		}
	case "sliceOp":
		if b.dropsRow(x) {
			return "with this step Gorgonia drops the last index; use backsolve.Take"
		}
	case "dtConvOp":
		if isFloat(b.node.Dtype()) && isFloat(b.first().Dtype()) && b.node.Dtype() != b.first().Dtype() {
			return "Gorgonia cannot convert between floating-point types; use ops.Cast"
		}
	case "elemUnaryOp":
		if isLogSumExp(b.node) {
			return "gorgonia.LogSumExp adds the maximum inside the logarithm, which is wrong; use backsolve.LogSumExp"
		}
	}
	return ""
}

func isFloat(dt tensor.Dtype) bool { return dt == tensor.Float32 || dt == tensor.Float64 }

// dropsRow reports whether a slice of an array of shape x has fewer indices than its range and step hold.
func (b builtin) dropsRow(x []int) bool {
	if b.fields.FieldByName("Slice").IsNil() {
		return false
	}
	s, axis := b.op.(tensor.Slice), b.int("along")
	if s.Step() < 2 {
		return false
	}
	count := (min(s.End(), x[axis]) - s.Start() + s.Step() - 1) / s.Step()
	return shape.Size(b.node.Shape()) < shape.Size(shape.With(x, axis, count))
}

// isLogSumExp reports whether n is log(Σ exp(x − m) + m) for m = max x, as gorgonia.LogSumExp builds it.
func isLogSumExp(n *G.Node) bool {
	var maxima G.Nodes
	for _, want := range []string{"ln", "+", "Σ", "exp", "-"} {
		children := node.Children(n)
		if node.BuiltinName(n.Op()) == "" || !strings.HasPrefix(n.Op().String(), want) || len(children) == 0 {
			return false
		}
		n, maxima = children[0], append(maxima, children[1:]...)
	}
	return len(maxima) == 2 && maxima[0] == maxima[1] && node.BuiltinName(maxima[0].Op()) == "maxOp"
}
