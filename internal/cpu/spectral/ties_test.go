package spectral

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestEqualValuesStayTied hides pairs of equal values in dense matrices. If rounding
// split one by more than the rules allow for, they would divide by that noise.
func TestEqualValuesStayTied(t *testing.T) {
	c, d := New(kernel.Sets()[0]), dense.New(kernel.Sets()[0])
	for _, typ := range ref.Types {
		r := ref.NewRig(t, typ)
		for _, s := range [][2]int{{1000, 2}, {500, 4}, {100, 8}, {16, 32}, {16, laneOrders[typ]}, {1, 120}} {
			members, n := s[0], s[1]
			if testing.Short() && n > 32 {
				continue
			}
			product := func(p backend.Product, a, b backend.Array) backend.Array {
				p.Scale, p.Shape = 1, a.Shape
				return r.Must(d.Product(p, a, b))
			}
			q := r.Must(d.ApplyQ(r.Must(d.QR(r.Normal(members, n, n).Host(backend.Complex128))), ref.Identity(n).Host(backend.Complex128), false))
			pairs := ref.Identity(n).Entries(func(i, _ int, x complex128) complex128 { return x * complex(float64(1+i/2), 0) })
			a := r.Host(ref.FromHost(product(backend.Product{B: backend.Adjoint}, product(backend.Product{}, q, pairs.Host(q.Type)), q)))
			w, err := c.Eigh(a, false, false, true)
			values := r.Read(w[0], err).Data
			singular, err := c.SVD(a, false, true)
			values = append(values, r.Read(singular[0], err).Data...)
			widest := 0.0
			for i := 0; i < len(values); i += 2 {
				widest = max(widest, math.Abs(real(values[i+1]-values[i]))/float64(n/2)/typ.Epsilon())
			}
			t.Log(typ, n, widest, backend.TieRoundoffs(n))
			if !(widest <= backend.TieRoundoffs(n)) {
				t.Errorf("%v, order %d: equal values came out %.1fε apart", typ, n, widest)
			}
		}
	}
}
