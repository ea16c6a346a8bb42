package lanes

import (
	"runtime"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// outer is Product for columns times rows, which is the gradient of a solve with one right-hand
// side. It has too little arithmetic to repay interleaving, so its vectors lie along the rows of c.
// It reports false, and does nothing, if a factor's members are unevenly spaced.
func (e *Solver) outer(c backend.Array, p backend.Product, factors []backend.Array) bool {
	batch, m, n := shape.Split(c.Shape)
	batchX, _, _ := shape.Split(factors[0].Shape)
	batchY, _, _ := shape.Split(factors[1].Shape)
	loop, size := shape.NewLoop(batch, batchX, batchY), e.typ.Size()
	if len(loop.Dims) > 1 {
		return false
	}
	mask := diagonalMask(m, n, size, p.Mask)
	signX, signY := e.imaginarySign(p.A), e.imaginarySign(p.B)
	common := kernel.OuterArgs{
		Pairs: len(factors) / 2, ColumnBytes: m * size, RowBytes: n * size,
		NextX: loop.Strides[0][0] * m * size, NextY: loop.Strides[1][0] * n * size, Mask: address(mask[m*size:]),
		Scales: [2][2]float64{{p.Scale, signY * p.Scale}, {-signX * signY * p.Scale, signX * p.Scale}},
	}
	member := m * n * size
	// A short row's store runs on into what follows, so the last members of a range go through a stream.
	// In a large result, they all do.
	streamed := (max(0, kernel.DirectBytes-n*size) + member - 1) / member
	if len(c.Host) >= streamBytes {
		streamed = loop.Size()
	}
	parallel.For(loop.Size(), 2+member/32, func(lo, hi int) {
		args := common
		run := func(to []byte, first, members int) {
			for i := range args.Pairs {
				args.X[i], args.Y[i] = address(factors[2*i].Host[first*args.NextX:]), address(factors[2*i+1].Host[first*args.NextY:])
			}
			if args.C, args.Members = address(to), members; members > 0 {
				e.kernels.Outer(&args)
			}
		}
		tail := max(lo, hi-streamed)
		run(c.Host[lo*member:], lo, tail-lo)
		if tail == hi {
			return
		}
		each := min(hi-tail, max(1, stageBytes/member))
		s := e.newStream(c.Host[tail*member:hi*member], each*member+kernel.DirectBytes)
		for first := tail; first < hi; first += each {
			members := min(each, hi-first)
			run(s.room(), first, members)
			s.advance(members * member)
		}
		s.close()
	})
	runtime.KeepAlive(factors)
	pool.Put(mask)
	return true
}

// diagonalMask returns an element for each column − row from −m up: all ones within t, and zero outside.
func diagonalMask(m, n, size int, t backend.Triangle) []byte {
	mask := pool.Get[byte]((m+n)*size + kernel.DirectBytes)
	clear(mask)
	lo, hi := t.Band(max(m, n))
	for i := max(0, m+lo) * size; i < (m+min(n, hi+1))*size; i++ {
		mask[i] = 0xff
	}
	return mask
}
