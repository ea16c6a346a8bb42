package dense

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// Blocking sizes the pieces that the algorithms work on. The results of a sum
// depend on it, and never on the number of threads.
type Blocking struct {
	Whole int // the largest matrix that is factored or solved in one piece
	Tile  int // tiles of a larger one have a multiple of this side
	Depth int // terms that a product sums in registers
	Width int // bytes in a row of the block of B that stays in the second cache
}

// CacheBlocking suits a first cache of 32 KB and a second of 512 KB, or more.
var CacheBlocking = Blocking{Whole: 192, Tile: 48, Depth: 256, Width: 1024}

// tileSide is the side of the tiles of a matrix of order n: enough of them to
// share among threads, each large enough to repay packing.
func (b Blocking) tileSide(n int) int {
	if n <= b.Whole {
		return n
	}
	return b.Tile * min(max(n/(7*b.Tile), 2), 5)
}

// Blocked runs the blocked algorithms for one element type, and is safe to share. A method with a count of workers shares
// its work among that many threads, and gives the same bits for any count. Matrices have contiguous rows unless a method allows more.
// Helpers hold it in a field, because each type that embeds it has all its methods compiled again.
type Blocked[T backend.Number] struct {
	Blocking
	Kernels kernel.Blocks[T]
	Size    int // of an element, in bytes
	add     elementwise.Func[T]
}

// NewBlocked returns the algorithms for a set that this CPU can run. Outside tests, b is CacheBlocking.
func NewBlocked[T backend.Number](set kernel.Set, b Blocking) *Blocked[T] {
	return &Blocked[T]{Blocking: b, Kernels: kernel.BlocksOf[T](set), Size: int(unsafe.Sizeof(T(0))), add: elementwise.For[T](set).Fn[backend.Add]}
}

const (
	// narrowBytes is the widest row that is too short to repay copying the other operand.
	narrowBytes = 128
	// farBytes is the stride from which consecutive rows crowd into few cache sets and pages.
	farBytes = 1024
)

func (e *Blocked[T]) narrow(cols int) bool { return cols*e.Size <= narrowBytes }

func (e *Blocked[T]) far(stride int) bool { return stride*e.Size >= farBytes }

// Nanoseconds estimates the time of some multiply-adds and of touching some elements.
func (e *Blocked[T]) Nanoseconds(terms, elements int) int {
	return 30 + terms/(16*e.Kernels.Lanes)*4 + elements*e.Size/8
}

// Stride pads a row to whole vectors, and to an odd number of cache lines once it is long.
func (e *Blocked[T]) Stride(cols int) int {
	if e.narrow(cols) {
		return scalar.RoundUp(cols, e.Kernels.Lanes)
	}
	return (scalar.CeilDiv(cols*e.Size, host.LineBytes) | 1) * host.LineBytes / e.Size
}

// Scratch returns a padded matrix of arbitrary content, and the buffer to give to pool.Put.
func (e *Blocked[T]) Scratch(rows, cols int) (Mat[T], []T) {
	stride := e.Stride(cols)
	buffer := pool.Get[T](rows * stride)
	return RowMajor(buffer, 0, stride), buffer
}

// ColumnBlocks returns the arguments with which parallel.Part cuts k right-hand sides into blocks.
// No block is narrow unless the whole is, or equal columns would round differently.
func (e *Blocked[T]) ColumnBlocks(k, workers int) (unit, blocks int) {
	unit = 2 * narrowBytes / e.Size
	return unit, max(1, min(max(scalar.CeilDiv(k*e.Size, e.Width), workers), k/unit))
}
