// Package device runs work on one GPU: it owns the context, a stream, device memory
// and compiled kernels, and knows no linear algebra.
//
// All work goes to one stream, in sessions that exclude each other. So memory may be
// handed out again as soon as it is released: its next user is queued behind its last.
package device

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// ErrClosed is the error for any use of a device after Close.
var ErrClosed = errors.New("backsolve: cuda: the engine is closed")

// Options are the parts of cuda.Config that concern the device.
type Options struct {
	Ordinal     int
	MemoryLimit int
	Unpooled    bool // allocate exact sizes and free at once, so that a sanitizer sees every overrun
	LibraryDir  string
	CacheDir    string
}

// Limits are read from the device.
type Limits struct {
	Capability      int // 10·major + minor
	Multiprocessors int
	Threads         int // that can be resident at once
	Blocks          int // in a grid
	Shared          int // bytes for one block
	Memory          int // bytes
}

// Stats counts what a device has done.
type Stats struct {
	BytesUp, BytesDown, Launches, Waits, Fallbacks, LiveBytes, HeldBytes int64
}

// A Device may be used from many goroutines.
type Device struct {
	*gpu
	checks *checks // only in a view from Deferring
}

// A gpu is what all views of a device share.
type gpu struct {
	Name   string
	Limits Limits

	loader   nvidia.Loader
	driver   *nvidia.Driver
	compiler *nvidia.Compiler
	cache    cache
	id       int32
	context  nvidia.Handle

	mu        sync.Mutex // held for a whole session; guards what follows, and every Buffer
	closed    bool
	stream    nvidia.Handle
	pool      pool
	staging   staging
	status    nvidia.Ptr
	kernels   map[[2]string]loaded
	session   Session
	arguments arguments
	popped    nvidia.Handle
	routines  map[string]bool
	blas      BLAS
	solver    Solver
	stats     Stats
	hostWork  hostWork
	undo      []func() // what Close must destroy, oldest first
}

// Open loads the driver and the compiler, and prepares a device.
func Open(o Options) (*Device, error) {
	d := &Device{gpu: &gpu{
		loader: nvidia.Loader{Dir: o.LibraryDir}, cache: newCache(o.CacheDir), kernels: map[[2]string]loaded{}, routines: map[string]bool{},
	}}
	if o.MemoryLimit < 0 {
		return nil, fmt.Errorf("backsolve: cuda: MemoryLimit must not be negative; got %d", o.MemoryLimit)
	}
	if err := d.find(o.Ordinal); err != nil {
		return nil, err
	}
	if err := d.describe(); err != nil {
		return nil, err
	}
	nvrtc, err := d.loader.NVRTC()
	if err != nil {
		return nil, err
	}
	if d.compiler, err = nvrtc.For(d.Limits.Capability); err != nil {
		return nil, err
	}
	if err := d.driver.Err(d.driver.RetainContext(&d.context, d.id), "creating a context"); err != nil {
		return nil, err
	}
	d.pool = newPool(o, d.Limits.Memory)
	err = d.Do(func(s *Session) {
		if s.check(d.driver.CreateStream(&d.stream, nvidia.StreamNonBlocking), "creating a stream") {
			d.onClose(func() { d.driver.DestroyStream(d.stream) })
		}
		s.openStaging()
		if s.OK() && s.check(d.driver.Alloc(&d.status, wordBytes), "allocating the status word") {
			d.onClose(func() { d.driver.Free(d.status) })
		}
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Device) find(ordinal int) (err error) {
	if d.driver, err = d.loader.Driver(); err != nil {
		return err
	}
	var version, count int32
	if err := errors.Join(
		d.driver.Err(d.driver.Init(0), "no usable GPU; check that nvidia-smi lists one"),
		d.driver.Err(d.driver.Version(&version), "reading the driver's version"),
	); err != nil {
		return err
	}
	if d.loader.Major = int(version / 1000); d.loader.Major < 12 {
		return fmt.Errorf("backsolve: cuda: the driver is for CUDA %d; install one for CUDA 12 or later", d.loader.Major)
	}
	if err := d.driver.Err(d.driver.DeviceCount(&count), "counting devices"); err != nil {
		return err
	}
	if ordinal < 0 || ordinal >= int(count) {
		return fmt.Errorf("backsolve: cuda: there is no device %d; the driver lists %d, counted from 0", ordinal, count)
	}
	return d.driver.Err(d.driver.Device(&d.id, int32(ordinal)), "opening the device")
}

func (d *Device) describe() error {
	var name [256]byte
	var memory uint64
	err := errors.Join(
		d.driver.Err(d.driver.DeviceName(&name[0], int32(len(name)), d.id), "reading the device's name"),
		d.driver.Err(d.driver.DeviceMemory(&memory, d.id), "reading the device's memory size"))
	read := func(a nvidia.Attribute) int {
		var v int32
		err = errors.Join(err, d.driver.Err(d.driver.Attribute(&v, a, d.id), "reading the device's limits"))
		return int(v)
	}
	text, _, _ := bytes.Cut(name[:], []byte{0})
	d.Name = string(text)
	d.Limits = Limits{
		Capability:      10*read(nvidia.CapabilityMajor) + read(nvidia.CapabilityMinor),
		Multiprocessors: read(nvidia.Multiprocessors),
		Threads:         read(nvidia.Multiprocessors) * read(nvidia.MaxThreadsPerMultiprocessor),
		Blocks:          read(nvidia.MaxGridX),
		Shared:          read(nvidia.MaxSharedPerBlockOptIn),
		Memory:          int(memory),
	}
	if c := d.Limits.Capability; err == nil && c < 75 {
		return fmt.Errorf("backsolve: cuda: %s has compute capability %d.%d; 7.5 or later is needed", d.Name, c/10, c%10)
	}
	return err
}

func (d *Device) onClose(f func()) { d.undo = append(d.undo, f) }

// enter runs f with the context current, which it is for one OS thread only.
func (d *Device) enter(f func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.driver.Err(d.driver.PushContext(d.context), "entering the context"); err != nil {
		return err
	}
	defer d.driver.PopContext(&d.popped)
	f()
	return nil
}

// Stats returns the counts so far.
func (d *Device) Stats() Stats {
	// The sweep takes out buffers that Go has collected. On a closed device there are none.
	_ = d.Do((*Session).sweep)
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.LiveBytes, stats.HeldBytes = int64(d.pool.liveBytes), int64(d.pool.heldBytes)
	return stats
}

// CountFallback records that the CPU did a kernel's work.
func (d *Device) CountFallback() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stats.Fallbacks++
}

// CountFallback records a fallback from within a session, which already holds the lock.
func (s *Session) CountFallback() { s.stats.Fallbacks++ }

// Routines returns the sorted names of the kernels and library routines that have run.
func (d *Device) Routines() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.routines))
}

// Kernels returns the kernels that have run.
func (d *Device) Kernels() (kernels []Code) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, k := range d.kernels {
		kernels = append(kernels, k.Code)
	}
	return kernels
}

// Close waits for queued work and releases everything. Closing again does nothing.
func (d *Device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	s := Session{Device: d}
	err := d.enter(func() {
		s.Sync()
		s.closePool()
		for _, undo := range slices.Backward(d.undo) {
			undo()
		}
	})
	return errors.Join(err, s.err, d.driver.Err(d.driver.ReleaseContext(d.id), "releasing the context"))
}
