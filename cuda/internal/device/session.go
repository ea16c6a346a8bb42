package device

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// A Session is exclusive use of a device. It keeps its first error, after
// which its methods do nothing, so a sequence of steps needs no checks between them.
type Session struct {
	*Device
	err      error
	operands []*Buffer // kept from the collector until their readers are queued
	results  []*Buffer
	scratch  []*Buffer
}

// Do runs f in a session and returns its first error. The work may still be queued.
func (d *Device) Do(f func(*Session)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return ErrClosed
	}
	s := &d.session
	defer s.end()
	s.Device = d
	s.Fail(d.enter(func() {
		f(s)
		if !s.OK() {
			s.scratch = append(s.scratch, s.results...)
		}
		for _, b := range s.scratch {
			s.release(b)
		}
	}))
	return s.err
}

// end drops the session's references to buffers, and keeps the slices for the next session.
func (s *Session) end() {
	for _, list := range []*[]*Buffer{&s.operands, &s.results, &s.scratch} {
		clear(*list)
		*list = (*list)[:0]
	}
	s.Device, s.err = nil, nil
}

// OK reports whether nothing has failed.
func (s *Session) OK() bool { return s.err == nil }

// Fail records err, if it is the first.
func (s *Session) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Session) check(r nvidia.Result, doing string) bool {
	err := s.driver.Err(r, doing)
	if r == nvidia.OutOfMemory {
		err = fmt.Errorf("%w: %s", ErrOutOfMemory, doing)
	}
	s.Fail(err)
	return r == nvidia.Success
}

// withRoom makes a call that takes device memory from outside the pool. If
// there is too little, it gives back what the pool can spare and calls again.
func (s *Session) withRoom(call func() nvidia.Result) nvidia.Result {
	r := call()
	if r != nvidia.OutOfMemory {
		return r
	}
	s.collect()
	s.trim()
	return call()
}

// Sync waits for all queued work.
func (s *Session) Sync() {
	s.stats.Waits++
	s.check(s.driver.SyncStream(s.stream), "running queued work")
	s.hostWork, s.staging.taken = hostWork{}, 0
}

// Fill sets every byte of a range to value.
func (s *Session) Fill(to nvidia.Ptr, value byte, bytes int) {
	if s.OK() {
		s.check(s.driver.Fill(to, value, uint64(bytes), s.stream), "filling memory")
	}
}

// Copy copies within the device.
func (s *Session) Copy(to, from nvidia.Ptr, bytes int) {
	if s.OK() {
		s.check(s.driver.Copy(to, from, uint64(bytes), s.stream), "copying memory")
	}
}
