package builtin

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
)

// builtinRules replaces Gorgonia's rules, by type of op. Several of those are wrong, at
// first order, at second or for complex numbers, and all would take a gradient off the
// device. Most entries only say which of our formulas the op equals.
var builtinRules = map[string]func(builtin) Step{
	"Iop":         func(b builtin) Step { return equals(b.in[0]) },
	"reshapeOp":   func(b builtin) Step { return equals(b.in[0]) },
	"transposeOp": func(b builtin) Step { return equals(prim.Permute(b.in[0], b.ints("pattern")...)) },
	"diagFlatOp":  func(b builtin) Step { return equals(prim.DiagEmbed(flat(b.in[0]))) },
	"sliceOp":     func(b builtin) Step { return equals(b.slice(b.out).Gather(b.in[0])) },
	"sliceIncrOp": func(b builtin) Step { return equals(b.slice(b.in[1]).Scatter(b.in[1])) },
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

func refused(reason string) func(builtin) Step {
	return func(b builtin) Step { return b.refuse(reason) }
}

func flat(x *formula.Expr) *formula.Expr { return x.As(x.Size()) }

func reciprocal(x *formula.Expr) *formula.Expr { return prim.Div(prim.Constant(x.Type(), 1), x) }

// slopes gives dy/dx for y = f(x), by the name of f. The functions left out are piecewise constant.
var slopes = map[string]func(x, y *formula.Expr) *formula.Expr{
	"abs": func(x, y *formula.Expr) *formula.Expr {
		return prim.Div(x, prim.Where(x, y, prim.Constant(x.Type(), 1)))
	},
	"neg":      func(x, _ *formula.Expr) *formula.Expr { return prim.Constant(x.Type(), -1) },
	"sin":      func(x, _ *formula.Expr) *formula.Expr { return prim.Cos(x) },
	"cos":      func(x, _ *formula.Expr) *formula.Expr { return prim.Neg(prim.Sin(x)) },
	"exp":      func(_, y *formula.Expr) *formula.Expr { return y },
	"expm1":    func(x, _ *formula.Expr) *formula.Expr { return prim.Exp(x) },
	"ln":       func(x, _ *formula.Expr) *formula.Expr { return reciprocal(x) },
	"log2":     func(x, _ *formula.Expr) *formula.Expr { return reciprocal(prim.Scale(x, math.Ln2)) },
	"log1p":    func(x, _ *formula.Expr) *formula.Expr { return reciprocal(prim.Shift(x, 1)) },
	"square":   func(x, _ *formula.Expr) *formula.Expr { return prim.Scale(x, 2) },
	"cube":     func(x, _ *formula.Expr) *formula.Expr { return prim.Scale(prim.Mul(x, x), 3) },
	"sqrt":     func(_, y *formula.Expr) *formula.Expr { return reciprocal(prim.Scale(y, 2)) },
	"inv":      func(_, y *formula.Expr) *formula.Expr { return prim.Neg(prim.Mul(y, y)) },
	"invSqrt":  func(x, y *formula.Expr) *formula.Expr { return prim.Div(y, prim.Scale(x, -2)) },
	"tanh":     func(_, y *formula.Expr) *formula.Expr { return prim.Shift(prim.Neg(prim.Mul(y, y)), 1) },
	"sigmoid":  func(_, y *formula.Expr) *formula.Expr { return prim.Mul(y, prim.Shift(prim.Neg(y), 1)) },
	"softplus": func(x, y *formula.Expr) *formula.Expr { return prim.Exp(prim.Sub(x, y)) },
}

func unaryRule(b builtin) Step {
	slope, ok := slopes[b.op.String()]
	if !ok {
		return Step{}
	}
	return b.pulls(func(g *formula.Expr) *formula.Expr { return prim.Mul(g, prim.Conj(slope(b.aligned(0), b.out))) })
}

// aligned returns an element-wise op's operand as a scalar or in the result's shape.
// To Gorgonia (n), (n, 1) and (1, n) are one shape.
func (b builtin) aligned(i int) *formula.Expr {
	if b.in[i].Size() == 1 {
		return b.in[i].As()
	}
	return b.in[i].As(b.out.Shape()...)
}

func binaryRule(b builtin) Step {
	symbol, _, _ := strings.Cut(b.op.String(), " ")
	f, ok := map[string]func(x, y *formula.Expr) *formula.Expr{"+": prim.Add, "-": prim.Sub, "⊙": prim.Mul, "÷": prim.Div, "^": prim.Pow}[symbol]
	if !ok {
		return Step{} // a comparison
	}
	return equals(f(b.aligned(0), b.aligned(1)))
}

// eitherRule serves an op whose result is one of its operands. A tie goes to the first.
func eitherRule(b builtin) Step {
	return Step{b.in, func(g *formula.Expr) []*formula.Expr {
		gap, zero := prim.Sub(b.aligned(0), b.out), prim.Constant(g.Type(), 0)
		return []*formula.Expr{prim.Where(gap, zero, g), prim.Where(gap, g, zero)}
	}}
}

func productRule(b builtin) Step {
	x, y := b.in[0], b.in[1]
	flag := func(field string) backend.Op {
		if b.fields.FieldByName(field).Bool() {
			return backend.Transpose
		}
		return backend.Plain
	}
	switch text := b.op.String(); {
	case strings.Contains(text, "⋅"):
		return equals(prim.MatMul(flat(x), flat(y)))
	case strings.Contains(text, "⊗"):
		return equals(prim.MatMul(x.As(x.Size(), 1), y.As(1, y.Size())))
	case strings.Contains(text, "b"):
		y = y.As(y.Size(), 1)
	}
	return equals(prim.Times(x, flag("transA"), y, flag("transB")))
}

// reduced returns the shape of a reduction's result, with its reduced axes kept.
// Gorgonia reduces one axis at a time, and wrongly unless that is the first, second or last.
func (b builtin) reduced() (s []int, correct bool) {
	s, correct = slices.Clone(b.in[0].Shape()), true
	for done, axis := range slices.Sorted(slices.Values(b.ints("along"))) {
		s[axis], correct = 1, correct && (axis-done < 2 || axis == len(s)-1)
	}
	return s, correct
}

func sumRule(b builtin) Step {
	s, correct := b.reduced()
	if !correct {
		return b.refuse("Gorgonia's Sum gives wrong values along this axis; use backsolve.Sum")
	}
	return equals(prim.SumTo(b.in[0], s))
}

// maxRule shares the cotangent equally among the elements that attain the maximum.
func maxRule(b builtin) Step {
	s, correct := b.reduced()
	if !correct {
		return b.refuse("Gorgonia's Max gives wrong values along this axis; transpose it to the end")
	}
	return b.pulls(func(g *formula.Expr) *formula.Expr {
		attains := prim.Where(prim.Sub(b.in[0], b.out.As(s...)), prim.Constant(g.Type(), 0), prim.Constant(g.Type(), 1))
		return prim.Mul(attains, prim.Div(g.As(s...), prim.SumTo(attains, s)))
	})
}

// softmaxRule is dx = y·(g − Σ g·y), or for the logarithm dx = g − eʸ·Σ g.
func softmaxRule(b builtin) Step {
	y, s := b.out, slices.Clone(b.out.Shape())
	axis := (b.int("axis") + len(s)) % len(s)
	if b.int("axis") == -1 && tensor.Shape(s).IsColVec() {
		axis = 0 // Gorgonia takes a column for a vector
	}
	s[axis] = 1
	return b.pulls(func(g *formula.Expr) *formula.Expr {
		if b.fields.FieldByName("isLog").Bool() {
			return prim.Sub(g, prim.Mul(prim.Exp(y), prim.SumTo(g, s)))
		}
		return prim.Mul(y, prim.Sub(g, prim.SumTo(prim.Mul(g, y), s)))
	})
}

func repeatRule(b builtin) Step {
	x, inner := b.in[0], shape.Size(b.out.Shape()[b.int("along")+1:])
	if x.Size() == 0 {
		return Step{}
	}
	return equals(prim.BroadcastTo(x.As(x.Size()/inner, 1, inner), x.Size()/inner, b.out.Size()/x.Size(), inner))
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
func (b builtin) slice(part *formula.Expr) prim.Selection {
	whole, axis, op := b.in[0].Shape(), b.int("along"), b.op
	count := part.Size() / max(1, shape.Size(whole[:axis])*shape.Size(whole[axis+1:]))
	field := b.fields.FieldByName("Slice") // nil for the whole axis
	s := prim.Select(whole, along(whole, axis, 0, 1, count))
	s.Key = fmt.Sprint("slice ", field.UnsafeAddr())
	s.View = func() backend.View {
		start, stride := 0, 1
		if !field.IsNil() {
			start, stride = op.(tensor.Slice).Start(), max(1, op.(tensor.Slice).Step())
		}
		if start < 0 || start+(count-1)*stride >= whole[axis] {
			formula.Failf("%v no longer picks %d of %d indices", op, count, whole[axis])
		}
		return along(whole, axis, start, stride, count)
	}
	return s
}

func concatRule(b builtin) Step {
	axis := b.int("axis")
	return Step{b.in, func(g *formula.Expr) (parts []*formula.Expr) {
		start := 0
		for _, x := range b.in {
			parts = append(parts, prim.Select(g.Shape(), along(g.Shape(), axis, start, 1, x.Shape()[axis])).Gather(g))
			start += x.Shape()[axis]
		}
		return parts
	}}
}
