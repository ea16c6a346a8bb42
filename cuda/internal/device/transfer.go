package device

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// Transfers pass through a ring of pinned slots, so that copying one
// piece in Go overlaps with moving the others across the bus.
const (
	slots       = 4
	slotBytes   = 4 << 20
	copierBytes = slotBytes / 4 // for each goroutine: one alone is slower than the bus
)

type staging struct {
	memory []byte
	idle   [slots]nvidia.Handle // events that follow the last transfer through each slot
	next   int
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

func (st *staging) slot(i int) (memory []byte, idle nvidia.Handle) {
	i %= slots
	return st.memory[i*slotBytes:][:slotBytes], st.idle[i]
}

// Upload copies to the device. It is done with from when it returns.
func (s *Session) Upload(to nvidia.Ptr, from []byte) {
	const doing = "copying to the device"
	for piece := range slices.Chunk(from, slotBytes) {
		slot, idle := s.staging.slot(s.staging.next)
		s.staging.next = (s.staging.next + 1) % slots
		if !s.OK() || !s.check(s.driver.SyncEvent(idle), doing) {
			return
		}
		parallelCopy(slot, piece)
		s.check(s.driver.CopyUp(to, unsafe.Pointer(&slot[0]), uint64(len(piece)), s.stream), doing)
		s.check(s.driver.RecordEvent(idle, s.stream), doing)
		s.stats.BytesUp += int64(len(piece))
		to = to.Plus(len(piece))
	}
}

// Download copies from the device, once queued work has finished.
func (s *Session) Download(to []byte, from nvidia.Ptr) {
	if s.copyDown(to, from); s.OK() {
		s.stats.BytesDown += int64(len(to))
	}
}

// copyDown need not wait for a slot: the stream orders its writes after any upload's reads.
func (s *Session) copyDown(to []byte, from nvidia.Ptr) {
	const doing = "running queued work and copying from the device"
	pieces := slices.Collect(slices.Chunk(to, slotBytes))
	queued := 0
	for i, piece := range pieces {
		for ; queued < min(i+slots, len(pieces)) && s.OK(); queued++ {
			slot, idle := s.staging.slot(queued)
			s.check(s.driver.CopyDown(unsafe.Pointer(&slot[0]), from.Plus(queued*slotBytes), uint64(len(pieces[queued])), s.stream), doing)
			s.check(s.driver.RecordEvent(idle, s.stream), doing)
		}
		slot, idle := s.staging.slot(i)
		if !s.OK() || !s.check(s.driver.SyncEvent(idle), doing) {
			return
		}
		parallelCopy(piece, slot[:len(piece)])
	}
}

func parallelCopy(to, from []byte) {
	var copiers sync.WaitGroup
	for at := copierBytes; at < len(from); at += copierBytes {
		copiers.Go(func() { copy(to[at:], from[at:min(at+copierBytes, len(from))]) })
	}
	copy(to, from[:min(copierBytes, len(from))])
	copiers.Wait()
}
