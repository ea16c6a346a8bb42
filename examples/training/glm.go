package main

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/trsm"
)

// The generalised linear models. The log odds, or the logarithm of the mean count, is linear in the features.
var (
	logistic = generalised("logistic regression", bernoulli)
	poisson  = generalised("Poisson regression", counts)
)

func generalised(name string, f *family) model {
	return model{
		name: name, family: f, estimate: newton, scoreName: "log likelihood",
		minRows:    func(features int) int { return features + 2 },
		inputBytes: 80,
	}
}

// newtonStep takes X, the weights and the slopes. With √W·X = Q·R it gives the step (RᵀR)⁻¹·Xᵀ·slopes, the change in η, and R⁻ᵀ.
func newtonStep(in []*ops.Expr) []*ops.Expr {
	const leastWeight = 1e-24 // keeps R regular while rows are being separated
	x, slopes := in[0], in[2]
	_, r := qr.Factor(ops.Mul(x, ops.Reshape(ops.Sqrt(ops.Shift(in[1], leastWeight)), -1, 1)))
	root := inverseTranspose(r)
	step := ops.MatMul(ops.MatMul(root, ops.MatMul(slopes, x)), root)
	return []*ops.Expr{step, ops.MatMul(x, step), root}
}

func inverseTranspose(r *ops.Expr) *ops.Expr {
	return trsm.Solve(r, ops.Identity(ops.Float64, r.Dim(0)), ops.Upper, ops.Transpose, ops.Matrix)
}

const (
	newtonSteps = 200
	// A step that changes no η by more than settled times 1 + |η| leaves an error of about its square.
	settled = 1e-6
	// A step that changes no η by more than safeStep is sure to gain, since it changes no weight by more than a factor of e^safeStep.
	safeStep = 1.5
)

// newton maximises the likelihood of a generalised linear model by Newton's method, which is iteratively reweighted least squares.
// The log likelihood is concave, so the steps either vanish or tend to a direction in which it rises for ever.
func newton(ctx context.Context, t *trainer, d data, _ *regression) (*regression, error) {
	x := d.design(d.x)
	if err := t.checkDesign(d, x); err != nil {
		return nil, err
	}
	f, solve := t.family, ops.CompileOn(t.device.engine, t.name, newtonStep)
	r := &regression{weights: make([]float64, 1+len(d.inputs)), eta: slices.Repeat([]float64{f.meanOnly(d.y)}, d.rows())}
	r.weights[0] = r.eta[0]
	logLikelihood, slopes, weights := f.at(d.y, r.eta)
	for moving, steps := true, 0; steps < newtonSteps; steps++ {
		results, err := solve.Call(tensorOf(x), vectorOf(weights), vectorOf(slopes))
		if err != nil {
			return nil, err
		}
		step, change := results[0].Float64s(), results[1].Float64s()
		if !moving {
			r.score, r.precisions, r.root = logLikelihood, weights, mat.NewDense(len(step), len(step), results[2].Float64s())
			return r, nil
		} else if ctx.Err() != nil {
			return nil, errInterrupted
		}
		size := floats.Norm(change, math.Inf(1))
		if floats.HasNaN(change) || math.IsInf(size, 0) {
			break
		} else if err := f.separation(d.y, r, step, change); err != nil {
			return nil, err
		}
		moving = !floats.EqualFunc(r.eta, change, func(eta, change float64) bool { return math.Abs(change) < settled*(1+math.Abs(eta)) })
		for part, before := 1.0, logLikelihood; ; part /= 2 {
			eta := floats.AddScaledTo(make([]float64, d.rows()), r.eta, part, change)
			if logLikelihood, slopes, weights = f.at(d.y, eta); logLikelihood > before || part*size <= safeStep {
				r.eta = eta
				floats.AddScaled(r.weights, part, step)
				break
			}
		}
	}
	return nil, errors.New("the coefficients do not settle, so the features all but separate the target, or are all but collinear; leave some out with -features")
}
