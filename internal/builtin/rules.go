package builtin

import "github.com/backsolve/backsolve/ops"

// rules replaces Gorgonia's rules, by type of op. Many of those are wrong, at first order,
// at second or for complex numbers, and all would take a gradient off the device. Most
// entries only say which of our formulas the op equals.
var rules = map[string]func(builtin) Step{
	"Iop":         func(b builtin) Step { return equals(b.in[0]) },
	"reshapeOp":   func(b builtin) Step { return equals(b.in[0]) },
	"transposeOp": func(b builtin) Step { return equals(ops.Permute(b.in[0], b.ints("pattern")...)) },
	"diagFlatOp":  func(b builtin) Step { return equals(ops.DiagEmbed(flat(b.in[0]))) },
	"concatOp":    func(b builtin) Step { return equals(ops.Concat(b.int("axis"), b.in...)) },
	"sliceOp":     func(b builtin) Step { return equals(b.slice(b.out).Gather(b.in[0])) },
	"sliceIncrOp": func(b builtin) Step { return equals(b.slice(b.in[1]).Scatter(b.in[1])) },
	"sizeOp":      func(builtin) Step { return Step{} },
	"repeatOp":    repeatRule,
	"byIndicesOp": byIndicesRule,

	"elemUnaryOp": elementwiseRule,
	"elemBinOp":   elementwiseRule,
	"minBetween":  elementwiseRule,
	"maxBetween":  elementwiseRule,
	"linAlgBinOp": productRule,
	"tensordotOp": tensordotRule,
	"sumOp":       reductionRule("Sum", ops.Sum),
	"maxOp":       reductionRule("Max", ops.Max),
	"softmaxOp":   softmaxRule,

	"globalAveragePoolOp": func(b builtin) Step { return equals(ops.Mean(b.in[0], 2, 3)) },
	"im2colOp":            im2colRule,
	"maxPoolOp":           maxPoolRule,
	"upsampleOp":          upsampleRule,
	"sparsemaxOp":         sparsemaxRule,
	"dropoutOp":           dropoutRule,
	"BatchNormOp":         batchNormRule,
	"GroupNormOp":         groupNormRule,

	"atOp":      refused("TapeMachine does not compute it; use backsolve.Index"),
	"dtConvOp":  refused("Gorgonia cannot convert between floating-point types"),
	"avgPoolOp": refused("Gorgonia's values and gradient of it are wrong; use backsolve.Reshape and backsolve.Mean"),
	"ctcLossOp": refused("Gorgonia's gradient of it is wrong; write the recursion with loop.Scan and ops.LogSumExp"),
}

func refused(reason string) func(builtin) Step {
	return func(b builtin) Step { return b.refuse(reason) }
}
