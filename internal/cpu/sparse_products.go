package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/sparse"
	"github.com/backsolve/backsolve/internal/shape"
)

// SumRows implements backend.SparseMultiplier.
func (*Backend) SumRows(p *backend.Pattern, v backend.Array) (backend.Array, error) {
	out, err := host.Alloc(v.Type, shape.With(v.Shape, len(v.Shape)-1, p.Rows))
	if err == nil {
		[...]func(backend.Array, *backend.Pattern, backend.Array){
			sparse.SumRows[float32], sparse.SumRows[float64], sparse.SumRows[complex64], sparse.SumRows[complex128],
		}[v.Type](out, p, v)
	}
	return out, err
}

// SparseProduct implements backend.SparseMultiplier.
func (*Backend) SparseProduct(p *backend.Pattern, values, x backend.Array) (backend.Array, error) {
	xBatch, _, k := shape.Split(x.Shape)
	batch, _ := shape.Broadcast(values.Shape[:len(values.Shape)-1], xBatch)
	out, err := host.Alloc(x.Type, shape.Join(batch, p.Rows, k))
	if err == nil {
		[...]func(backend.Array, *backend.Pattern, backend.Array, backend.Array){
			sparse.Product[float32], sparse.Product[float64], sparse.Product[complex64], sparse.Product[complex128],
		}[x.Type](out, p, values, x)
	}
	return out, err
}

// SampledProduct implements backend.SparseMultiplier.
func (*Backend) SampledProduct(p *backend.Pattern, u, v backend.Array, batch []int) (backend.Array, error) {
	out, err := host.Alloc(u.Type, shape.Join(batch, p.Entries()))
	if err == nil {
		[...]func(backend.Array, *backend.Pattern, backend.Array, backend.Array){
			sparse.Sampled[float32], sparse.Sampled[float64], sparse.Sampled[complex64], sparse.Sampled[complex128],
		}[u.Type](out, p, u, v)
	}
	return out, err
}
