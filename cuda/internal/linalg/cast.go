package linalg

import "github.com/backsolve/backsolve/internal/backend"

var (
	_ backend.Caster = Backend{}

	castKernel = newKernel("cast.cu")
)

// Cast implements backend.Caster. A complex number is two real ones.
func (b Backend) Cast(x backend.Array, to backend.Type) (backend.Array, error) {
	count := x.Size() * (1 + flag(to.IsComplex()))
	return b.fill(to, x.Shape, func(r run, out ptr) {
		r.t = to.Real()
		launch(r, castKernel, threads(count), struct {
			out, x ptr
			count  int
		}{out, r.address(x), count})
	})
}
