package graphs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
)

// A Posterior is a fitted Gaussian process, exact or sparse, as a plain value: it belongs to no
// graph, never changes, and serves any number of goroutines at once. It computes on the CPU, in float64.
//
// It goes to and from JSON without loss, and every later release will read that JSON.
type Posterior struct {
	form     posteriorForm
	operands []G.Value // of predict, after the rows
	predict  *ops.Func
}

const posteriorVersion = 1

// A posteriorForm is what is stored. With Z for the points, L·Lᵀ = k(Z, Z) + Diagonal·I
// and v = L⁻¹·k(Z, a), the value of f at a has
//
//	mean k(a, Z)·Weights  and  variance k(a, a) − ‖v‖² + ‖Root·v‖²
//
// An exact process has no Root. L is left out, since it has the square of the data's size.
type posteriorForm struct {
	Version  int         `json:"version"`
	Kernel   kernelForm  `json:"kernel"`
	Noise    float64     `json:"noise"`
	Diagonal float64     `json:"diagonal"`
	Points   [][]float64 `json:"points"`
	Weights  []float64   `json:"weights"`
	Root     [][]float64 `json:"root,omitempty"`
}

var errNoPosterior = errors.New("graphs: the Posterior is empty; get one from a GP, a SparseGP or JSON")

// Features returns the length of the rows that it predicts from.
func (p Posterior) Features() int {
	if p.predict == nil {
		return 0
	}
	return len(p.form.Points[0])
}

// Noise returns the standard deviation of an observation about f.
func (p Posterior) Noise() float64 { return p.form.Noise }

// blockElements bounds the kernel matrix of the rows that are worked on together.
const blockElements = 1 << 20

// blockRows returns a power of two.
func blockRows(points int) int {
	return 1 << bits.Len(uint(max(64, min(blockElements/points, 4096))/2))
}

// Predict returns the mean and variance of f at each row. Add Noise² for the variance of a new
// observation. Its memory, beyond the results, does not grow with the number of rows.
func (p Posterior) Predict(rows [][]float64) (mean, variance []float64, err error) {
	return p.PredictContext(context.Background(), rows)
}

// PredictContext is [Posterior.Predict] that stops early if ctx ends, with an error that wraps ctx's.
func (p Posterior) PredictContext(ctx context.Context, rows [][]float64) (mean, variance []float64, err error) {
	if p.predict == nil {
		return nil, nil, errNoPosterior
	}
	d := p.Features()
	for i, r := range rows {
		if len(r) != d || !finite(r) {
			return nil, nil, fmt.Errorf("graphs: Posterior.Predict: row %d must be %d finite numbers; got %v", i, d, r)
		}
	}
	for block := range slices.Chunk(rows, blockRows(len(p.form.Points))) {
		if err := ctx.Err(); err != nil {
			return nil, nil, fmt.Errorf("graphs: Posterior.Predict: %w", err)
		}
		// Padding to a power of two lets a few programs serve requests of every size.
		at := make([]float64, d<<bits.Len(uint(len(block)-1)))
		for i, r := range block {
			copy(at[i*d:], r)
		}
		results, err := p.predict.CallContext(ctx, append([]G.Value{dense(at, len(at)/d, d)}, p.operands...)...)
		if err != nil {
			return nil, nil, err
		}
		mean = append(mean, results[0].Float64s()[:len(block)]...)
		variance = append(variance, results[1].Float64s()[:len(block)]...)
	}
	return mean, variance, nil
}

// MarshalJSON implements [json.Marshaler].
func (p Posterior) MarshalJSON() ([]byte, error) {
	if p.predict == nil {
		return nil, errNoPosterior
	}
	return json.Marshal(p.form)
}

// UnmarshalJSON implements [json.Unmarshaler]. It factors the kernel matrix of the points again.
func (p *Posterior) UnmarshalJSON(text []byte) error {
	var form posteriorForm
	err := json.Unmarshal(text, &form)
	if form.Version > posteriorVersion {
		return fmt.Errorf("graphs: the posterior has version %d, and this release reads up to version %d", form.Version, posteriorVersion)
	}
	if err == nil {
		err = form.checkGaps(text)
	}
	var read *Posterior
	if err == nil {
		form.Kernel.dropSigns()
		read, err = newPosterior(form)
	}
	if err != nil {
		return fmt.Errorf("graphs: reading a posterior: %w", err)
	}
	*p = *read
	return nil
}

