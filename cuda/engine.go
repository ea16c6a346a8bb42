// Package cuda runs backsolve's ops on an NVIDIA GPU.
//
//	gpu, err := cuda.NewEngine(cuda.Config{})
//	defer gpu.Close()
//	vm := G.NewTapeMachine(g, G.WithEngine(gpu))
//
// It loads the driver and the CUDA 12 or 13 libraries at run time, so a program
// that imports it builds anywhere, without cgo. Gorgonia's own ops stay on the CPU.
package cuda

import (
	"os"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/cuda/internal/linalg"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Errors to look for with errors.Is, after backsolve.Cause.
var (
	// ErrOutOfMemory leaves the engine working.
	ErrOutOfMemory = device.ErrOutOfMemory
	// ErrClosed is for any use of an engine, or of a value on its device, after Close.
	ErrClosed = device.ErrClosed
)

// Config chooses a device and how to use it. The zero value takes the first GPU.
type Config struct {
	// Device is the GPU's number, counted from 0 as the driver counts.
	Device int
	// KeepResults leaves results and gradients on the device until they are downloaded.
	// It does not go with G.BindDualValues.
	KeepResults bool
	// MemoryLimit caps the bytes of device memory held for values. 0 is no cap.
	MemoryLimit int
	// LibraryDir is a folder to look in for NVIDIA's libraries before the system's search path.
	LibraryDir string
	// CacheDir is the folder for compiled kernels, by default backsolve/cuda
	// under os.UserCacheDir. Processes may share it, and it may be deleted at any time.
	CacheDir string
}

// An Engine is a tensor.Engine for G.WithEngine. Any number of VMs and goroutines may share
// one; their ops take turns. Upload and Download move values to and from its device.
type Engine struct {
	value.Engine
	device *device.Device
}

// Stats counts what an engine has done since it was made.
type Stats struct {
	BytesUp, BytesDown int64 // of values, to and from the device
	Launches           int64 // of kernels, and calls to cuBLAS and cuSOLVER
	Waits              int64 // for the device to finish work
	Fallbacks          int64 // of ops to the CPU, for want of a kernel; their operands and results cross the bus
	LiveBytes          int64 // of device memory in values that are neither released nor collected
	HeldBytes          int64 // LiveBytes, and what is kept for reuse
}

// NewEngine opens a GPU. Without a driver, a device or NVRTC, its error says what to install.
func NewEngine(c Config) (*Engine, error) {
	if err := linalg.ReadSwitches(); err != nil {
		return nil, err
	}
	d, err := device.Open(device.Options{
		Ordinal: c.Device, MemoryLimit: c.MemoryLimit, LibraryDir: c.LibraryDir, CacheDir: c.CacheDir,
		Unpooled: os.Getenv("BACKSOLVE_CUDA_UNPOOLED") == "1",
	})
	if err != nil {
		return nil, err
	}
	return &Engine{value.NewEngine(linalg.Backend{Device: d}, c.KeepResults), d}, nil
}

// Name is the name of the GPU.
func (e *Engine) Name() string { return e.device.Name }

// Sync waits until the device has finished all work so far.
func (e *Engine) Sync() error { return e.device.Do((*device.Session).Sync) }

// Close waits for the device and releases all its memory. Closing again does nothing.
func (e *Engine) Close() error { return e.device.Close() }

// Stats returns the counts so far.
func (e *Engine) Stats() Stats { return Stats(e.device.Stats()) }
