package value

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Resident is a value that stays in a back end's memory. Gorgonia needs it to be a tensor,
// so it embeds one that has a shape, no storage and the inaccessible flag: a built-in
// that meets it fails, where zeros would have given a wrong answer.
type Resident struct {
	*tensor.Dense
	array   backend.Array
	backend backend.Backend

	Opaque  bool         // It is a factorization, which shows Gorgonia a single zero.
	Private bool         // Only our ops read it, so it is freed after the last.
	Readers atomic.Int32 // counts the ops that have yet to read it in the run that made it

	released atomic.Bool
}

// Uploaded returns a private holder of a, which b has uploaded. It never meets Gorgonia, so it is no tensor.
func Uploaded(a backend.Array, b backend.Backend) *Resident {
	return &Resident{array: a, backend: b, Private: true}
}

// Backend returns the back end that holds the value.
func (h *Resident) Backend() backend.Backend { return h.backend }

// Read returns the array in shape s, unless its memory has been released.
func (h *Resident) Read(s []int) (backend.Array, error) {
	if h.released.Load() {
		return backend.Array{}, backend.ErrReleased
	}
	a := h.array
	a.Shape = s
	return a, nil
}

// DoneReading counts off one reader.
func (h *Resident) DoneReading() {
	if h.Readers.Add(-1) == 0 && h.Private {
		h.Release()
	}
}

// Release frees the memory, unless that has been done.
func (h *Resident) Release() {
	if !h.released.Swap(true) {
		backend.Free(h.backend, h.array)
	}
}

// download returns the elements in Go memory that nothing else refers to.
func (h *Resident) download() (backend.Array, error) {
	if h.Opaque {
		return backend.Array{Type: h.array.Type, Shape: []int{1}, Host: make([]byte, h.array.Type.Size())}, nil
	}
	a, err := h.Read(h.array.Shape)
	if err != nil {
		return a, err
	}
	a.Host = slices.Clone(a.Host) // The CPU will reuse it.
	return h.backend.Download(a)
}

func (h *Resident) dense() (*tensor.Dense, error) {
	a, err := h.download()
	if err != nil {
		return nil, err
	}
	return NewTemplate(a.Type, a.Shape).Dense(a), nil
}

// Data downloads the elements. If that fails it returns the error, which is no slice.
func (h *Resident) Data() any {
	t, err := h.dense()
	if err != nil {
		return err
	}
	return t.Data()
}

// Clone downloads the value. If that fails the clone has no storage either, except that
// a private value gives zeros: nobody reads those, and VMs reuse what they find on a node.
func (h *Resident) Clone() any {
	t, err := h.dense()
	switch {
	case err == nil:
	case h.Private:
		t = tensor.New(tensor.Of(h.Dtype()), tensor.WithShape(h.Shape()...))
	default:
		t = h.ShallowClone()
		tensor.WithEngine(h.Engine())(t)
	}
	return t
}

// Format downloads the value and prints it.
func (h *Resident) Format(s fmt.State, verb rune) {
	if t, err := h.dense(); err != nil {
		_, _ = fmt.Fprint(s, err)
	} else {
		t.Format(s, verb)
	}
}

func (h *Resident) String() string { return fmt.Sprint(h) }

// Materialize gives Gorgonia's arithmetic a tensor that it refuses. A scalar would be read without a check, so it becomes a vector.
func (h *Resident) Materialize() tensor.Tensor {
	if h.IsScalar() {
		return NewTemplate(h.array.Type, []int{1}).Resident(h.array, h.backend).Dense
	}
	return h.Dense
}

// Uintptr is 0, since there is no Go memory.
func (h *Resident) Uintptr() uintptr { return 0 }

// RequiresIterator is false, so that tensor.Copy goes to the engine's Memcpy.
func (h *Resident) RequiresIterator() bool { return false }

// Engine returns the engine through which Gorgonia watches and copies the value.
func (h *Resident) Engine() tensor.Engine { return residentEngine{value: h} }

type residentEngine struct {
	tensor.StdEng
	value *Resident
}

func (residentEngine) AllocAccessible() bool { return false }

func (e residentEngine) HasNaN(tensor.Tensor) (bool, error) { return e.has(math.IsNaN) }

func (e residentEngine) HasInf(tensor.Tensor) (bool, error) {
	return e.has(func(x float64) bool { return math.IsInf(x, 0) })
}

func (e residentEngine) has(is func(float64) bool) (bool, error) {
	a, err := e.value.download()
	if a.Type.Real() == backend.Float32 {
		return slices.ContainsFunc(backend.Slice[float32](a), func(x float32) bool { return is(float64(x)) }), err
	}
	return slices.ContainsFunc(backend.Slice[float64](a), is), err
}

// Memcpy serves TraceExec, which copies each value over the one from the run before.
func (e residentEngine) Memcpy(dst, _ tensor.Memory) error {
	if dst.MemSize() == 0 {
		return nil
	}
	src, err := e.value.dense()
	if err != nil {
		return err
	}
	return e.StdEng.Memcpy(dst, src)
}
