package sparse

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// This file moves elements between a front and its parent's. Where it can, four rows share each index. Nothing checks bounds.

func element[T any](row *T, j int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(row), j*int(unsafe.Sizeof(*row))))
}

// scatterUpper adds some rows of an upper triangle to the rows and columns that places names, in a matrix that
// begins with row and column first. It spoils some elements under the diagonal.
func scatterUpper[T backend.Number](part int, places []int32, lo, hi, first int, to, from jet[T]) {
	i := lo
	for ; i+4 <= hi; i += 4 {
		a, b := to.at(part, int(places[i])-first, 0), to.at(part, int(places[i+1])-first, 0)
		c, d := to.at(part, int(places[i+2])-first, 0), to.at(part, int(places[i+3])-first, 0)
		addFour(places[i:], first, a, b, c, d, from.at(part, i, i), int(from.down))
	}
	for ; i < hi; i++ {
		a, p := to.at(part, int(places[i])-first, 0), from.at(part, i, i)
		for j, at := range places[i:] {
			*element(a, int(at)-first) += *element(p, j)
		}
	}
}

// addFour is apart so that its loop has the registers to itself.
//
//go:noinline
func addFour[T backend.Number](places []int32, first int, a, b, c, d, p *T, stride int) {
	q, r, s := element(p, stride), element(p, 2*stride), element(p, 3*stride)
	for j, place := range places {
		at := int(place) - first
		*element(a, at) += *element(p, j)
		*element(b, at) += *element(q, j)
		*element(c, at) += *element(r, j)
		*element(d, at) += *element(s, j)
	}
}

// subtractAt subtracts a multiple of one row from the columns of another that places names, and which begins with column first.
//
//go:noinline
func subtractAt[T backend.Number](to *T, places []int32, first int, weight T, from *T) {
	for j, at := range places {
		*element(to, int(at)-first) -= weight * *element(from, j)
	}
}

// extractRows sets some rows of a square to the rows and columns of another that places names.
func extractRows[T backend.Number](part int, places []int32, lo, hi int, to, from jet[T]) {
	for i := lo; i < hi; i += 4 {
		i1, i2, i3 := min(i+1, hi-1), min(i+2, hi-1), min(i+3, hi-1)
		a, b, c, d := to.at(part, i, 0), to.at(part, i1, 0), to.at(part, i2, 0), to.at(part, i3, 0)
		p, q := from.at(part, int(places[i]), 0), from.at(part, int(places[i1]), 0)
		r, s := from.at(part, int(places[i2]), 0), from.at(part, int(places[i3]), 0)
		for j, at := range places {
			*element(a, j) = *element(p, int(at))
			*element(b, j) = *element(q, int(at))
			*element(c, j) = *element(r, int(at))
			*element(d, j) = *element(s, int(at))
		}
	}
}
