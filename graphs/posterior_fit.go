package graphs

import (
	"errors"
	"fmt"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Posterior returns the process given x and y, of shapes (n, d) and (n), at the values that
// they and the parameters have now. It adds nothing to the graph. Nothing may have batch axes.
func (gp GP) Posterior(x, y *G.Node) (*Posterior, error) {
	return fitPosterior("GP.Posterior", gp.Kernel, gp.Noise, x, G.Nodes{y}, func(f *posteriorForm, _ ops.Type, in []array) error {
		f.Diagonal = f.Noise * f.Noise
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			k, params := f.Kernel.kernel()
			vectors("y", in[1], len(f.Points))
			factor := cholesky.Factor(ops.AddDiagonal(k.matrix(params, in[0], in[0]), ops.Constant(ops.Float64, f.Diagonal)))
			return []*ops.Expr{cholesky.Solve(factor, in[1], ops.Vector)}
		}, in[0].tensor())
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
		accumulate := ops.Compile("Posterior", func(in []*ops.Expr) []*ops.Expr {
			gram, projected := gp.fixedPrior(f, t, in[0]).summarise(in[1], in[2])
			return []*ops.Expr{ops.Add(in[3], gram), ops.Add(in[4], projected)}
		})
		points, d := denseRows(f.Points), x.shape[1]
		sums := []*tensor.Dense{dense(make([]float64, m*m), m, m), dense(make([]float64, m), m)}
		for from, step := 0, max(m, blockRows(m)); from < len(y.data); from += step {
			to := min(from+step, len(y.data))
			var err error
			if sums, err = accumulate.Call(points, dense(x.data[from*d:to*d], to-from, d), dense(y.data[from:to], to-from), sums[0], sums[1]); err != nil {
				return err
			}
		}
		// The best q has the covariance B⁻¹ and the mean B⁻¹·V·y/σ².
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			s := gp.fixedPrior(f, t, in[0])
			factor := s.precisionFactor(in[1])
			mean := ops.Div(cholesky.Solve(factor, in[2], ops.Vector), s.noiseVariance)
			return s.stored(mean, trsm.Solve(factor, ops.Identity(ops.Float64, m), ops.Matrix))
		}, sums[0], sums[1])
	})
}

// VariationalPosterior is [GP.Posterior] for a q that [SparseGP.MinibatchBound] has trained.
func (gp SparseGP) VariationalPosterior(q Variational) (*Posterior, error) {
	return fitPosterior("SparseGP.VariationalPosterior", gp.Kernel, gp.Noise, gp.Inducing, G.Nodes{q.Mean, q.Factor}, func(f *posteriorForm, t ops.Type, in []array) error {
		return f.solve(func(in []*ops.Expr) []*ops.Expr {
			s := gp.fixedPrior(f, t, in[0])
			return s.stored(in[1], ops.MatrixTranspose(s.variationalRoot(in[1], in[2])))
		}, in[0].tensor(), in[1].tensor())
	})
}

// fixedPrior returns the prior at f's parameters, in float64 but with the jitter that it had in type t.
func (gp SparseGP) fixedPrior(f *posteriorForm, t ops.Type, inducing *ops.Expr) sparsePrior {
	_, params := f.Kernel.kernel()
	gp.Jitter = gp.jitter(t)
	return gp.prior(append([]*ops.Expr{ops.Constant(ops.Float64, f.Noise), inducing}, params...))
}

// stored returns the weights, the root and the diagonal for a q of covariance rootᵀ·root.
func (s sparsePrior) stored(mean, root *ops.Expr) []*ops.Expr {
	return []*ops.Expr{trsm.Solve(s.factor, mean, ops.Transpose, ops.Vector), root, s.jitter}
}

// solve sets the weights, and for a sparse process the root and the diagonal, from a
// formula of the points and the operands.
func (f *posteriorForm) solve(formula func(in []*ops.Expr) []*ops.Expr, operands ...G.Value) error {
	results, err := ops.Compile("Posterior", formula).Call(append([]G.Value{denseRows(f.Points)}, operands...)...)
	if err != nil {
		return err
	}
	m := len(f.Points)
	if results[0].Size() != m || len(results) > 1 && results[1].Size() != m*m {
		return errors.New("a posterior is of one process, so nothing may have batch axes")
	}
	f.Weights = arrayOf(results[0]).data
	if len(results) > 1 {
		f.Root, f.Diagonal = slices.Collect(slices.Chunk(arrayOf(results[1]).data, m)), arrayOf(results[2]).data[0]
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
	f := posteriorForm{Version: posteriorVersion, Noise: math.Abs(values[0].data[0]), Points: slices.Collect(slices.Chunk(values[1].data, values[1].shape[1]))}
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

func (a array) tensor() *tensor.Dense {
	if len(a.shape) == 0 {
		return tensor.New(tensor.FromScalar(a.data[0]))
	}
	return dense(a.data, a.shape...)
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
	vm, err := backsolve.NewMachine(nodes[0].Graph(), backsolve.MachineConfig{Outputs: nodes})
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
