package main

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	formula "github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
)

// A customOp draws its own operands, which may be any number. It has no floor.
type customOp struct {
	draw  func(r row) []*tensor.Dense
	build func(in G.Nodes) (*G.Node, error)
}

func init() {
	for name, custom := range map[string]*customOp{
		"tridiag": {
			func(r row) []*tensor.Dense {
				// Draws of one size are equal, unless their kinds differ. Both kinds are Gaussian.
				return []*tensor.Dense{r.stack(gaussian, r.N-1), r.stack(tall, r.N), r.stack(tall, r.N-1), r.stack(gaussian, r.N, r.K)}
			},
			func(in G.Nodes) (*G.Node, error) {
				return backsolve.TridiagonalSolve(in[0], in[1], in[2], in[3], backsolve.Matrix)
			},
		},
		"penta": {
			func(r row) []*tensor.Dense {
				return []*tensor.Dense{r.stack(gaussian, r.N, 5), r.stack(gaussian, r.N, r.K)}
			},
			func(in G.Nodes) (*G.Node, error) { return backsolve.BandedSolve(in[0], 2, in[1], backsolve.Matrix) },
		},
		"bandet": {
			func(r row) []*tensor.Dense {
				band := convert(slices.Repeat([]complex128{1, -4, 7}, r.BatchA*r.N), r.batched(r.N, 3), func(z complex128) float64 { return real(z) })
				return []*tensor.Dense{band}
			},
			func(in G.Nodes) (*G.Node, error) { return backsolve.BandedLogDet(in[0]) },
		},
		"update": {
			func(r row) []*tensor.Dense {
				return []*tensor.Dense{r.stack(triangular, r.N, r.N), r.stack(gaussian, r.N, r.K)}
			},
			func(in G.Nodes) (*G.Node, error) { return backsolve.CholeskyUpdate(in[0], in[1], backsolve.Matrix) },
		},
		"refactor": { // what an update replaces, given the old matrix itself
			func(r row) []*tensor.Dense {
				return []*tensor.Dense{r.stack(definite, r.N, r.N), r.stack(gaussian, r.N, r.K)}
			},
			func(in G.Nodes) (*G.Node, error) {
				return formula.Build("refactor", func(in []*formula.Expr) *formula.Expr {
					return cholesky.Factor(formula.Add(in[0], formula.MatMul(in[1], formula.ConjTranspose(in[1]))))
				}, in...)
			},
		},
	} {
		ops[name] = op{custom: custom}
	}
}

// batched puts the row's batch axis, if it has one, before a shape.
func (r row) batched(shape ...int) []int {
	if r.BatchA == 1 {
		return shape
	}
	return append([]int{r.BatchA}, shape...)
}

func (r row) stack(kind matrixKind, shape ...int) *tensor.Dense {
	return draw(r.Dtype, r.batched(shape...), kind)
}
