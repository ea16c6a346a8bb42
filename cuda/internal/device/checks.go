package device

import (
	"encoding/binary"
	"errors"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// A check is a 64-bit word with every bit set, which kernels lower with atomicMin to report a fault.
const (
	wordBytes = 8
	maxChecks = 1 << 15 // between two reads
)

// errCheckFailed stops the work of Together, which then finds out whose check it was.
var errCheckFailed = errors.New("backsolve: cuda: a matrix could not be factored")

// checks are those of one run, which has no need to wait for each.
type checks struct {
	on           bool
	words        *Buffer
	made, unread int
	failed       int // the number of the first that failed, counted from 1
	value        int // and its word
	repeating    bool
}

// Deferring returns a view of d for one goroutine at a time, on which Together may be called.
func (d *Device) Deferring() *Device { return &Device{d.gpu, new(checks)} }

// Immediate returns a view of d on which every check waits.
func (d *Device) Immediate() *Device { return &Device{gpu: d.gpu} }

// Together calls run, whose checks pass for the time being, and reads them all with the downloads
// that it returns. If one has failed, Together calls run again and has that check fail in
// its turn, so that the error passes through every caller that can say more about it.
func (d *Device) Together(run func() ([]Transfer, error)) error {
	c := d.checks
	if c.unread > 0 { // The last run panicked, and may have left some lowered.
		c.words = nil
	}
	*c = checks{on: true, words: c.words}
	defer func() { c.on = false }()
	results, err := run()
	if len(results) > 0 || c.unread > 0 {
		if down := d.Do(func(s *Session) { s.DownloadAll(results) }); err == nil {
			err = down
		}
	}
	if c.failed == 0 {
		return err
	}
	c.repeating, c.made = true, 0
	if _, err = run(); err == nil {
		err = errCheckFailed
	}
	return err
}

// Least gives queue a check, or null if its outcome is known, and returns the check's word if it
// was lowered. Outside Together it waits for the device.
func (s *Session) Least(queue func(word nvidia.Ptr)) (value int, lowered bool) {
	c := s.checks
	switch {
	case c == nil || !c.on:
		var word [wordBytes]byte
		s.Fill(s.status, 0xff, wordBytes)
		queue(s.status)
		s.copyDown([]Transfer{{To: word[:], from: s.status}})
		value = int(binary.LittleEndian.Uint64(word[:]))
		return value, s.OK() && value >= 0
	case c.repeating:
		queue(0)
		c.made++
		return c.value, c.made == c.failed
	case c.unread == maxChecks:
		s.DownloadAll(nil)
	case c.words == nil:
		words := s.allocate(maxChecks * wordBytes)
		if s.Fill(words.ptr, 0xff, words.bytes); s.OK() {
			c.words = words
		}
	}
	if s.OK() {
		queue(c.words.ptr.Plus(c.unread * wordBytes))
		c.made, c.unread = c.made+1, c.unread+1
	}
	return 0, false
}

// copyDownChecked reads the unread checks along with some transfers, so that nothing
// which a failed step has spoilt reaches the host. The words stay set for the next run.
func (s *Session) copyDownChecked(transfers []Transfer) {
	c := s.checks
	if c == nil || !c.on || c.unread == 0 {
		s.copyDown(transfers)
		return
	}
	words := make([]byte, c.unread*wordBytes)
	s.copyDown(append(transfers, Transfer{To: words, from: c.words.ptr}))
	for i := 0; i < c.unread && s.OK(); i++ {
		if value := int(binary.LittleEndian.Uint64(words[i*wordBytes:])); value >= 0 {
			c.failed, c.value = c.made-c.unread+i+1, value
			s.Fail(errCheckFailed)
		}
	}
	if c.unread = 0; !s.OK() {
		s.release(c.words)
		c.words = nil
	}
}
