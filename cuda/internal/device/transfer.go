package device

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// Transfers pass through a ring of pinned slots, so that copying one piece in Go
// overlaps with moving the others across the bus. Small pieces share a slot.
const (
	slots       = 4
	slotBytes   = 4 << 20
	copierBytes = slotBytes / 4 // for each goroutine: one alone is slower than the bus
)

type staging struct {
	memory []byte
	idle   [slots]nvidia.Handle // events that follow the last transfer through each slot
	taken  int                  // bytes of the ring that uploads have passed since the device was last idle
}

func (s *Session) openStaging() {
	d := s.Device
	var p unsafe.Pointer
	if !s.OK() || !s.check(d.driver.AllocHost(&p, slots*slotBytes), "allocating pinned memory") {
		return
	}
	d.onClose(func() { d.driver.FreeHost(p) })
	d.staging.memory = unsafe.Slice((*byte)(p), slots*slotBytes)
	for i := range d.staging.idle {
		if s.check(d.driver.CreateEvent(&d.staging.idle[i], nvidia.EventDisableTiming), "creating an event") {
			d.onClose(func() { d.driver.DestroyEvent(d.staging.idle[i]) })
		}
	}
}

// room returns pinned memory for up to the given number of bytes from a position on, and the position after it.
func (st *staging) room(position, bytes int) (memory []byte, next int) {
	const alignment = 16
	bytes = min(bytes, slotBytes-position%slotBytes)
	return st.memory[position%len(st.memory):][:bytes], (position + bytes + alignment - 1) &^ (alignment - 1)
}

// event returns the event of the slot that holds a position.
func (st *staging) event(position int) nvidia.Handle { return st.idle[position/slotBytes%slots] }

func (s *Session) waitFor(event nvidia.Handle, doing string) bool {
	s.stats.Waits++
	return s.check(s.driver.SyncEvent(event), doing)
}

// Upload copies to the device. It is done with from when it returns.
func (s *Session) Upload(to nvidia.Ptr, from []byte) {
	const doing = "copying to the device"
	for st := &s.staging; len(from) > 0 && s.OK(); {
		idle := st.event(st.taken)
		if st.taken%slotBytes == 0 && st.taken >= len(st.memory) && !s.waitFor(idle, doing) {
			return
		}
		var piece []byte
		piece, st.taken = st.room(st.taken, len(from))
		parallelCopy(piece, from[:len(piece)])
		s.check(s.driver.CopyUp(to, unsafe.Pointer(&piece[0]), uint64(len(piece)), s.stream), doing)
		if st.taken%slotBytes == 0 {
			s.check(s.driver.RecordEvent(idle, s.stream), doing)
		}
		s.stats.BytesUp += int64(len(piece))
		to, from = to.Plus(len(piece)), from[len(piece):]
	}
}

// A Transfer asks for the first len(To) bytes of a buffer to be copied to Go memory.
type Transfer struct {
	To   []byte
	From *Buffer
	from nvidia.Ptr
}

// Download copies from the device, once queued work has finished.
func (s *Session) Download(to []byte, from *Buffer) { s.DownloadAll([]Transfer{{To: to, From: from}}) }

// DownloadAll is Download for several buffers. It waits only once if they fit in a slot.
func (s *Session) DownloadAll(transfers []Transfer) {
	bytes := 0
	for i, t := range transfers {
		transfers[i].from, bytes = s.Address(t.From), bytes+len(t.To)
	}
	if s.copyDownChecked(transfers); s.OK() {
		s.stats.BytesDown += int64(bytes)
	}
}

// Read copies from any address, once queued work has finished. Unlike
// Download it leaves the checks unread, so it may be called while one is being queued.
func (s *Session) Read(to []byte, from nvidia.Ptr) {
	if s.copyDown([]Transfer{{To: to, from: from}}); s.OK() {
		s.stats.BytesDown += int64(len(to))
	}
}

// copyDown need not wait for a slot: the stream orders its writes after any upload's reads.
func (s *Session) copyDown(transfers []Transfer) {
	const doing = "running queued work and copying from the device"
	type piece struct {
		to, pinned []byte
		slot       int // counted on round the ring
	}
	queued, st, position := make([]piece, 0, 8), &s.staging, 0
	deliver := func(slot int) {
		for len(queued) > 0 && queued[0].slot <= slot && s.OK() {
			parallelCopy(queued[0].to, queued[0].pinned)
			queued = slices.Delete(queued, 0, 1)
		}
	}
	for _, t := range transfers {
		for len(t.To) > 0 && s.OK() {
			idle, slot := st.event(position), position/slotBytes
			if position%slotBytes == 0 && slot >= slots && s.waitFor(idle, doing) {
				deliver(slot - slots)
			}
			var pinned []byte
			pinned, position = st.room(position, len(t.To))
			s.check(s.driver.CopyDown(unsafe.Pointer(&pinned[0]), t.from, uint64(len(pinned)), s.stream), doing)
			if position%slotBytes == 0 {
				s.check(s.driver.RecordEvent(idle, s.stream), doing)
			}
			queued = append(queued, piece{t.To[:len(pinned)], pinned, slot})
			t.To, t.from = t.To[len(pinned):], t.from.Plus(len(pinned))
		}
	}
	last := (position - 1) / slotBytes
	for s.OK() && len(queued) > 0 && queued[0].slot < last && s.waitFor(st.event(queued[0].slot*slotBytes), doing) {
		deliver(queued[0].slot)
	}
	if s.OK() {
		s.Sync()
	}
	deliver(last)
}

func parallelCopy(to, from []byte) {
	if len(from) <= copierBytes {
		copy(to, from)
		return
	}
	var copiers sync.WaitGroup
	for at := copierBytes; at < len(from); at += copierBytes {
		copiers.Go(func() { copy(to[at:], from[at:min(at+copierBytes, len(from))]) })
	}
	copy(to, from[:copierBytes])
	copiers.Wait()
}
