package backsolve

import (
	"context"
	"fmt"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/machine"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/ops"
)

// MachineConfig says what a machine computes, and where. With neither Outputs nor Params,
// it computes every root of the graph, every cost and every gradient that is bound.
type MachineConfig struct {
	// Outputs have their Value after a run.
	Outputs G.Nodes
	// Params have their Grad after a run. They are inputs whose gradients have been bound,
	// by [BindGrads] or gorgonia.Grad.
	Params G.Nodes
	// Engine is nil for the CPU, or a *cuda.Engine.
	Engine tensor.Engine
	// Evaluation runs Dropout, BatchNorm and other layers in evaluation mode, in this machine alone.
	// Without it each layer runs in its own mode, which starts as training.
	Evaluation bool
}

// NewMachine compiles the part of g that config asks for into one program, Gorgonia's own ops
// included. It is the fastest way to run a graph: it fuses element-wise ops across calls,
// computes nothing that is not needed, and reuses its memory. It refuses a graph that cannot fit in memory.
//
// Each RunAll reads the values that are bound to the inputs at that time, and replaces the outputs
// and the gradients. Those last until the next run, so clone one to keep it; binding one to an
// input that this machine reads is safe. Reset is not needed. Errors need no [Cause].
//
// A machine is for one goroutine at a time, as its graph is. To serve many, see [ops.Compile].
func NewMachine(g *G.ExprGraph, config MachineConfig) (vm G.VM, err error) {
	defer formula.Catch("NewMachine", &err)
	mode := machine.Live
	if config.Evaluation {
		mode = machine.Evaluation
	}
	return machine.New(g, config.Outputs, config.Params, config.Engine, mode), nil
}

// RunContext is the RunAll of a machine from [NewMachine], but ends with ctx's error once ctx has. It looks between
// the steps of the program, inside loops too. The run then counts as failed, and the machine can run again.
func RunContext(ctx context.Context, vm G.VM) error {
	m, ok := vm.(*machine.Machine)
	if !ok {
		return fmt.Errorf("backsolve: RunContext: a %T cannot be stopped; use NewMachine", vm)
	}
	return m.Run(ctx)
}

// Input adds an input to g whose value has the elements of data, in row-major order. Without a
// shape it is a vector. The value shares data, so a solver's steps show there. An empty name is an
// error, and so is that of another input of the same type and shape, because Gorgonia would take the two for one.
func Input[T ops.Number | int | int32 | int64](g *G.ExprGraph, name string, data []T, shape ...int) (n *G.Node, err error) {
	defer formula.Catch("Input", &err)
	return build.Input(g, name, value.Holding(data, formula.ShapeFor(len(data), shape))), nil
}

// Scalar is [Input] for one real number.
func Scalar[T float32 | float64](g *G.ExprGraph, name string, x T) (n *G.Node, err error) {
	defer formula.Catch("Scalar", &err)
	return build.Input(g, name, value.Holding([]T{x}, nil)), nil
}
