package node

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// held is a value that stays in a back end's memory. Gorgonia needs it to be a tensor,
// so it embeds one that has a shape, no storage and the inaccessible flag: a built-in
// that meets it fails, where zeros would have given a wrong answer.
type held struct {
	*tensor.Dense
	array   backend.Array
	backend backend.Backend
	opaque  bool // a factorization, which shows Gorgonia a single zero
	private bool // freed after its last reader

	readers  atomic.Int32 // yet to read it in the run that made it
	released atomic.Bool
}

func (h *held) read(s []int) (backend.Array, error) {
	if h.released.Load() {
		return backend.Array{}, backend.ErrReleased
	}
	a := h.array
	a.Shape = s
	return a, nil
}

func (h *held) doneReading() {
	if h.readers.Add(-1) == 0 && h.private {
		h.release()
	}
}

func (h *held) release() {
	if !h.released.Swap(true) {
		formula.Free(h.backend, h.array)
	}
}

// download returns the elements in Go memory that nothing else refers to.
func (h *held) download() (backend.Array, error) {
	if h.opaque {
		return backend.Array{Type: h.array.Type, Shape: []int{1}, Host: make([]byte, h.array.Type.Size())}, nil
	}
	a, err := h.read(h.array.Shape)
	if err != nil {
		return a, err
	}
	a.Host = slices.Clone(a.Host) // the CPU will reuse it
	return h.backend.Download(a)
}

func (h *held) dense() (*tensor.Dense, error) {
	a, err := h.download()
	if err != nil {
		return nil, err
	}
	return newMould(a.Type, a.Shape).dense(a), nil
}

// Data downloads the elements. If that fails it returns the error, which is no slice.
func (h *held) Data() any {
	t, err := h.dense()
	if err != nil {
		return err
	}
	return t.Data()
}

// Clone downloads the value. If that fails the clone has no storage either, except that
// a private value gives zeros: nobody reads those, and VMs reuse what they find on a node.
func (h *held) Clone() any {
	t, err := h.dense()
	switch {
	case err == nil:
	case h.private:
		t = tensor.New(tensor.Of(h.Dtype()), tensor.WithShape(h.Shape()...))
	default:
		t = h.ShallowClone()
		tensor.WithEngine(h.Engine())(t)
	}
	return t
}

// Format downloads the value and prints it.
func (h *held) Format(s fmt.State, verb rune) {
	if t, err := h.dense(); err != nil {
		_, _ = fmt.Fprint(s, err)
	} else {
		t.Format(s, verb)
	}
}

func (h *held) String() string   { return fmt.Sprint(h) }
func (h *held) Uintptr() uintptr { return 0 }

// RequiresIterator is false, so that tensor.Copy goes to the engine's Memcpy.
func (h *held) RequiresIterator() bool { return false }

// Engine returns the engine through which Gorgonia watches and copies the value.
func (h *held) Engine() tensor.Engine { return heldEngine{value: h} }

type heldEngine struct {
	tensor.StdEng
	value *held
}

func (heldEngine) AllocAccessible() bool { return false }

func (e heldEngine) HasNaN(tensor.Tensor) (bool, error) { return e.has(math.IsNaN) }

func (e heldEngine) HasInf(tensor.Tensor) (bool, error) {
	return e.has(func(x float64) bool { return math.IsInf(x, 0) })
}

func (e heldEngine) has(is func(float64) bool) (bool, error) {
	a, err := e.value.download()
	if a.Type.Real() == backend.Float32 {
		return slices.ContainsFunc(backend.Slice[float32](a), func(x float32) bool { return is(float64(x)) }), err
	}
	return slices.ContainsFunc(backend.Slice[float64](a), is), err
}

// Memcpy serves TraceExec, which copies each value over the one from the run before.
func (e heldEngine) Memcpy(dst, _ tensor.Memory) error {
	if dst.MemSize() == 0 {
		return nil
	}
	src, err := e.value.dense()
	if err != nil {
		return err
	}
	return e.StdEng.Memcpy(dst, src)
}
