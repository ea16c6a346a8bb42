package vjp

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// builtinRules replaces Gorgonia's rules, by type of op. Several of those are wrong, at
// first order, at second or for complex numbers, and all would take a gradient off the
// device. Most entries only say which of our formulas the op equals.
var builtinRules = map[string]func(builtin) step{
	"Iop":         func(b builtin) step { return equals(b.in[0]) },
	"reshapeOp":   func(b builtin) step { return equals(b.in[0]) },
	"transposeOp": func(b builtin) step { return equals(ops.Permute(b.in[0], b.ints("pattern")...)) },
	"diagFlatOp":  func(b builtin) step { return equals(ops.DiagEmbed(flat(b.in[0]))) },
	"sliceOp":     func(b builtin) step { return equals(b.slice(b.out).Gather(b.in[0])) },
	"sliceIncrOp": func(b builtin) step { return equals(b.slice(b.in[1]).Scatter(b.in[1])) },
	"elemUnaryOp": unaryRule,
	"elemBinOp":   binaryRule,
	"linAlgBinOp": productRule,
	"sumOp":       sumRule,
	"maxOp":       maxRule,
	"minBetween":  eitherRule,
	"maxBetween":  eitherRule,
	"softmaxOp":   softmaxRule,
	"repeatOp":    repeatRule,
	"concatOp":    concatRule,

	"atOp":      refused("TapeMachine does not compute it; use gorgonia.Slice"),
	"avgPoolOp": refused("Gorgonia's gradient of it is wrong; use backsolve.Reshape and backsolve.Sum"),
}

func refused(reason string) func(builtin) step {
	return func(b builtin) step { return b.refuse(reason) }
}

func flat(x *node.Expr) *node.Expr { return x.As(x.Size()) }

func reciprocal(x *node.Expr) *node.Expr { return ops.Div(ops.Const(x.Type, 1), x) }

// slopes gives dy/dx for y = f(x), by the name of f. The functions left out are piecewise constant.
var slopes = map[string]func(x, y *node.Expr) *node.Expr{
	"abs":      func(x, y *node.Expr) *node.Expr { return ops.Div(x, ops.IfZero(x, ops.Const(x.Type, 1), y)) },
	"neg":      func(x, _ *node.Expr) *node.Expr { return ops.Const(x.Type, -1) },
	"sin":      func(x, _ *node.Expr) *node.Expr { return ops.Cos(x) },
	"cos":      func(x, _ *node.Expr) *node.Expr { return ops.Neg(ops.Sin(x)) },
	"exp":      func(_, y *node.Expr) *node.Expr { return y },
	"expm1":    func(x, _ *node.Expr) *node.Expr { return ops.Exp(x) },
	"ln":       func(x, _ *node.Expr) *node.Expr { return reciprocal(x) },
	"log2":     func(x, _ *node.Expr) *node.Expr { return reciprocal(ops.Scale(x, math.Ln2)) },
	"log1p":    func(x, _ *node.Expr) *node.Expr { return reciprocal(ops.Shift(x, 1)) },
	"square":   func(x, _ *node.Expr) *node.Expr { return ops.Scale(x, 2) },
	"cube":     func(x, _ *node.Expr) *node.Expr { return ops.Scale(ops.Mul(x, x), 3) },
	"sqrt":     func(_, y *node.Expr) *node.Expr { return reciprocal(ops.Scale(y, 2)) },
	"inv":      func(_, y *node.Expr) *node.Expr { return ops.Neg(ops.Mul(y, y)) },
	"invSqrt":  func(x, y *node.Expr) *node.Expr { return ops.Div(y, ops.Scale(x, -2)) },
	"tanh":     func(_, y *node.Expr) *node.Expr { return ops.Shift(ops.Neg(ops.Mul(y, y)), 1) },
	"sigmoid":  func(_, y *node.Expr) *node.Expr { return ops.Mul(y, ops.Shift(ops.Neg(y), 1)) },
	"softplus": func(x, y *node.Expr) *node.Expr { return ops.Exp(ops.Sub(x, y)) },
}

func unaryRule(b builtin) step {
	slope, ok := slopes[b.op.String()]
	if !ok {
		return step{}
	}
	return b.pulls(func(g *node.Expr) *node.Expr { return ops.Mul(g, ops.Conj(slope(b.aligned(0), b.out))) })
}

// aligned returns an element-wise op's operand as a scalar or in the result's shape.
// To Gorgonia (n), (n, 1) and (1, n) are one shape.
func (b builtin) aligned(i int) *node.Expr {
	if b.in[i].Size() == 1 {
		return b.in[i].As()
	}
	return b.in[i].As(b.out.Shape...)
}

func binaryRule(b builtin) step {
	symbol, _, _ := strings.Cut(b.op.String(), " ")
	f, ok := map[string]func(x, y *node.Expr) *node.Expr{"+": ops.Add, "-": ops.Sub, "⊙": ops.Mul, "÷": ops.Div, "^": ops.Pow}[symbol]
	if !ok {
		return step{} // a comparison
	}
	return equals(f(b.aligned(0), b.aligned(1)))
}

