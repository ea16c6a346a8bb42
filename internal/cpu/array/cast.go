package array

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

// Cast implements backend.Caster. A complex number is two real ones.
func (*Routines) Cast(x backend.Array, to backend.Type) (backend.Array, error) {
	out, err := host.Alloc(to, x.Shape)
	if err != nil {
		return out, err
	}
	if to.Real() == backend.Float32 {
		cast(backend.Slice[float32](out), backend.Slice[float64](x))
	} else {
		cast(backend.Slice[float64](out), backend.Slice[float32](x))
	}
	return out, nil
}

func cast[To, From float32 | float64](dst []To, src []From) {
	parallel.For(len(dst), 1, func(lo, hi int) {
		for i, v := range src[lo:hi] {
			dst[lo+i] = To(v)
		}
	})
}
