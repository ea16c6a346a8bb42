package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// Lanes save the fixed cost of each member and waste no part of a vector, but they transpose
// every element and need room for many members in the cache. These limits are where the two
// ways took equal time.
const (
	laneOrder    = 48   // of a matrix in a product or a QR factorization
	laneElements = 4096 // in any operand's member
	laneBytes    = 1024 // in a member, where transposing is most of the work
)

// orders are the greatest of a matrix, for each backend.Type. Complex members gain the most from lanes.
type orders [4]int

var (
	spectrumOrders     = orders{96, 80, 80, 64}
	spectralGradOrders = orders{48, 32, 48, 32}
	expmOrders         = orders{24, 16, 24, 20}
)

// solverOrders depend on the size of the second cache. Vector is for a triangular matrix with one right-hand side.
type solverOrders struct{ lu, cholesky, triangular, vector orders }

// solverOrdersFor gives the limits found with 512 KB, or with the 1 MB that comes with AVX-512.
func solverOrdersFor(set kernel.Set) *solverOrders {
	if set == kernel.AVX512 {
		return &solverOrders{orders{88, 64, 80, 64}, orders{92, 68, 80, 80}, orders{64, 36, 64, 48}, orders{176, 128, 96, 96}}
	}
	return &solverOrders{orders{56, 44, 80, 64}, orders{72, 56, 80, 80}, orders{44, 26, 64, 48}, orders{96, 96, 96, 96}}
}

func batchSize(s []int) int { return shape.Size(s[:len(s)-2]) }

func columns(a backend.Array) int { return a.Shape[len(a.Shape)-1] }

func elements(a backend.Array) int { return shape.Size(a.Shape[len(a.Shape)-2:]) }

// planeBytes is the size of a member's real parts.
func planeBytes(a backend.Array) int { return elements(a) * a.Type.Real().Size() }

func jointBatch(a, b backend.Array) []int {
	batch, _ := shape.Broadcast(a.Shape[:len(a.Shape)-2], b.Shape[:len(b.Shape)-2])
	return batch
}

// fills reports whether an array has enough members to repay setting up the lanes.
func (e bySize[T]) fills(s []int) bool { return batchSize(s) >= 2*e.lanes.Width() }

func (e bySize[T]) suitsSquare(a backend.Array, most orders) bool {
	return columns(a) <= most[a.Type] && e.fills(a.Shape)
}

// suitsQR asks for fewer members, since the blocked QR has a high fixed cost.
func (e bySize[T]) suitsQR(a backend.Array) bool {
	return columns(a) <= laneOrder && elements(a) <= laneElements && batchSize(a.Shape) >= e.lanes.Width()
}

// suitsSpectrum asks for the fewest members, since one at a time they iterate without vectors.
func (e bySize[T]) suitsSpectrum(a backend.Array) bool {
	batch, m, n := shape.Split(a.Shape)
	members, most := shape.Size(batch), spectrumOrders[a.Type]
	if m*n*e.size <= 2*laneBytes {
		members *= 4
	}
	return m*n <= most*most && members >= e.lanes.Width()
}

// suitsFactors reports whether interleaved factors should be applied to b as they lie. A member
// that several right-hand sides share does better with them all as its columns.
func suitsFactors(a, b backend.Array) bool {
	_, rows, _ := shape.Split(a.Shape)
	return rows*columns(b) <= laneElements && shape.Size(jointBatch(a, b)) == batchSize(a.Shape)
}

// suitsSolve allows for a wider b than suitsTriangular, since the other way must first separate the factors.
func suitsSolve(lu, b backend.Array) bool {
	return planeBytes(b) <= 4*laneBytes && suitsFactors(lu, b)
}

func (e bySize[T]) suitsTriangular(a, b backend.Array) bool {
	if columns(b) == 1 && batchSize(a.Shape) == batchSize(b.Shape) {
		return columns(a) <= e.most.vector[a.Type] && e.fills(a.Shape) && suitsFactors(a, b)
	}
	return e.suitsSquare(a, e.most.triangular) && planeBytes(b) <= laneBytes && suitsFactors(a, b)
}

func (e bySize[T]) suitsProduct(p backend.Product, a, b backend.Array) bool {
	_, m, n := shape.Split(p.Shape)
	if !e.fills(p.Shape) || max(m, n) > laneOrder || shape.Size(jointBatch(a, b)) > batchSize(p.Shape) {
		return false
	}
	if elements(a) == m {
		return true // an outer product transposes nothing
	}
	// The blocked product likes long rows that it need neither copy nor mask.
	limit := laneBytes
	if p.B.Transposes() || n == 1 {
		limit *= 2
	}
	if p.Mask != backend.Full {
		limit *= 2
	}
	return (elements(a)+elements(b)+m*n)*e.size <= limit
}