// eitherRule serves an op whose result is one of its operands. A tie goes to the first.
func eitherRule(b builtin) step {
	return step{b.in, func(g *node.Expr) []*node.Expr {
		gap, zero := ops.Sub(b.aligned(0), b.out), ops.Const(g.Type, 0)
		return []*node.Expr{ops.IfZero(gap, g, zero), ops.IfZero(gap, zero, g)}
	}}
}

func productRule(b builtin) step {
	x, y := b.in[0], b.in[1]
	flag := func(field string) backend.Op {
		if b.fields.FieldByName(field).Bool() {
			return backend.Transpose
		}
		return backend.Plain
	}
	switch text := b.op.String(); {
	case strings.Contains(text, "⋅"):
		return equals(ops.MatMul(flat(x), flat(y)))
	case strings.Contains(text, "⊗"):
		return equals(ops.MatMul(x.As(x.Size(), 1), y.As(1, y.Size())))
	case strings.Contains(text, "b"):
		y = y.As(y.Size(), 1)
	}
	return equals(ops.Times(x, flag("transA"), y, flag("transB")))
}

// reduced returns the shape of a reduction's result, with its reduced axes kept.
// Gorgonia reduces one axis at a time, and wrongly unless that is the first, second or last.
func (b builtin) reduced() (s []int, correct bool) {
	s, correct = slices.Clone(b.in[0].Shape), true
	for done, axis := range slices.Sorted(slices.Values(b.ints("along"))) {
		s[axis], correct = 1, correct && (axis-done < 2 || axis == len(s)-1)
	}
	return s, correct
}

func sumRule(b builtin) step {
	s, correct := b.reduced()
	if !correct {
		return b.refuse("Gorgonia's Sum gives wrong values along this axis; use backsolve.Sum")
	}
	return equals(ops.SumTo(b.in[0], s))
}

// maxRule shares the cotangent equally among the elements that attain the maximum.
func maxRule(b builtin) step {
	s, correct := b.reduced()
	if !correct {
		return b.refuse("Gorgonia's Max gives wrong values along this axis; transpose it to the end")
	}
	return b.pulls(func(g *node.Expr) *node.Expr {
		attains := ops.IfZero(ops.Sub(b.in[0], b.out.As(s...)), ops.Const(g.Type, 1), ops.Const(g.Type, 0))
		return ops.Mul(attains, ops.Div(g.As(s...), ops.SumTo(attains, s)))
	})
}

// softmaxRule is dx = y·(g − Σ g·y), or for the logarithm dx = g − eʸ·Σ g.
func softmaxRule(b builtin) step {
	y, s := b.out, slices.Clone(b.out.Shape)
	axis := (b.int("axis") + len(s)) % len(s)
	if b.int("axis") == -1 && tensor.Shape(s).IsColVec() {
		axis = 0 // Gorgonia takes a column for a vector
	}
	s[axis] = 1
	return b.pulls(func(g *node.Expr) *node.Expr {
		if b.fields.FieldByName("isLog").Bool() {
			return ops.Sub(g, ops.Mul(ops.Exp(y), ops.SumTo(g, s)))
		}
		return ops.Mul(y, ops.Sub(g, ops.SumTo(ops.Mul(g, y), s)))
	})
}

func repeatRule(b builtin) step {
	x, inner := b.in[0], shape.Size(b.out.Shape[b.int("along")+1:])
	if x.Size() == 0 {
		return step{}
	}
	return equals(ops.BroadcastTo(x.As(x.Size()/inner, 1, inner), x.Size()/inner, b.out.Size()/x.Size(), inner))
}

// along picks count indices of an axis, every step-th from start on.
func along(whole []int, axis, start, step, count int) backend.View {
	inner := shape.Size(whole[axis+1:])
	return backend.View{
		Offset:  start * inner,
		Shape:   []int{shape.Size(whole[:axis]), count, inner},
		Strides: []int{whole[axis] * inner, step * inner, 1},
	}
}

// slice returns the selection that takes part from the first operand. It reads the
// op's slice at each run, because G.UnsafeLet can move it.
func (b builtin) slice(part *node.Expr) ops.Selection {
	whole, axis, op := b.in[0].Shape, b.int("along"), b.op
	count := part.Size() / max(1, shape.Size(whole[:axis])*shape.Size(whole[axis+1:]))
	field := b.fields.FieldByName("Slice") // nil for the whole axis
	s := ops.Select(whole, along(whole, axis, 0, 1, count))
	s.Key = fmt.Sprint("slice ", field.UnsafeAddr())
	s.View = func() backend.View {
		start, stride := 0, 1
		if !field.IsNil() {
			start, stride = op.(tensor.Slice).Start(), max(1, op.(tensor.Slice).Step())
		}
		if start < 0 || start+(count-1)*stride >= whole[axis] {
			node.Failf("%v no longer picks %d of %d indices", op, count, whole[axis])
		}
		return along(whole, axis, start, stride, count)
	}
	return s
}

func concatRule(b builtin) step {
	axis := b.int("axis")
	return step{b.in, func(g *node.Expr) (parts []*node.Expr) {
		start := 0
		for _, x := range b.in {
			parts = append(parts, ops.Select(g.Shape, along(g.Shape, axis, start, 1, x.Shape[axis])).Gather(g))
			start += x.Shape[axis]
		}
		return parts
	}}
}
