package device

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// A check is a 64-bit word with every bit set, which kernels lower with atomicMin to report a fault.
const (
	wordBytes = 8
	maxChecks = 1 << 15 // between two reads
)

// errCheckFailed stops the work of Together, which then finds out whose check it was.
var errCheckFailed = errors.New("backsolve: cuda: a matrix could not be factored")

// checks holds the checks of one run, so that they can be read together and not waited for one by one.
type checks struct {
	on           bool
	words        *Buffer
	made, unread int
	failed       int // the number of the first that failed, counted from 1
	value        int // and its word
	repeating    bool
	doubts       []int // the numbers of those that Doubt made
	wary         bool  // whether a doubt has ever proved right, after which each one waits
}

// Deferring returns a view of d for one goroutine at a time, on which Together may be called.
func (d *Device) Deferring() *Device { return &Device{d.gpu, new(checks)} }

// Immediate returns a view of d on which every check waits.
func (d *Device) Immediate() *Device { return &Device{gpu: d.gpu} }

// Together calls run with every check reported as passed, and then reads the checks along with the downloads
// that run returns. If one has failed, Together calls run again and reports that check as failed when
// it is reached, so that each caller on the stack can add its context to the error.
func (d *Device) Together(run func() ([]Transfer, error)) error {
	c := d.checks
	if c.unread > 0 { // The last run panicked, and may have left faults recorded.
		c.words = nil
	}
	*c = checks{on: true, words: c.words, doubts: c.doubts[:0], wary: c.wary}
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
	if slices.Contains(c.doubts, c.failed) {
		c.wary = true
		return d.Together(run)
	}
	c.repeating, c.made = true, 0
	if _, err = run(); err == nil {
		err = errCheckFailed
	}
	return err
}

// Least calls queue with the address of a new check, or with null if a first run has shown its outcome. It
// returns the least value that a kernel has reported there, if any. Outside Together it waits for the device.
func (s *Session) Least(queue func(word nvidia.Ptr)) (value int, lowered bool) {
	c := s.checks
	switch {
	case c == nil || !c.on:
		return s.leastNow(queue)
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

func (s *Session) leastNow(queue func(word nvidia.Ptr)) (value int, lowered bool) {
	var word [wordBytes]byte
	s.Fill(s.status, 0xff, wordBytes)
	queue(s.status)
	s.copyDown([]Transfer{{To: word[:], from: s.status}})
	value = int(binary.LittleEndian.Uint64(word[:]))
	return value, s.OK() && value >= 0
}

// Doubt is Least for a fault that the caller can mend. The first time that Together meets one, it
// starts the run again. From then on Doubt waits for the device, so that no other run is made twice.
func (s *Session) Doubt(queue func(word nvidia.Ptr)) (lowered bool) {
	c := s.checks
	if c == nil || !c.on || c.wary {
		_, lowered = s.leastNow(queue)
		return lowered
	}
	_, lowered = s.Least(queue)
	c.doubts = append(c.doubts, c.made)
	return lowered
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
