package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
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

// orders holds the greatest order of a matrix that goes to lanes, for each backend.Type. Complex members gain the most from lanes.
type orders [4]int

var expmOrders = orders{24, 16, 24, 20}

// solverOrders depend on the size of the second cache. The field vector is for a triangular matrix with one right-hand side.
type solverOrders struct{ lu, cholesky, triangular, vector orders }

// solverOrdersFor gives the limits found with 512 KB, or with the 1 MB that comes with AVX-512.
func solverOrdersFor(set kernel.Set) *solverOrders {
	if set == kernel.AVX512 {
		return &solverOrders{orders{88, 64, 80, 64}, orders{92, 68, 80, 80}, orders{64, 36, 64, 48}, orders{176, 128, 96, 96}}
	}
	return &solverOrders{orders{56, 44, 80, 64}, orders{72, 56, 80, 80}, orders{44, 26, 64, 48}, orders{96, 96, 96, 96}}
}

// planeBytes is the size of a member's real parts.
func planeBytes(a backend.Array) int { return host.Elements(a) * a.Type.Real().Size() }

func (e *engine[T]) suitsSquare(a backend.Array, most orders) bool {
	return host.Columns(a) <= most[a.Type] && e.lanes.IsFilledBy(a.Shape)
}

// suitsQR asks for fewer members, since the blocked QR has a high fixed cost.
func (e *engine[T]) suitsQR(a backend.Array) bool {
	return e.lanes != nil && host.Columns(a) <= laneOrder && host.Elements(a) <= laneElements && host.BatchSize(a.Shape) >= e.lanes.Width()
}

// suitsFactors reports whether interleaved factors should be applied to b as they lie. A member
// that several right-hand sides share does better with them all as its columns.
func suitsFactors(a, b backend.Array) bool {
	_, rows, _ := shape.Split(a.Shape)
	return rows*host.Columns(b) <= laneElements && shape.Size(host.JointBatch(a, b)) == host.BatchSize(a.Shape)
}

// suitsSolve allows for a wider b than suitsTriangular, since the other way must first separate the factors.
func suitsSolve(lu, b backend.Array) bool {
	return planeBytes(b) <= 4*laneBytes && suitsFactors(lu, b)
}

func (e *engine[T]) suitsTriangular(a, b backend.Array) bool {
	if host.Columns(b) == 1 && host.BatchSize(a.Shape) == host.BatchSize(b.Shape) {
		return host.Columns(a) <= e.most.vector[a.Type] && e.lanes.FillsVectors(a.Shape) && suitsFactors(a, b)
	}
	return e.suitsSquare(a, e.most.triangular) && planeBytes(b) <= laneBytes && suitsFactors(a, b)
}

func (e *engine[T]) suitsProduct(p backend.Product, a, b backend.Array) bool {
	_, m, n := shape.Split(p.Shape)
	if !e.lanes.FillsVectors(p.Shape) || max(m, n) > laneOrder || shape.Size(host.JointBatch(a, b)) > host.BatchSize(p.Shape) {
		return false
	}
	if host.Elements(a) == m {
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
	return e.lanes.IsFilledBy(p.Shape) && (host.Elements(a)+host.Elements(b)+m*n)*e.Size <= limit
}
