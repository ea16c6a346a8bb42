package spectral

import (
	"errors"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A gradRule writes the gradient of a decomposition, in lanes.
type gradRule func(e *lanes.Solver, grad backend.Array, g backend.SpectralCotangents)

func (e *engine[T]) grad(rule gradRule, g backend.SpectralCotangents) (backend.Array, error) {
	if e.lanes == nil || host.Columns(g.U) > gradLaneOrders[g.U.Type] || host.BatchSize(g.U.Shape) < e.lanes.Width() {
		return backend.Array{}, errors.ErrUnsupported
	}
	return host.Compute(g.U.Type, g.U.Shape, func(grad backend.Array) error {
		rule(e.lanes, grad, g)
		switch {
		case g.Diagonal.Host == nil:
		case grad.Type.Real() == backend.Float32:
			spoilHiddenUses[T, float32](grad, g)
		default:
			spoilHiddenUses[T, float64](grad, g)
		}
		return nil
	})
}

// spoilHiddenUses fills with NaN the members of grad that make a hidden use of tied vectors.
// See backend.SpectralCotangents. R is the real type of T.
func spoilHiddenUses[T backend.Number, R float32 | float64](grad backend.Array, c backend.SpectralCotangents) {
	n, eps, singular := host.Columns(grad), grad.Type.Epsilon(), c.VH.Host != nil
	values, tie := backend.Slice[R](c.Values), R(backend.TieRoundoffs(n)*eps)
	for member := range host.BatchSize(grad.Shape) {
		w := values[member*n:][:n] // They are sorted.
		width := tie * max(w[0], -w[0], w[n-1])
		tied := singular && w[n-1] <= width
		for i := 1; i < n && !tied; i++ {
			gap := w[i] - w[i-1]
			tied = gap <= width && -gap <= width
		}
		if !tied {
			continue
		}
		nonzero := func(a backend.Array) bool {
			return a.Host != nil && slices.ContainsFunc(backend.Slice[T](a)[member*n*n:][:n*n], func(x T) bool { return x != 0 })
		}
		d, used, floor := backend.Slice[T](c.Diagonal)[member*n:][:n], nonzero(c.DU) || nonzero(c.DVH), 0.0
		for _, x := range d {
			floor = max(floor, math.Sqrt(eps)*math.Abs(scalar.Real(x)))
		}
		for at := range n * n {
			i, j := at/n, at%n
			zero, difference := singular && w[j] <= width, scalar.Real(d[i])
			if used && !zero {
				difference -= scalar.Real(d[j])
			}
			if (i != j || zero && grad.Type.IsComplex()) && max(w[i]-w[j], w[j]-w[i]) <= width && math.Abs(difference) > floor {
				scalar.FillNaN(backend.Slice[T](grad)[member*n*n:][:n*n])
				break
			}
		}
	}
}
