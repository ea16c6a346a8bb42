package node

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Engine is a tensor.Engine that sends this library's ops to a back end and leaves
// Gorgonia's own to the standard engine. A type that embeds it does the same.
type Engine struct {
	G.StandardEngine
	backend     backend.Backend
	keepResults bool
}

// host serves every VM that was not given an Engine.
var host = NewEngine(formula.Host, false)

// NewEngine returns an engine for b. With keepResults, a value leaves a device
// only for another library's op.
func NewEngine(b backend.Backend, keepResults bool) Engine {
	return Engine{backend: b, keepResults: keepResults}
}

func (e Engine) engine() Engine { return e }

// engineOf returns the engine that a VM stamped on v, or host.
func engineOf(v G.Value) Engine {
	if t, ok := v.(*tensor.Dense); ok {
		if e, ok := t.Engine().(interface{ engine() Engine }); ok {
			return e.engine()
		}
	}
	return host
}

// stamp marks a result with the engine, which LispMachine does not.
func (r *run) stamp(v G.Value) G.Value {
	if t, ok := v.(*tensor.Dense); ok && !r.tape && r.Engine != host {
		tensor.WithEngine(r.Engine)(t)
	}
	return v
}

// Upload copies t to the device. Bind the result with G.Let; it stays there across
// runs, until nothing refers to it. Only this library's ops can read it.
func (e Engine) Upload(t tensor.Tensor) (v G.Value, err error) {
	defer formula.Catch("Upload", &err)
	a, err := ArrayOf(t)
	if err != nil {
		return nil, fmt.Errorf("backsolve: Upload: %w", err)
	}
	m := newMould(a.Type, a.Shape)
	if a.Size() == 0 {
		return m.dense(a), nil
	}
	if a, err = e.backend.Upload(a); err != nil {
		return nil, err
	}
	return m.hold(a, e.backend), nil
}

// Download copies v, wherever it is, to a new tensor in Go memory.
func (Engine) Download(v G.Value) (t *tensor.Dense, err error) {
	defer formula.Catch("Download", &err)
	if h, ok := v.(*held); ok {
		return h.dense()
	}
	a, err := ArrayOf(v)
	if err != nil {
		return nil, fmt.Errorf("backsolve: Download: %w", err)
	}
	a.Host = slices.Clone(a.Host)
	return newMould(a.Type, a.Shape).dense(a), nil
}

// ArrayOf returns v's elements as a row-major host array, which may share v's memory.
func ArrayOf(v G.Value) (backend.Array, error) {
	if t, ok := v.(*tensor.Dense); v == nil || ok && t == nil {
		return backend.Array{}, errors.New("the value is nil")
	}
	t, ok := TypeOf(v.Dtype())
	if !ok {
		return backend.Array{}, fmt.Errorf("the value has type %v; need float32, float64, complex64 or complex128", v.Dtype())
	}
	return hostArray(v, t, slices.Clone(v.Shape()))
}

// ValueOf returns a host array as a value that shares its memory, unless it is a scalar.
func ValueOf(a backend.Array) G.Value { return newMould(a.Type, a.Shape).value(a, false) }

// EngineFor returns the Engine behind one that a user gave. Nil and the standard engines mean the CPU.
func EngineFor(e tensor.Engine) Engine {
	switch e := e.(type) {
	case nil, tensor.StdEng, G.StandardEngine:
		return host
	case interface{ engine() Engine }:
		if v := reflect.ValueOf(e); (v.Kind() != reflect.Pointer || !v.IsNil()) && e.engine().backend != nil {
			return e.engine()
		}
	}
	formula.Failf("cannot compute on this %T; need nil, for the CPU, or what cuda.NewEngine returns", e)
	return Engine{}
}
