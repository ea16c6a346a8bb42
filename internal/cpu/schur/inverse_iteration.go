package schur

import (
	"math"
	"math/cmplx"

	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// loadHessenberg sets X to the Hessenberg form of a member, unbalanced and with a norm near 1, and Z to its basis. It returns the power of two that it divided by.
func (p *problem[T]) loadHessenberg(member int) (exponent int) {
	p.blocked.Copy(p.n, p.n, p.x, p.matrix(member))
	exponent = normalize(p.n, p.x)
	setIdentity(p.n, p.z)
	p.reduce(form[T]{p.n, p.x, p.z}, p.workers)
	return exponent
}

// iterateInversely replaces the unit vector v with one that has the least residual for a value, after loadHessenberg.
// It is the last resort for a value that the balanced matrix cannot tell from others. With H − λ = L·U, it solves
// with Uᴴ and then U, since a step with H − λ alone can raise the residual of an ill-conditioned value.
// It returns the product of the old vector with the new one.
func (p *problem[T]) iterateInversely(v []complex128, value complex128) (overlap complex128) {
	n, buffer := p.n, pool.Get[complex128](p.n*(p.n+1))
	defer pool.Put(buffer)
	u, x, floor := dense.RowMajor(buffer, 0, n), buffer[n*n:], p.epsilon*greatest(n, p.x)
	for j := range x { // Alone, v may have nothing along the vector that is sought.
		x[j] = complex(0x1p-30*math.Sin(float64(1+j*j)), 0)
	}
	for i := range n {
		for j := range n {
			*u.At(i, j) = wide(*p.x.At(i, j))
			x[j] += cmplx.Conj(wide(*p.z.At(i, j))) * v[i]
		}
		*u.At(i, i) -= value
	}
	for k := range n {
		if k+1 < n && square(*u.At(k+1, k)) > square(*u.At(k, k)) {
			scalar.Exchange(u.Row(k, n), u.Row(k+1, n))
		}
		if size(*u.At(k, k)) < floor {
			*u.At(k, k) = complex(floor, 0)
		}
		if k+1 < n {
			scalar.SubtractMultiple(u.Row(k+1, n)[k:], *u.At(k+1, k) / *u.At(k, k), u.Row(k, n)[k:])
		}
	}
	divide := func(k int, pivot complex128) {
		if x[k] /= pivot; size(x[k]) > 0x1p200 {
			for i := range x {
				x[i] *= 0x1p-200
			}
		}
	}
	for range 2 {
		for k := range n {
			divide(k, cmplx.Conj(*u.At(k, k)))
			for j := k + 1; j < n; j++ {
				x[j] -= cmplx.Conj(*u.At(k, j)) * x[k]
			}
		}
		for k := n - 1; k >= 0; k-- {
			for j := k + 1; j < n; j++ {
				x[k] -= *u.At(k, j) * x[j]
			}
			divide(k, *u.At(k, k))
		}
	}
	old := buffer[:copy(buffer, v)]
	for i := range n {
		v[i] = 0
		for j, element := range x {
			v[i] += wide(*p.z.At(i, j)) * element
		}
	}
	standardizeVector(v)
	for i, element := range old {
		overlap += cmplx.Conj(element) * v[i]
	}
	return overlap
}
