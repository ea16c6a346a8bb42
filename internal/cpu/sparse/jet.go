package sparse

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A jet is a dense matrix with its mixed derivatives along m directions: a polynomial in ε₁, …, εₘ, where each εᵢ² is 0.
// Its 2ᵐ coefficients, the parts, are matrices of one layout, and the bits of a part's number say which εᵢ it goes with.
// With no direction it is a plain matrix.
//
// Every derivative of the factorization is so the work of the factorization's own algorithms, on the same kernels.
// They find the parts in ascending order, since each needs only those whose bits it has.
type jet[T backend.Number] struct {
	base         *T
	offset, step int // to the first element, and from one part to the next
	strides
}

// strides are short, to keep a jet to the four words that the compiler holds in registers.
type strides struct{ down, by int32 }

func newJet[T backend.Number](data []T, offset, stride, step int) jet[T] {
	return jet[T]{unsafe.SliceData(data), offset, step, strides{int32(stride), 1}}
}

func (a jet[T]) at(part, i, j int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(a.base), (a.offset+part*a.step+i*int(a.down)+j*int(a.by))*int(unsafe.Sizeof(*a.base))))
}

// row returns the first n elements of a contiguous row.
func (a jet[T]) row(part, i, n int) []T { return unsafe.Slice(a.at(part, i, 0), n) }

func (a jet[T]) from(i, j int) jet[T] {
	return jet[T]{a.base, a.offset + i*int(a.down) + j*int(a.by), a.step, a.strides}
}

func (a jet[T]) transposed() jet[T] { return jet[T]{a.base, a.offset, a.step, strides{a.by, a.down}} }

func (a jet[T]) part(part int) dense.Mat[T] {
	return dense.Mat[T]{Base: a.base, Offset: a.offset + part*a.step, Down: int(a.down), By: int(a.by)}
}

// jets does their arithmetic, a part at a time. It calls the kernels itself on the many small fronts.
type jets[T backend.Number] struct {
	dense *dense.Blocked[T]
	parts int
}

// Further options of subtract.
const (
	upperOnly kernel.Mode = 1 << (8 + iota) // leaves the rest of C with arbitrary content
	skipFirst                               // leaves out the term with A's part 0
	skipLast                                // leaves out the term with B's part 0
)

// smallTerms is the most multiply-adds that repay neither packing nor threads.
const smallTerms = 1 << 19

// subtract does C ← C − A·B in one part, for an m×n C and an A of k columns. The rows of B and C are contiguous.
func (x jets[T]) subtract(part, m, n, k int, c, a, b jet[T], options kernel.Mode, workers int) {
	if m == 0 || n == 0 || k == 0 {
		return
	}
	kernels, mode := &x.dense.Kernels, kernel.Add|options&(kernel.ConjA|kernel.ConjB)
	for left := part; ; left = (left - 1) & part { // every subset
		switch right := part ^ left; {
		case left == 0 && options&skipFirst != 0, right == 0 && options&skipLast != 0:
		case m*n*k > smallTerms || n*k > smallTerms/32:
			g := dense.Gemm[T]{M: m, N: n, K: k, C: c.part(part), A: a.part(left), B: b.part(right), Scale: -1, Mode: mode}
			if options&upperOnly != 0 {
				g.Part = backend.Upper
			}
			x.dense.Multiply(&g, workers)
		default:
			height := m
			if options&upperOnly != 0 {
				height = 2 * kernel.TileRows
			}
			for i := 0; i < m; i += height {
				j := i &^ (lineElements - 1)
				kernels.Multiply(min(height, m-i), n-j, k, a.at(left, i, 0), int(a.down), int(a.by),
					b.at(right, 0, j), int(b.down), kernels.TileCols, c.at(part, i, j), int(c.down), -1, mode)
			}
		}
		if left == 0 {
			return
		}
	}
}

// substitute does B ← U⁻¹·B in one part, or U⁻ᴴ·B, for an upper triangle U of order n and a B of k columns.
// U's parts but the first must be zero under the diagonal.
func (x jets[T]) substitute(part, n, k int, u, b jet[T], adjoint bool, workers int) {
	if k == 0 {
		return
	}
	if part != 0 && adjoint {
		x.subtract(part, n, k, n, b, u.transposed(), b, kernel.ConjA|skipFirst, workers)
	} else if part != 0 {
		x.subtract(part, n, k, n, b, u, b, skipFirst, workers)
	}
	switch last := n - 1; {
	case n > 64 || n*n*k > smallTerms:
		op := backend.Plain
		if adjoint {
			op = backend.Adjoint
		}
		x.dense.Substitute(dense.NewTriangle(n, u.part(0), backend.Upper, op), k, b.part(part), workers)
	case k == 1 && b.down == 1 && n <= fewPivots:
		substituteVector(u, b.row(part, 0, n), adjoint)
	case adjoint:
		x.dense.Kernels.Substitute(0, n, k, u.at(0, 0, 0), 1, int(u.down), b.at(part, 0, 0), int(b.down), kernel.ConjA)
	default:
		x.dense.Kernels.Substitute(0, n, k, u.at(0, last, last), -int(u.down), -1, b.at(part, last, 0), -int(b.down), 0)
	}
}

// fewPivots is the greatest order at which scalar code substitutes for one vector faster than the kernel does.
const fewPivots = 48

// substituteVector is substitute for a contiguous vector, without the terms of U's later parts.
func substituteVector[T backend.Number](u jet[T], x []T, adjoint bool) {
	for i := 0; i < len(x) && adjoint; i++ {
		row := u.row(0, i, len(x))
		known := scalar.Shrink(x[i], row[i])
		x[i] = known
		for j := i + 1; j < len(x); j++ {
			x[j] -= scalar.Conj(row[j]) * known
		}
	}
	for i := len(x) - 1; i >= 0 && !adjoint; i-- {
		row, sum := u.row(0, i, len(x)), x[i]
		for j := len(x) - 1; j > i; j-- { // The latest unknown comes last, so the rows overlap.
			sum -= row[j] * x[j]
		}
		x[i] = scalar.Shrink(sum, row[i])
	}
}

// half returns where to split n > kernel.TileRows rows, so that the first fill whole register tiles.
func half(n int) int { return scalar.RoundUp(n/2, kernel.TileRows) }
