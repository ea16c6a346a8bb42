package builtin

import "github.com/backsolve/backsolve/ops"

// formulas says, by type of op, which of our formulas it equals. That replaces Gorgonia's rules, many of which
// are wrong, at first order, at second or for complex numbers, and all of which would take a gradient off the device.
var formulas = map[string]func(builtin) expr{
	"Iop":         func(b builtin) expr { return b.in[0] },
	"reshapeOp":   func(b builtin) expr { return b.in[0] },
	"transposeOp": func(b builtin) expr { return ops.Permute(b.in[0], b.ints("pattern")...) },
	"diagFlatOp":  func(b builtin) expr { return ops.DiagEmbed(flat(b.in[0])) },
	"concatOp":    func(b builtin) expr { return ops.Concat(b.int("axis"), b.in...) },
	"sliceOp":     sliceFormula,
	"sliceIncrOp": sliceIncrFormula,
	"sizeOp":      func(builtin) expr { return nil },
	"repeatOp":    repeatFormula,
	"byIndicesOp": func(b builtin) expr { return ops.Take(b.in[0], b.int("axis"), flat(b.in[1])) },

	"elemUnaryOp": elementwiseFormula,
	"elemBinOp":   elementwiseFormula,
	"minBetween":  elementwiseFormula,
	"maxBetween":  elementwiseFormula,
	"linAlgBinOp": productFormula,
	"tensordotOp": tensordotFormula,
	"sumOp":       func(b builtin) expr { return ops.Sum(b.in[0], b.ints("along")...) },
	"maxOp":       func(b builtin) expr { return ops.Max(b.in[0], b.ints("along")...) },
	"softmaxOp":   softmaxFormula,

	"globalAveragePoolOp": func(b builtin) expr { return ops.Mean(b.in[0], 2, 3) },
	"im2colOp":            im2colFormula,
	"maxPoolOp":           maxPoolFormula,
	"upsampleOp":          upsampleFormula,
	"sparsemaxOp":         sparsemaxFormula,
	"dropoutOp":           dropoutFormula,
	"BatchNormOp":         batchNormFormula,
	"GroupNormOp":         groupNormFormula,

	"atOp":      refused("TapeMachine does not compute it; use backsolve.Index"),
	"ctcLossOp": refused("Gorgonia's gradient of it is wrong; write the recursion with loop.Scan and ops.LogSumExp"),
}

func refused(reason string) func(builtin) expr {
	return func(b builtin) expr { return b.refuse(reason) }
}
