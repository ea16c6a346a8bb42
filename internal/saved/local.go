package saved

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// A Local model is the data itself, since each prediction is a fit of its own.
type Local struct {
	Inputs     [][]float64 `json:"inputs"`
	Targets    []float64   `json:"targets"`
	Bandwidths []float64   `json:"bandwidths"`
	// A prediction is l·Targets for some weights l, and a new observation has the variance Variance·(1 + ‖l‖²).
	Variance float64 `json:"variance"`
	oneWidth bool    // In a file of version 1, it has Variance alone.
}

// localElements bounds the designs that are solved together.
const localElements = 1 << 22

// localFit takes x, y, the bandwidths and the rows, and gives each row's prediction and ‖l‖².
var localFit = ops.Compile("LocalLinear", func(in []*ops.Expr) []*ops.Expr {
	// With its own copy of the targets for each row, the gradient in them is each row's l.
	fitted := formulas.LocalLinear(in[0], in[1], in[2], in[3])
	return []*ops.Expr{fitted, ops.Sum(ops.Abs2(vjp.Grad(ops.Sum(fitted), in[1])[0]), 1)}
})

func (f *Local) moments(ctx context.Context, rows [][]float64) (means, variances []float64, err error) {
	n, d := len(f.Targets), len(f.Bandwidths)
	x := dense(slices.Concat(f.Inputs...), n, d)
	for block := range slices.Chunk(rows, max(1, localElements/(n*(1+d)))) {
		m := len(block)
		results, err := localFit.CallContext(ctx, x, dense(slices.Repeat(f.Targets, m), m, n), dense(f.Bandwidths, d), dense(slices.Concat(block...), m, 1, d))
		if err != nil {
			return nil, nil, err
		}
		means = append(means, results[0].Float64s()...)
		for _, leverage := range results[1].Float64s() {
			if f.oneWidth {
				leverage = 0
			}
			variances = append(variances, f.Variance*(1+leverage))
		}
	}
	return means, variances, nil
}

func dense(data []float64, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

func (f *Local) check(inputs int) error {
	if len(f.Bandwidths) != inputs || len(f.Inputs) <= inputs || len(f.Targets) != len(f.Inputs) || !rectangular(f.Inputs, inputs) {
		return fmt.Errorf(`the sizes in "local" do not suit %d inputs`, inputs)
	}
	if slices.Min(f.Bandwidths) <= 0 || f.Variance < 0 {
		return errors.New(`a bandwidth or the variance in "local" is out of range`)
	}
	return nil
}
