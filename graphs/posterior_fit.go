package graphs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Posterior returns the process given x and y, of shapes (n, d) and (n). Nothing may have batch axes.
//
// It computes x, y and the parameters from the values that the graph's inputs have now, with layers such as
// Dropout and BatchNorm in evaluation mode, and keeps copies. It adds nothing to the graph.
func (gp GP) Posterior(x, y *G.Node) (*Posterior, error) {
	return fitPosterior("GP.Posterior", gp.Kernel, gp.Noise, x, G.Nodes{y}, func(f *posteriorForm, _ ops.Type, in []array) error {
		y, err := in[0].single("y", len(f.Points))
		if err != nil {
			return err
		}
		f.Diagonal = f.Noise * f.Noise
		factor, err := f.factor(denseRows(f.Points), 0)
		if err != nil {
			return err
		}
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{cholesky.Solve(in[0], in[1], ops.Vector)}
		}, factor, y)
	})
}

// Posterior is [GP.Posterior] with the q that is best for x and y, as in [SparseGP.LowerBound].
// It works through the rows in blocks, so its memory does not grow with n·m, and it may be
// given more rows than the parameters were trained on.
func (gp SparseGP) Posterior(x, y *G.Node) (*Posterior, error) {
	return fitPosterior("SparseGP.Posterior", gp.Kernel, gp.Noise, gp.Inducing, G.Nodes{x, y}, func(f *posteriorForm, t ops.Type, in []array) error {
		x, y, m := in[0], in[1], len(f.Points)
		if len(x.shape) != 2 || !slices.Equal(y.shape, x.shape[:1]) {
			return fmt.Errorf("x and y must have shapes (n, d) and (n); got %v and %v", x.shape, y.shape)
		}
		if f.Noise == 0 {
			return errors.New("the noise must be positive")
		}
		factor, err := gp.inducingFactor(f, t)
		if err != nil {
			return err
		}
		// With V = L⁻¹·k(Z, X), this adds a block's part to the lower triangle of V·Vᵀ, and to V·y.
		accumulate := ops.Compile("Posterior", func(in []*ops.Expr) []*ops.Expr {
			v := trsm.Solve(in[1], f.Kernel.kernel().Matrix(in[0], in[2]), ops.Matrix)
			return []*ops.Expr{ops.Add(in[4], ops.Tril(ops.MatMul(v, ops.MatrixTranspose(v)), 0)), ops.Add(in[5], ops.MatMul(v, in[3]))}
		})
		points, d := denseRows(f.Points), x.shape[1]
		sums := []*tensor.Dense{dense(make([]float64, m*m), m, m), dense(make([]float64, m), m)}
		for from, step := 0, max(m, blockRows(m)); from < len(y.data); from += step {
			to := min(from+step, len(y.data))
			if sums, err = accumulate.Call(points, factor, dense(x.data[from*d:to*d], to-from, d), dense(y.data[from:to], to-from), sums[0], sums[1]); err != nil {
				return err
			}
		}
		// With B = I + V·Vᵀ/σ², the best q has the covariance B⁻¹ and the mean B⁻¹·V·y/σ².
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			noiseVariance := ops.Constant(ops.Float64, f.Noise*f.Noise)
			precision := ops.Explain("Posterior", func([]int, int) string {
				return "the precision of the inducing values is not positive definite; raise Noise"
			}, func() *ops.Expr {
				return cholesky.Factor(ops.AddDiagonal(ops.Div(in[1], noiseVariance), ops.Constant(ops.Float64, 1)))
			})
			mean := ops.Div(cholesky.Solve(precision, in[2], ops.Vector), noiseVariance)
			return []*ops.Expr{trsm.Solve(in[0], mean, ops.Transpose, ops.Vector), trsm.Solve(precision, ops.Identity(ops.Float64, m), ops.Matrix)}
		}, factor, sums[0], sums[1])
	})
}

// VariationalPosterior is [GP.Posterior] for a q that [SparseGP.MinibatchBound] has trained.
func (gp SparseGP) VariationalPosterior(q Variational) (*Posterior, error) {
	return fitPosterior("SparseGP.VariationalPosterior", gp.Kernel, gp.Noise, gp.Inducing, G.Nodes{q.Mean, q.Factor}, func(f *posteriorForm, t ops.Type, in []array) error {
		m := len(f.Points)
		mean, meanErr := in[0].single("the variational mean", m)
		root, rootErr := in[1].single("the variational factor", m, m)
		factor, err := gp.inducingFactor(f, t)
		if err := cmp.Or(meanErr, rootErr, err); err != nil {
			return err
		}
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{trsm.Solve(in[0], in[1], ops.Transpose, ops.Vector), ops.MatrixTranspose(ops.Tril(in[2], 0))}
		}, factor, mean, root)
	})
}

