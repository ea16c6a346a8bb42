package value

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// Overwrite copies a host array of numbers into v's own memory, whatever its layout.
// It reports false, and writes nothing, unless v is a host value of that type and size.
func Overwrite(v G.Value, a backend.Array) bool {
	if IsNil(v) {
		return false
	}
	memory, view, err := storage(v, a.Type)
	if err != nil || shape.Size(view.Shape) != a.Size() {
		return false
	}
	if contiguous(view) {
		copy(memory.Host, a.Host)
		return true
	}
	size := a.Type.Size()
	for i := range a.Size() {
		at := 0
		for axis, index := range shape.Unravel(i, view.Shape) {
			at += index * view.Strides[axis]
		}
		copy(memory.Host[at*size:], a.Host[i*size:][:size])
	}
	return true
}
