package main

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	formula "github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
)

// These rows are whole formulas. A loop takes BatchB steps. Draws of one size are equal, unless their kinds differ.
func init() {
	ops["kalman"] = op{custom: &customOp{kalmanOperands, kalman}}
	ops["filters"] = ops["kalman"]
	ops["normal"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.N), r.stack(tall, r.N), r.identities(r.N, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return graphs.NormalLogProb(in[0], in[1], in[2]) },
	}}
	ops["newton"] = op{custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.K, r.N), r.stack(tall, r.K, 1), row{Dtype: r.Dtype, BatchA: 1}.identities(r.N, 1)}
		},
		func(in G.Nodes) (*G.Node, error) { return formula.Build("newton", newton, in...) },
	}}
	ops["leapfrog"] = op{data: 1, custom: &customOp{
		func(r row) []*tensor.Dense {
			return []*tensor.Dense{r.stack(gaussian, r.N), r.stack(tall, r.N), r.stack(logNormal, r.N), r.stack(gaussian, r.BatchB)}
		},
		func(in G.Nodes) (*G.Node, error) { return formula.Build("leapfrog", leapfrog, in...) },
	}}
}

// identities returns the row's batch of multiples of the identity.
func (r row) identities(n int, scale complex128) *tensor.Dense {
	one := make([]complex128, n*n)
	for i := range n {
		one[i*n+i] = scale
	}
	return fromComplex(r.Dtype, r.batched(n, n), slices.Repeat(one, r.BatchA))
}

// kalmanOperands returns F, Q, H, R and y, for N states and K observed values.
func kalmanOperands(r row) []*tensor.Dense {
	return []*tensor.Dense{r.identities(r.N, 0.9), r.identities(r.N, 1), r.stack(gaussian, r.K, r.N), r.identities(r.K, 1), r.stack(gaussian, r.BatchB, r.K)}
}

func kalman(in G.Nodes) (*G.Node, error) {
	g, n := in[0].Graph(), rowsOf(in[0])
	return graphs.StateSpace{
		Transition: in[0], TransitionCov: in[1], Observation: in[2], ObservationCov: in[3],
		InitialMean: G.Must(backsolve.BroadcastTo(G.Must(backsolve.Constant(g, tensor.Float64, 0)), n)),
		InitialCov:  G.Must(backsolve.Identity(g, tensor.Float64, n)),
	}.LogLikelihood(in[4])
}

// newton is a damped Gauss–Newton step, given a Jacobian, the residuals and the damping.
func newton(in []*formula.Expr) *formula.Expr {
	transposed := formula.MatrixTranspose(in[0])
	return solve.Solve(formula.Add(formula.MatMul(transposed, in[0]), in[2]), formula.MatMul(transposed, in[1]), formula.Matrix)
}

// leapfrog integrates Duffing oscillators, given positions, momenta and stiffnesses. Its last operand only counts the steps.
func leapfrog(in []*formula.Expr) *formula.Expr {
	kick := func(q, p *formula.Expr) *formula.Expr {
		return formula.Sub(p, formula.Scale(formula.Mul(q, formula.Add(in[2], formula.Mul(q, q))), 0.005))
	}
	final, _ := loop.Repeat(in[3].Size(), func(state []*formula.Expr) (next, _ []*formula.Expr) {
		p := kick(state[0], state[1])
		q := formula.Add(state[0], formula.Scale(p, 0.01))
		return []*formula.Expr{q, kick(q, p)}, nil
	}, in[:2])
	return final[0]
}
