package value

import (
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/formula"
)

// Engine is a tensor.Engine that sends this library's ops to a back end and leaves
// Gorgonia's own to the standard engine. A type that embeds it does the same.
type Engine struct {
	G.StandardEngine
	backend     backend.Backend
	keepResults bool
}

// Host is the CPU with its best kernels. It serves every VM that was not given an Engine.
var Host = NewEngine(cpu.New(kernel.Sets()[0]), false)

// NewEngine returns an engine for b. With keepResults, a value leaves a device
// only for another library's op.
func NewEngine(b backend.Backend, keepResults bool) Engine {
	return Engine{backend: b, keepResults: keepResults}
}

func (e Engine) engine() Engine { return e }

// EnvOf returns a new environment on e's back end. It is no method, so that users of an engine do not see it.
func EnvOf(e Engine) backend.Env { return backend.Env{Backend: e.backend, Host: Host.backend} }

// KeepsResults reports whether e leaves results on its device.
func KeepsResults(e Engine) bool { return e.keepResults }

// EngineIn returns the Engine that e is or embeds, or else Host.
func EngineIn(e tensor.Engine) Engine {
	if e, ok := e.(interface{ engine() Engine }); ok {
		return e.engine()
	}
	return Host
}

// EngineOf returns the engine that a VM stamped on v, or Host.
func EngineOf(v G.Value) Engine {
	if t, ok := v.(*tensor.Dense); ok {
		return EngineIn(t.Engine())
	}
	return Host
}

// Upload copies t to the device. Bind the result with G.Let; it stays there across
// runs, until nothing refers to it. Only this library's ops can read it.
func (e Engine) Upload(t tensor.Tensor) (v G.Value, err error) {
	defer formula.Catch("Upload", &err)
	a, err := ArrayOf(t)
	if err != nil {
		return nil, fmt.Errorf("backsolve: Upload: %w", err)
	}
	m := NewTemplate(a.Type, a.Shape)
	if a.Size() == 0 {
		return m.Dense(a), nil
	}
	if a, err = e.backend.Upload(a); err != nil {
		return nil, err
	}
	return m.Resident(a, e.backend), nil
}

// Download copies v, wherever it is, to a new tensor in Go memory.
func (Engine) Download(v G.Value) (t *tensor.Dense, err error) {
	defer formula.Catch("Download", &err)
	if h, ok := v.(*Resident); ok {
		return h.dense()
	}
	a, err := ArrayOf(v)
	if err != nil {
		return nil, fmt.Errorf("backsolve: Download: %w", err)
	}
	a.Host = slices.Clone(a.Host)
	return NewTemplate(a.Type, a.Shape).Dense(a), nil
}

// EngineFor returns the Engine behind one that a user gave. Nil and the standard engines mean the CPU.
func EngineFor(e tensor.Engine) Engine {
	switch e := e.(type) {
	case nil, tensor.StdEng, G.StandardEngine:
		return Host
	case interface{ engine() Engine }:
		if v := reflect.ValueOf(e); (v.Kind() != reflect.Pointer || !v.IsNil()) && e.engine().backend != nil {
			return e.engine()
		}
	}
	formula.Failf("cannot compute on this %T; need nil, for the CPU, or what cuda.NewEngine returns", e)
	return Engine{}
}
