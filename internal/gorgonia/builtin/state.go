package builtin

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A state is the primitive for a part of an op that changes after the graph is built, and so is read at each run.
type state struct {
	name    string
	address uintptr              // of the op, which read keeps alive
	read    func() backend.Array `key:"-"`
}

// trainingFlag names the state that is 1 while a layer trains, and otherwise 0.
const trainingFlag = "Training"

// IsTrainingFlag reports whether t tells a derivative the mode of a layer.
func IsTrainingFlag(t *formula.Term) bool {
	s, ok := t.Primitive().(state)
	return ok && s.name == trainingFlag
}

func (s state) Traits() formula.Traits {
	return formula.Traits{Name: s.name, NoGradient: true, Impure: true}
}

func (s state) Prepare(env *backend.Env, out, _ []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return backend.Import(b, s.read()) })
}
