package main

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/cuda"
)

// A device is where graphs run. The graphs are the same for both.
type device struct {
	engine tensor.Engine // nil for the CPU
	close  func() error
}

var cpu = &device{close: func() error { return nil }}

func openDevice(name string) (*device, error) {
	switch name {
	case "cpu":
		return cpu, nil
	case "cuda":
		gpu, err := cuda.NewEngine(cuda.Config{})
		if err != nil {
			return nil, err
		}
		return &device{gpu, gpu.Close}, nil
	}
	return nil, fmt.Errorf("-device must be cpu or cuda, not %q", name)
}
