package iterative

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A NotConvergedError (a pointer to one) fails a run in which an iteration does not reach its tolerance.
type NotConvergedError struct {
	Op         string  // the call that failed
	Batch      []int   // the first such system
	Iterations int     // that it completed
	Residual   float64 // ‖b − A·x‖/‖b‖ after those, or for Root ‖f(x)‖
	// BrokeDown says that it stopped before its limit, because some number is not finite, because A or
	// the preconditioner is not positive definite, or because Root's Jacobian is singular at the start.
	BrokeDown bool
	// Stalled says that the true residual stopped falling, because A is too ill-conditioned
	// for its type, or is not linear. For Root it says that no step, however short, is of use.
	Stalled bool
	// NotHermitian says that the function failed a test on random vectors, so no iteration ran.
	NotHermitian bool
}

func (e *NotConvergedError) Error() string {
	system, residual, remedy := "the system", "relative residual", "use a preconditioner, or raise MaxIterations or Tolerance"
	if len(e.Batch) > 0 {
		system = fmt.Sprint("system ", e.Batch)
	}
	switch {
	case e.NotHermitian:
		return fmt.Sprintf("backsolve: %s: the function of %s is not linear and Hermitian; if it is but for its own error, raise Tolerance to that", e.Op, system)
	case e.Op == "Root" && e.BrokeDown:
		residual, remedy = "residual", "start where the function is finite and its Jacobian regular"
	case e.Op == "Root":
		residual, remedy = "residual", "if it has a root, start nearer to that, or raise MaxIterations or Tolerance"
	case e.Stalled:
		remedy = "A is too ill-conditioned for its type, or is not linear; use double precision, add a multiple of the identity, or raise Tolerance"
	case e.BrokeDown:
		remedy = "A and the preconditioner must be positive definite, and b finite"
	}
	return fmt.Sprintf("backsolve: %s: %s has not converged: its %s is %.3g after %d iterations; %s",
		e.Op, system, residual, e.Residual, e.Iterations, remedy)
}

// An outcome holds the fields of a NotConvergedError for each system.
type outcome struct{ residual, iterations, brokeDown, stalled, notHermitian *ops.Expr }

// require returns the flags converged, and fails the run if one is 0.
func (s systems) require(op string, converged *ops.Expr, o outcome) *ops.Expr {
	return formula.New(verdict{op, s.batch}, formula.SpecOf(converged), converged, o.residual, o.iterations, o.brokeDown, o.stalled, o.notHermitian)
}

// A verdict is the primitive of require. Unless it fails, only the flags leave a device.
type verdict struct {
	op    string
	batch []int
}

func (v verdict) Traits() formula.Traits { return formula.Traits{Name: v.op, NoGradient: true} }

func (v verdict) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	pass := env.Copy(out[0], in[0])
	return func() error {
		flags, err := numbers(env.Backend, *in[0])
		first := slices.Index(flags, 0)
		if err != nil {
			return err
		} else if first < 0 {
			return pass()
		}
		var of []float64
		for _, a := range in[1:] {
			values, err := numbers(env.Backend, *a)
			if err != nil {
				return err
			}
			of = append(of, values[first])
		}
		return &NotConvergedError{
			Op: v.op, Batch: shape.Unravel(first, v.batch), Residual: of[0], Iterations: int(of[1]),
			BrokeDown: of[2] == 1, Stalled: of[3] == 1, NotHermitian: of[4] == 1,
		}
	}
}

// numbers reads a real array. The result is valid for as long as the array is.
func numbers(b backend.Backend, a backend.Array) ([]float64, error) {
	a, err := b.Download(a)
	if err != nil || a.Type == backend.Float64 {
		return backend.Slice[float64](a), err
	}
	wide := make([]float64, a.Size())
	for i, x := range backend.Slice[float32](a) {
		wide[i] = float64(x)
	}
	return wide, nil
}
