package formula

import (
	"crypto/sha256"
	"unique"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// ShapeFor returns the shape s of a caller's slice of the given length. A nil shape stands for a vector.
func ShapeFor(length int, s []int) []int {
	if s == nil {
		s = []int{length}
	}
	if CheckShape(s); shape.Size(s) != length {
		Failf("shape %s has %d elements, but the slice has %d", shape.String(s), shape.Size(s), length)
	}
	return s
}

// Literal returns a constant with the elements of a host array. Equal literals share one copy of them.
func Literal[E Alike](a backend.Array) *E {
	return New[E](literal{sha256.Sum256(a.Host), unique.Make(string(a.Host))}, Spec{a.Type, a.Shape})
}

type literal struct {
	digest [sha256.Size]byte
	data   unique.Handle[string] `key:"-"`
}

func (literal) Traits() Traits { return Traits{Name: "Literal", NoGradient: true} }

func (l literal) Prepare(env *backend.Env, out, _ []*backend.Array) backend.Kernel {
	a := backend.Array{Type: out[0].Type, Shape: out[0].Shape, Host: l.bytes()}
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return backend.Import(b, a) })
}

func (l literal) Routine(Spec) backend.Routine { return backend.Listing{Host: l.bytes()} }

func (l literal) bytes() []byte {
	return unsafe.Slice(unsafe.StringData(l.data.Value()), len(l.data.Value()))
}

// Data returns the elements of a literal, which must not be written to. For any other term it returns nil.
func (t *Term) Data() []byte {
	if l, ok := t.Primitive().(literal); ok {
		return l.bytes()
	}
	return nil
}

// Zeros returns zeros like x.
func Zeros[E Alike](x *E) *E { return New[E](zeros{}, SpecOf(x)) }

// Unknown is Zeros that merge with no other term, to be differentiated against.
func Unknown[E Alike](x *E) *E { return New[E](zeros{serials.Add(1)}, SpecOf(x)) }

type zeros struct{ serial uint64 }

func (zeros) Traits() Traits { return Traits{Name: "Zeros", NoGradient: true, Moves: true} }

func (zeros) Prepare(env *backend.Env, out, _ []*backend.Array) backend.Kernel {
	return env.Fill(out[0], 0)
}

func (zeros) Routine(result Spec) backend.Routine {
	return backend.Filling(result.Type, result.Shape, 0)
}

// OrZeros puts zeros like wrt's in place of the cotangents that are nil.
func OrZeros[E Alike](cotangents, wrt []*E) []*E {
	for i, g := range cotangents {
		if g == nil {
			cotangents[i] = Zeros(wrt[i])
		}
	}
	return cotangents
}
