package dense

import (
	"errors"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestSmallBatches holds the kernels for a few placed members to the general routines, with a broadcast,
// a member that is redone and one that is singular.
func TestSmallBatches(t *testing.T) {
	eachWholeRig(t, func(r rig, c *Routines) {
		small := c.Small(r.Type)
		matrices := slices.Concat(ref.Square(4, 1, 1, 3).Data, ref.Square(1e-20, 1e-20, 1, 2).Data, ref.Square(0, 0, 0, 5).Data)
		a, b := r.Host(ref.Array{Shape: []int{3, 1, 2, 2}, Data: matrices}), r.Host(ref.Normals(r.Type, 1, 2, 2, 1))
		same := func(name string, prepare func(out backend.Array) func() error, want backend.Array) {
			got := want
			got.Host = make([]byte, len(want.Host))
			if err := prepare(got)(); err != nil {
				r.Fatal(name, err)
			}
			wanted := ref.FromHost(want).Data
			for i, x := range ref.FromHost(got).Data {
				if y := wanted[i]; cmplx.IsNaN(x) != cmplx.IsNaN(y) || cmplx.Abs(x-y) > 16*r.Type.Epsilon()*cmplx.Abs(y) {
					r.Errorf("%s: element %d is %v, want %v", name, i, x, y)
				}
			}
		}
		lu := backend.Array{Type: a.Type, Shape: a.Shape}
		if err := small.LU(&lu, a)(); err != nil {
			r.Fatal(err)
		}
		x := r.Must(c.Solve(r.Must(c.LU(a)), b, backend.Plain, false))
		same("Solve", func(out backend.Array) func() error { return small.Solve(out, lu, b, backend.Plain, false) }, x)
		same("TriangularSolve", func(out backend.Array) func() error {
			return small.TriangularSolve(out, a, b, backend.Upper, backend.Plain, false)
		}, r.Must(c.TriangularSolve(a, b, backend.Upper, backend.Plain, false)))
		sum := backend.Product{Scale: 2, Shape: []int{2, 2, 1}}
		same("Product", func(out backend.Array) func() error { return small.Product(out, sum, a, b) }, r.Must(c.Product(sum, a, b)))

		for want, kernel := range map[int]func() error{
			1: small.Cholesky(r.Must(c.Cholesky(a, false, false)), a, false, true),
			2: small.TriangularSolve(x, a, b, backend.Upper, backend.Plain, true),
		} {
			if e, ok := errors.AsType[*backend.PivotError](kernel()); !ok || e.Member != want {
				r.Errorf("got %v, want member %d", e, want)
			}
		}
	})
}
