package ref

import (
	"math"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

// threshold is the greatest ratio of error to roundoff that LAPACK's tests accept.
const threshold = 30

// A Rig is a test of a back end's algorithms in one type.
type Rig struct {
	*testing.T
	Source
}

// NewRig returns a rig with a fixed seed.
func NewRig(t *testing.T, typ backend.Type) Rig { return Rig{t, NewSource(typ, 1)} }

// Host returns a in the rig's type.
func (r Rig) Host(a Array) backend.Array { return a.Host(r.Type) }

// Must returns the result of a call that may not fail.
func (r Rig) Must(a backend.Array, err error) backend.Array {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return a
}

// Read is Must for a host array whose elements are wanted.
func (r Rig) Read(a backend.Array, err error) Array {
	r.Helper()
	return FromHost(r.Must(a, err))
}

// Near holds ‖got − want‖/(scale·ε) under LAPACK's threshold, for each matrix. A scale of 0 allows no error.
func (r Rig) Near(got, want Array, scale float64, what ...any) {
	r.Helper()
	if !slices.Equal(got.Shape, want.Shape) {
		r.Fatalf("%v: got shape %v, want %v", what, got.Shape, want.Shape)
	}
	for i, difference := range got.Minus(want).Members() {
		miss := difference.columnSum(func(x complex128) float64 { return math.Abs(real(x)) + math.Abs(imag(x)) })
		if ratio := miss / scale / r.Type.Epsilon(); miss != 0 && !(ratio < threshold) {
			r.Fatalf("%v: member %d has ratio %.3g", what, i, ratio)
		}
	}
}

// Solves holds the residual of A·X = B, one system, to ‖A‖·‖X‖.
func (r Rig) Solves(a, x, b Array, what ...any) {
	r.Helper()
	r.Near(a.Times(x), b, a.Norm()*x.Norm(), what...)
}
