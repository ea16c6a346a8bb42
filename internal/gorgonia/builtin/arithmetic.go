package builtin

import (
	"math"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

func reciprocal(x expr) expr { return ops.Div(ops.Constant(x.Type(), 1), x) }

// unaries and binaries hold the element-wise functions by Gorgonia's names. Nil is piecewise constant.
var (
	unaries = map[string]func(x expr) expr{
		"abs": ops.Abs, "neg": ops.Neg, "sin": ops.Sin, "cos": ops.Cos, "exp": ops.Exp, "expm1": ops.Expm1,
		"ln": ops.Log, "log1p": ops.Log1p, "sqrt": ops.Sqrt, "inv": reciprocal,
		"tanh": ops.Tanh, "sigmoid": ops.Sigmoid, "softplus": ops.Softplus,
		"sign": nil, "ceil": nil, "floor": nil,

		"log2":    func(x expr) expr { return ops.Scale(ops.Log(x), math.Log2E) },
		"square":  func(x expr) expr { return ops.Mul(x, x) },
		"cube":    func(x expr) expr { return ops.Mul(x, ops.Mul(x, x)) },
		"invSqrt": func(x expr) expr { return reciprocal(ops.Sqrt(x)) },
	}
	binaries = map[string]func(x, y expr) expr{
		"+": ops.Add, "-": ops.Sub, "⊙": ops.Mul, "÷": ops.Div, "^": ops.Pow,
		"<": nil, ">": nil, "<=": nil, ">=": nil, "==": nil, "!=": nil,

		// A tie goes to the first operand.
		"MaxBetween": func(x, y expr) expr { return ops.Where(ops.Less(x, y), y, x) },
		"MinBetween": func(x, y expr) expr { return ops.Where(ops.Less(y, x), y, x) },
	}
)

func elementwiseFormula(b builtin) expr {
	name, _, _ := strings.Cut(b.op.String(), " ")
	unary, isUnary := unaries[name]
	binary, isBinary := binaries[name]
	switch {
	case unary != nil:
		return unary(b.aligned(0))
	case binary != nil:
		return binary(b.aligned(0), b.aligned(1))
	case isUnary || isBinary:
		return nil
	}
	return b.refuse("backsolve does not know this function")
}

// aligned returns an element-wise op's operand as a scalar or in the result's shape.
// To Gorgonia (n), (n, 1) and (1, n) are one shape.
func (b builtin) aligned(i int) expr {
	if b.in[i].Size() == 1 {
		return b.in[i].As()
	}
	return b.in[i].As(b.out.Shape()...)
}

func productFormula(b builtin) expr {
	x, y := b.in[0], b.in[1]
	flag := func(field string) backend.Op {
		if b.bool(field) {
			return backend.Transpose
		}
		return backend.Plain
	}
	switch text := b.op.String(); {
	case strings.Contains(text, "⋅"):
		return ops.MatMul(flat(x), flat(y))
	case strings.Contains(text, "⊗"):
		return ops.MatMul(x.As(x.Size(), 1), y.As(1, y.Size()))
	case strings.Contains(text, "b"):
		y = y.As(y.Size(), 1)
	}
	return matrix.Times(x, flag("transA"), y, flag("transB"))
}

// tensordotFormula moves the contracted axes of both operands to the front, which leaves a matrix product.
func tensordotFormula(b builtin) expr {
	unfolded := func(x expr, contracted []int) expr {
		order := contracted
		for axis := range x.Rank() {
			if !slices.Contains(contracted, axis) {
				order = append(order, axis)
			}
		}
		x = ops.Permute(x, order...)
		return x.As(shape.Size(x.Shape()[:len(contracted)]), shape.Size(x.Shape()[len(contracted):]))
	}
	return matrix.Times(unfolded(b.in[0], b.ints("aAxes")), backend.Transpose, unfolded(b.in[1], b.ints("bAxes")), backend.Plain)
}

func softmaxFormula(b builtin) expr {
	x, axis := b.in[0], b.int("axis")
	if axis == -1 && tensor.Shape(x.Shape()).IsColVec() {
		axis = 0 // Gorgonia takes a column for a vector.
	}
	if b.bool("isLog") {
		return ops.LogSoftmax(x, axis)
	}
	return ops.Softmax(x, axis)
}
