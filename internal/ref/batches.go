package ref

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// FromResult is FromHost for the results of a back end's method.
func FromResult(x backend.Array, err error) (Array, error) {
	if err != nil {
		return Array{}, err
	}
	return FromHost(x), nil
}

// Banded returns a with zeros outside a band.
func Banded(a Array, below, above int) Array {
	return Matrix(a.Rows(), a.Cols(), func(i, j int) complex128 {
		if j < i-below || j > i+above {
			return 0
		}
		return a.At(i, j)
	})
}

// Stacked returns the members as an array with the given batch axes.
func (r Rig) Stacked(batch []int, members ...Array) backend.Array {
	return r.Host(Stack(batch, members...))
}

// Randoms returns a batch of random matrices, as an array and one by one.
func (r Rig) Randoms(batch []int, m, n int) (backend.Array, []Array) {
	a := r.Normal(shape.Join(batch, m, n)...)
	return r.Host(a), a.Members()
}

// Gaussian returns a batch of random matrices with a number added to each diagonal.
func Gaussian[T backend.Number](count, m, n int, diagonal float64) backend.Array {
	t := backend.TypeOf[T]()
	return Normals(t, 1, count, m, n).Entries(func(i, j int, x complex128) complex128 {
		if i == j {
			return x + complex(diagonal, 0)
		}
		return x
	}).Host(t)
}
