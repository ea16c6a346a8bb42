package cpu

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// spoilHiddenUses fills with NaN the members of grad that make a hidden use of tied vectors.
// See backend.SpectralCotangents.
func spoilHiddenUses(grad backend.Array, c backend.SpectralCotangents) {
	if c.Diagonal.Host != nil {
		[...]func(backend.Array, backend.SpectralCotangents){
			backend.Float32: spoilHidden[float32, float32], backend.Complex64: spoilHidden[complex64, float32],
			backend.Float64: spoilHidden[float64, float64], backend.Complex128: spoilHidden[complex128, float64],
		}[grad.Type](grad, c)
	}
}

func spoilHidden[T backend.Number, R float32 | float64](grad backend.Array, c backend.SpectralCotangents) {
	n, eps, singular := columns(grad), grad.Type.Epsilon(), c.VH.Host != nil
	values, tie := backend.Slice[R](c.Values), R(backend.TieRoundoffs(n)*eps)
	for member := range batchSize(grad.Shape) {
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
				fillNaN(backend.Slice[T](grad)[member*n*n:][:n*n])
				break
			}
		}
	}
}