// checkGaps refuses a null or a missing key in the text that f was read from, which f holds as 0.
func (f posteriorForm) checkGaps(text []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(text, &values); err != nil {
		return err
	}
	exact := f.Diagonal >= f.Noise*f.Noise/2 // A sparse process has only jitter on its diagonal.
	for _, key := range []string{"kernel", "noise", "diagonal", "points", "weights", "root"} {
		switch {
		case values[key] == nil && (key != "root" || !exact):
			return fmt.Errorf("it lacks %q", key)
		case bytes.Contains(values[key], []byte("null")):
			return fmt.Errorf("its %q holds null", key)
		}
	}
	return nil
}

func newPosterior(f posteriorForm) (*Posterior, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	points := denseRows(f.Points)
	factor, err := f.factor(points, 0)
	if _, indefinite := errors.AsType[*backsolve.NotPositiveDefiniteError](err); indefinite {
		// A matrix that could just be factored on another machine may miss by rounding on this one.
		factor, err = f.factor(points, 4*float64(len(f.Points))*ops.Float64.Epsilon())
	}
	if err != nil {
		return nil, err
	}
	p := &Posterior{f, []G.Value{points, factor, dense(f.Weights, len(f.Weights))}, ops.Compile("Posterior.Predict", f.moments)}
	if len(f.Root) > 0 {
		p.operands = append(p.operands, denseRows(f.Root))
	}
	return p, nil
}

func (f posteriorForm) check() error {
	m := len(f.Points)
	misfit := func(rows [][]float64, width int) bool {
		return slices.ContainsFunc(rows, func(r []float64) bool { return len(r) != width || !finite(r) })
	}
	switch {
	case f.Version < 1:
		return errors.New(`it has no "version"`)
	case m == 0 || len(f.Points[0]) == 0 || misfit(f.Points, len(f.Points[0])):
		return errors.New("the points must be rows of finite numbers, all of one length")
	case len(f.Weights) != m || !finite(f.Weights):
		return fmt.Errorf("each of the %d points must have a finite weight", m)
	case len(f.Root) > 0 && (len(f.Root) != m || misfit(f.Root, m)):
		return fmt.Errorf("the root must be a finite %d×%d matrix", m, m)
	case f.Noise < 0 || f.Diagonal < 0 || !finite([]float64{f.Noise, f.Diagonal}):
		return errors.New("the noise and the diagonal must be finite, and 0 or more")
	}
	return nil
}

// factor returns L, with a further jitter·k(a, a) on the diagonal.
func (f posteriorForm) factor(points G.Value, jitter float64) (*tensor.Dense, error) {
	results, err := ops.Compile("Posterior", func(in []*ops.Expr) []*ops.Expr {
		k := f.Kernel.kernel()
		cov := ops.AddDiagonal(k.Matrix(in[0], in[0]), ops.Shift(ops.Scale(k.Variance(in[0]), jitter), f.Diagonal))
		return []*ops.Expr{ops.Explain("Posterior", func(_ []int, pivot int) string {
			return fmt.Sprintf("the covariance of the points is not positive definite at point %d; raise Noise, or Jitter if the process is sparse", pivot)
		}, func() *ops.Expr { return cholesky.Factor(cov) })}
	}).Call(points)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// moments takes the rows, Z, L, the weights and any root.
func (f posteriorForm) moments(in []*ops.Expr) []*ops.Expr {
	at, points, factor, weights := in[0], in[1], in[2], in[3]
	k := f.Kernel.kernel()
	cross := k.Matrix(points, at)
	v := trsm.Solve(factor, cross, ops.Matrix)
	// Rounding can leave the difference just below 0.
	variance := ops.Maximum(ops.Sub(k.Variance(at), ops.Sum(ops.Abs2(v), 0)), ops.Constant(ops.Float64, 0))
	if len(in) > 4 {
		variance = ops.Add(variance, ops.Sum(ops.Abs2(ops.MatMul(in[4], v)), 0))
	}
	return []*ops.Expr{ops.MatMul(weights, cross), variance}
}

func finite(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

func dense(data []float64, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

func denseRows(rows [][]float64) *tensor.Dense {
	return dense(slices.Concat(rows...), len(rows), len(rows[0]))
}
