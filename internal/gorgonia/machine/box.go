package machine

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// A box carries one of Gorgonia's values through a program. The garbage collector frees it.
type box struct{ G.Value }

func (box) Bytes() int { return 0 }
func (box) Discard()   {}

// boxed returns the term that holds run's result in a box.
func boxed(run func(backend.Backend, []backend.Array) (G.Value, error), operands ...*formula.Expr) *formula.Expr {
	b := &boxing{run: run}
	for _, x := range operands {
		b.roles = append(b.roles, formula.RoleOf(x))
	}
	return formula.New(b, formula.Spec{Type: backend.Float32, Shape: []int{1}}, operands...)
}

type boxing struct {
	run   func(backend.Backend, []backend.Array) (G.Value, error)
	roles []formula.Role
}

func (b *boxing) Traits() formula.Traits {
	return formula.Traits{Name: "Gorgonia", Roles: b.roles, Opaque: true, TakesEmpty: true, NoGradient: true}
}

func (b *boxing) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		v, err := b.run(env.Backend, in)
		return []backend.Array{{Handle: box{v}}}, err
	})
}

// An unboxing copies a box's value to the back end's memory.
type unboxing struct{ value.Operand }

func (*unboxing) Traits() formula.Traits { return formula.Traits{Name: "Unbox", NoGradient: true} }

func (u *unboxing) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) {
		a, uploaded, err := u.Load(b, in[0].Handle.(box).Value)
		if err != nil || uploaded {
			return a, err
		}
		return backend.Duplicate(b, a)
	})
}

// copyToHost returns a's elements in Go memory that nothing else refers to.
func copyToHost(b backend.Backend, a backend.Array) (backend.Array, error) {
	if a.Handle != nil {
		return b.Download(a)
	}
	a.Host = slices.Clone(a.Host)
	return a, nil
}
