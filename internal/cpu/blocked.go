package cpu

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/divide"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// typed is what the algorithms offer, whatever their element type.
type typed interface {
	backend.Solvers
	spectral
	backend.Exponentials
	Product(p backend.Product, factors ...backend.Array) (backend.Array, error)
}

// blocking sizes the pieces that the algorithms work on. The results of a sum
// depend on it, and never on the number of threads.
type blocking struct {
	whole int // the largest matrix that is factored or solved in one piece
	tile  int // tiles of a larger one have a multiple of this side
	depth int // terms that a product sums in registers
	width int // bytes in a row of the block of B that stays in the second cache
}

// cacheBlocking suits a first cache of 32 KB and a second of 512 KB, or more.
var cacheBlocking = blocking{whole: 192, tile: 48, depth: 256, width: 1024}

// tileSide is the side of the tiles of a matrix of order n: enough of them to
// share among threads, each large enough to repay packing.
func (b blocking) tileSide(n int) int {
	if n <= b.whole {
		return n
	}
	return b.tile * min(max(n/(7*b.tile), 2), 5)
}

// blocked runs the blocked algorithms for one element type. Helpers hold it in a field,
// because each type that embeds it has all its methods compiled again.
type blocked[T backend.Number] struct {
	blocking
	kernels kernel.Blocks[T]
	passes  kernel.Passes[T]
	divide  *divide.Solver
	size    int // of an element, in bytes
}

func newBlocked[T backend.Number](set kernel.Set, b blocking) *blocked[T] {
	return &blocked[T]{
		blocking: b, kernels: kernel.BlocksOf[T](set), passes: kernel.PassesOf[T](set),
		divide: divide.New(set, backend.TypeOf[T]().Epsilon()), size: int(unsafe.Sizeof(T(0))),
	}
}

const (
	lineBytes = 64
	// narrowBytes is the widest row that is too short to repay copying the other operand.
	narrowBytes = 128
	// farBytes is the stride from which consecutive rows crowd into few cache sets and pages.
	farBytes = 1024
)

func (e *blocked[T]) narrow(cols int) bool { return cols*e.size <= narrowBytes }
func (e *blocked[T]) far(stride int) bool  { return stride*e.size >= farBytes }

// nanoseconds estimates the time of some multiply-adds and of touching some elements.
func (e *blocked[T]) nanoseconds(terms, elements int) int {
	return 30 + terms/(16*e.kernels.Lanes)*4 + elements*e.size/8
}

// stride pads a row to whole vectors, and to an odd number of cache lines once it is long.
func (e *blocked[T]) stride(cols int) int {
	if e.narrow(cols) {
		return roundUp(cols, e.kernels.Lanes)
	}
	return (ceilDiv(cols*e.size, lineBytes) | 1) * lineBytes / e.size
}

// scratch returns a padded matrix of arbitrary content, and the buffer to give to pool.Put.
func (e *blocked[T]) scratch(rows, cols int) (mat[T], []T) {
	stride := e.stride(cols)
	buffer := pool.Get[T](rows * stride)
	return rowMajor(buffer, 0, stride), buffer
}

// columnBlocks returns the arguments with which share cuts k right-hand sides into blocks.
// No block is narrow unless the whole is, or equal columns would round differently.
func (e *blocked[T]) columnBlocks(k, workers int) (unit, blocks int) {
	unit = 2 * narrowBytes / e.size
	return unit, max(1, min(max(ceilDiv(k*e.size, e.width), workers), k/unit))
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
func roundUp(n, d int) int { return ceilDiv(n, d) * d }

// share returns the i-th of some nearly equal parts of [0, n), cut at multiples of unit.
func share(n, unit, parts, i int) (lo, hi int) {
	units := ceilDiv(n, unit)
	return i * units / parts * unit, min((i+1)*units/parts*unit, n)
}