// inducingFactor sets f's diagonal to the jitter with which the process was trained in type t, and returns L.
func (gp SparseGP) inducingFactor(f *posteriorForm, t ops.Type) (*tensor.Dense, error) {
	points := denseRows(f.Points)
	jitter, err := ops.Compile("Posterior", func(in []*ops.Expr) []*ops.Expr {
		return []*ops.Expr{ops.Scale(f.Kernel.kernel().Variance(in[0]), formulas.SparseGP{Jitter: gp.Jitter}.JitterIn(t))}
	}).Call(points)
	if err != nil {
		return nil, err
	}
	f.Diagonal = arrayOf(jitter[0]).data[0]
	return f.factor(points, 0)
}

// solve sets the weights from a formula's first result, and the root from its second, if it has one.
func (f *posteriorForm) solve(formula func(in []*ops.Expr) []*ops.Expr, operands ...G.Value) error {
	results, err := ops.Compile("Posterior", formula).Call(operands...)
	if err != nil {
		return err
	}
	f.Weights = arrayOf(results[0]).data
	if len(results) > 1 {
		f.Root = slices.Collect(slices.Chunk(arrayOf(results[1]).data, len(f.Points)))
	}
	return nil
}

// fitPosterior fills in what all posteriors share, and has fit do the rest with the values of more.
func fitPosterior(name string, k Kernel, noise, points *G.Node, more G.Nodes, fit func(f *posteriorForm, t ops.Type, more []array) error) (p *Posterior, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("graphs: %s: %w", name, err)
		}
	}()
	values, t, err := currentValues(slices.Concat(G.Nodes{noise, points}, k.params, more))
	if err != nil {
		return nil, err
	}
	if len(values[0].data) != 1 || len(values[1].shape) != 2 {
		return nil, fmt.Errorf("a posterior is of one process, with one noise and a matrix of points; got shapes %v and %v", values[0].shape, values[1].shape)
	}
	if values[0].data[0] < 0 {
		return nil, fmt.Errorf("the noise must not be negative; got %v", values[0].data[0])
	}
	f := posteriorForm{Version: posteriorVersion, Noise: values[0].data[0], Points: slices.Collect(slices.Chunk(values[1].data, values[1].shape[1]))}
	if f.Kernel, values, err = k.form.filled(values[2:]); err != nil {
		return nil, err
	}
	if err := fit(&f, t, values); err != nil {
		return nil, err
	}
	return newPosterior(f)
}

// An array is a copy of a value, in float64.
type array struct {
	shape []int
	data  []float64
}

// single returns a as a tensor of the given shape, before which it may have only axes of length 1.
func (a array) single(name string, shape ...int) (*tensor.Dense, error) {
	if !slices.Equal(a.shape[max(0, len(a.shape)-len(shape)):], shape) || len(a.data) != tensor.ProdInts(shape) {
		return nil, fmt.Errorf("%s must have shape %v, with no batch axes; got %v", name, tensor.Shape(shape), tensor.Shape(a.shape))
	}
	return dense(a.data, shape...), nil
}

// arrayOf takes a real value.
func arrayOf(v G.Value) array {
	if t, ok := v.(tensor.Tensor); ok {
		v = tensor.Materialize(t)
	}
	a := array{shape: slices.Clone(v.Shape())}
	switch data := v.Data().(type) {
	case float64:
		a.data = []float64{data}
	case float32:
		a.data = []float64{float64(data)}
	case []float64:
		a.data = slices.Clone(data)
	case []float32:
		for _, x := range data {
			a.data = append(a.data, float64(x))
		}
	}
	return a
}

// currentValues runs what the nodes need, and returns their values and the type that they share.
func currentValues(nodes G.Nodes) (values []array, t ops.Type, err error) {
	if slices.Contains(nodes, nil) {
		return nil, t, errors.New("an operand or a parameter is nil")
	}
	vm, err := backsolve.NewMachine(nodes[0].Graph(), backsolve.MachineConfig{Outputs: nodes, Evaluation: true})
	if err != nil {
		return nil, t, err
	}
	defer func() { err = errors.Join(err, vm.Close()) }()
	if err := vm.RunAll(); err != nil {
		return nil, t, err
	}
	t, isReal := map[tensor.Dtype]ops.Type{tensor.Float32: ops.Float32, tensor.Float64: ops.Float64}[nodes[0].Dtype()]
	for _, n := range nodes {
		if !isReal || n.Dtype() != nodes[0].Dtype() {
			return nil, t, fmt.Errorf("the inputs must be all float32 or all float64; got %v and %v", nodes[0].Dtype(), n.Dtype())
		}
		a := arrayOf(n.Value())
		if !finite(a.data) {
			return nil, t, fmt.Errorf("%s has a value that is not finite", n.Name())
		}
		values = append(values, a)
	}
	return values, t, nil
}
