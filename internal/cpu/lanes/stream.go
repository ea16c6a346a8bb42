package lanes

import (
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

const (
	// streamBytes is the size from which a result is written past the caches. Fresh memory is in none
	// of them, so a plain store would first read it, and would evict the operands that the next op needs.
	streamBytes = 4 << 20
	// stageBytes is enough to repay a call, and so little that the writes overlap the next arithmetic.
	stageBytes = 4096
	cacheLine  = 64
)

// A stream fills memory from start to end, through a buffer, in whole cache lines that it does not cache.
type stream struct {
	kernels *kernel.Lanes
	args    kernel.LaneArgs
	to      []byte // what is left to write
	buffer  []byte
	waiting int // bytes at the buffer's start
}

func (e *Solver) newStream(to []byte, room int) *stream {
	return &stream{kernels: e.kernels, to: to, buffer: pool.Get[byte](cacheLine + room)}
}

// room is where the next bytes go.
func (s *stream) room() []byte { return s.buffer[s.waiting:] }

// advance takes n bytes from the room.
func (s *stream) advance(n int) {
	ready := s.buffer[:s.waiting+n]
	head := copy(s.to[:min(len(s.to), int(-address(s.to)%cacheLine))], ready)
	ready, s.to = ready[head:], s.to[head:]
	if lines := len(ready) / cacheLine; lines > 0 {
		s.args.Y.At, s.args.X.At, s.args.Width = address(s.to), address(ready), lines
		s.kernels.Stream(&s.args)
		ready, s.to = ready[lines*cacheLine:], s.to[lines*cacheLine:]
	}
	s.waiting = copy(s.buffer, ready)
}

// close writes what is left, and makes it all visible to other threads and devices.
func (s *stream) close() {
	s.kernels.Fence(&s.args)
	copy(s.to, s.buffer[:s.waiting])
	pool.Put(s.buffer)
}
