package main

import (
	"fmt"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/cuda"
)

// A device is where programs run. Its value is the word for it in workloads.tsv.
type device string

const (
	cpu device = "cpu"
	gpu device = "gpu"
)

func parseDevice(name string) (device, error) {
	switch name {
	case "cpu":
		return cpu, nil
	case "cuda":
		return gpu, nil
	}
	return "", fmt.Errorf("-device must be cpu or cuda, not %q", name)
}

// A session is one program's use of a device.
type session struct {
	engine      tensor.Engine
	upload      func(tensor.Tensor) (G.Value, error)
	sync, close func() error
}

func (d device) open(keepResults bool) (*session, error) {
	if d == cpu {
		nothing := func() error { return nil }
		return &session{engine: G.StandardEngine{}, upload: func(t tensor.Tensor) (G.Value, error) { return t, nil }, sync: nothing, close: nothing}, nil
	}
	engine, err := cuda.NewEngine(cuda.Config{KeepResults: keepResults})
	if err != nil {
		return nil, err
	}
	return &session{engine, engine.Upload, engine.Sync, engine.Close}, nil
}
