package iterative

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// deviceSteps is the number of iterations between two looks at a device, each of which waits for it.
// A system that has stopped stays as it is, so this changes no result.
const deviceSteps = 8

func (s *solver) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		x, err := s.run(env, in)
		return []backend.Array{x}, err
	})
}

// Workspace implements formula.Nester. A step holds the old state while it makes the new.
func (s *solver) Workspace() float64 {
	return s.stages.start.Program().Workspace() + s.stages.step.Program().Workspace()
}

// run iterates until every system has stopped, and a review starts none again. Only a number for each system ever leaves a device.
func (s *solver) run(env *backend.Env, in []backend.Array) (x backend.Array, err error) {
	b, p := env.Backend, s.stages
	state, err := p.start.Call(env, in)
	if err != nil {
		return x, err
	}
	defer free(b, state)
	advance := func(stage *program.Nested) error {
		next, err := stage.Call(env, slices.Concat(state, in))
		free(b, state[:len(next)])
		copy(state, next)
		return err
	}
	for i, reviewed := 0, false; ; i++ {
		stage := p.step
		if !b.OnDevice() || i%deviceSteps == 0 {
			flags, err := numbers(b, state[running])
			if err != nil {
				return x, err
			}
			stopped := !slices.Contains(flags, 1)
			if stopped && reviewed {
				break
			}
			if reviewed = stopped || i >= s.MaxIterations; reviewed {
				stage, i = p.review, -1
			}
		}
		if err := advance(stage); err != nil {
			return x, err
		}
	}

	out, err := p.finish.Call(env, slices.Concat(state, in))
	if err != nil {
		return x, err
	}
	defer free(b, out[1:])
	if !s.NoCheck {
		if err := s.verdict(b, in[0].Shape[:s.BatchAxes], state[accepted], out[1], state[steps], out[2], out[3], state[notHermitian]); err != nil {
			free(b, out[:1])
			return x, err
		}
	}
	return out[0], nil
}

// verdict returns the error for the first system that has not converged, if there is one.
func (s *solver) verdict(b backend.Backend, batch []int, converged backend.Array, details ...backend.Array) error {
	flags, err := numbers(b, converged)
	first := slices.Index(flags, 0)
	if first < 0 {
		return err
	}
	var of []float64
	for _, a := range details {
		values, err := numbers(b, a)
		if err != nil {
			return err
		}
		of = append(of, values[first])
	}
	return &NotConvergedError{
		Op: "ConjugateGradients", Batch: shape.Unravel(first, batch), Residual: of[0], Iterations: int(of[1]),
		BrokeDown: of[2] == 1, Stalled: of[3] == 1, NotHermitian: of[4] == 1,
	}
}

func free(b backend.Backend, arrays []backend.Array) {
	for _, a := range arrays {
		backend.Free(b, a)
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
