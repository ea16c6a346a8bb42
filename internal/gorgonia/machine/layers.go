package machine

import (
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Mode says how a machine runs layers: the ops, such as Dropout and BatchNorm, that have a training mode.
type Mode uint8

const (
	// Live runs each layer in its own mode, so training moves its running moments.
	Live Mode = iota
	// Frozen runs a copy of each layer in its own mode.
	Frozen
	// Evaluation runs a copy of each layer in evaluation mode.
	Evaluation
)

// layers holds the copies of layers for one run. A derivative op shares its copy with the forward op.
type layers struct {
	mode   Mode
	copies map[pointer]reflect.Value
}

var layerType = reflect.TypeFor[G.TrainModeOp]()

// forRun returns the op that computes in op's place.
func (l *layers) forRun(op G.Op) G.Op {
	if v := reflect.ValueOf(op); l.mode != Live && (isLayer(v) || slices.ContainsFunc(fields(v), isLayer)) {
		return l.copyOf(v).Interface().(G.Op)
	}
	return op
}

func isLayer(v reflect.Value) bool {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v.IsValid() && v.Type().Implements(layerType) && reflect.Indirect(v).Kind() == reflect.Struct
}

// fields returns the fields of a struct, or of the struct that v points to.
func fields(v reflect.Value) (all []reflect.Value) {
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			all = append(all, field)
		}
	}
	return all
}

// copyOf copies an op with its tensors and the layers that it refers to.
func (l *layers) copyOf(op reflect.Value) reflect.Value {
	c := reflect.New(reflect.Indirect(op).Type())
	c.Elem().Set(reflect.Indirect(op))
	if op.Kind() == reflect.Pointer {
		p := pointer{op.Type(), op.Pointer()}
		if earlier, ok := l.copies[p]; ok {
			return earlier
		}
		l.copies[p] = c
	}
	for _, field := range fields(c) {
		field = reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem() // This makes a private field settable.
		if t, ok := reflect.TypeAssert[*tensor.Dense](field); ok && t != nil {
			field.Set(reflect.ValueOf(t.Clone()))
		} else if isLayer(field) {
			field.Set(l.copyOf(reflect.ValueOf(field.Interface())))
		}
	}
	if layer, ok := reflect.TypeAssert[G.TrainModeOp](c); ok && l.mode == Evaluation {
		formula.Check(layer.SetTraining(false))
	}
	if op.Kind() == reflect.Pointer {
		return c
	}
	return c.Elem()
}

// StartMoments gives a BatchNorm that no VM has seen its initial variance of 1.
// Gorgonia allocates zeros, and leaves that to its VMs.
func StartMoments(op G.Op) {
	norm, ok := op.(*G.BatchNormOp)
	if !ok {
		return
	}
	mean, variance := norm.Stats()
	if value.AllZero(formula.Must(value.ArrayOf(mean))) && value.AllZero(formula.Must(value.ArrayOf(variance))) {
		formula.Check(norm.Reset())
	}
}
