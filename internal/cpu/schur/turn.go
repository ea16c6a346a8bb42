package schur

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A band is the part of some rows, or of some columns, that a small unitary U has yet to be applied to.
type band[T backend.Number] struct {
	dense.Mat[T]
	length int
	rows   bool
}

func rowsOf[T backend.Number](x dense.Mat[T], length int) band[T] { return band[T]{x, length, true} }

func columnsOf[T backend.Number](x dense.Mat[T], length int) band[T] {
	return band[T]{x, length, false}
}

// turnOutside finishes a similarity by U that has been made within the window [first, first + m) of the block [lo, hi).
func (s *Solver[T]) turnOutside(f form[T], lo, hi, first, m int, u dense.Mat[T], workers int) {
	top, right := f.reach(lo, hi)
	s.turn(m, u, workers, rowsOf(f.t.From(first, first+m), right-first-m), columnsOf(f.t.From(top, first), first-top),
		columnsOf(f.z.From(0, first), f.n*count(f.whole())))
}

// stripLength is how much of a band is multiplied at a time, from a copy that stays in the first cache.
const stripLength = 96

// turn sets each band X of m rows to Uᴴ·X, and each of m columns to X·U. No element's rounding depends on the band's length.
func (s *Solver[T]) turn(m int, u dense.Mat[T], workers int, bands ...band[T]) {
	var all [3]band[T]
	copy(all[:], bands)
	strips, length := 0, 0
	for _, b := range all {
		strips, length = strips+scalar.CeilDiv(b.length, stripLength), length+b.length
	}
	if workers > 1 {
		workers = min(workers, parallel.Workers(s.blocked.Nanoseconds(m*m*length, 0)))
	}
	if workers == 1 {
		s.turnStrips(m, u, all, 0, 1)
		return
	}
	shared, parts := all, min(workers, strips)
	parallel.Each(parts, parts, func(part int) { s.turnStrips(m, u, shared, part, parts) })
}

// turnStrips is turn for one of some parts, which are dealt the strips in turn.
func (s *Solver[T]) turnStrips(m int, u dense.Mat[T], bands [3]band[T], part, parts int) {
	k, strip, stride := &s.blocked.Kernels, 0, scalar.RoundUp(m, s.blocked.Kernels.Lanes)
	buffer := pool.Get[T](stride * stripLength)
	for _, b := range bands {
		for at := 0; at < b.length; at, strip = at+stripLength, strip+1 {
			switch n := min(stripLength, b.length-at); {
			case strip%parts != part:
			case b.rows:
				k.Copy(m, n, &buffer[0], stripLength, k.TileCols, b.At(0, at), b.Down, 1)
				k.Multiply(m, n, m, u.At(0, 0), 1, u.Down, &buffer[0], stripLength, k.TileCols, b.At(0, at), b.Down, 1, kernel.ConjA)
			default:
				k.Copy(n, m, &buffer[0], stride, k.TileCols, b.At(at, 0), b.Down, 1)
				k.Multiply(n, m, m, &buffer[0], stride, 1, u.At(0, 0), u.Down, k.TileCols, b.At(at, 0), b.Down, 1, 0)
			}
		}
	}
	pool.Put(buffer)
}
