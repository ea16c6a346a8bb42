package nvidia

import (
	"fmt"
	"unsafe"
)

// Result is a CUresult.
type Result int32

// The results that callers tell apart.
const (
	Success     Result = 0
	OutOfMemory Result = 2
)

// Attribute is a CUdevice_attribute.
type Attribute int32

// The device attributes in use.
const (
	MaxGridX                    Attribute = 5
	Multiprocessors             Attribute = 16
	MaxThreadsPerMultiprocessor Attribute = 39
	CapabilityMajor             Attribute = 75
	CapabilityMinor             Attribute = 76
	MaxSharedPerBlockOptIn      Attribute = 97
)

// Flags and function attributes.
const (
	StreamNonBlocking    = 1
	EventDisableTiming   = 2
	FuncMaxDynamicShared = 8
)

// Driver is the CUDA driver API.
type Driver struct {
	Init         func(flags uint32) Result                     `c:"cuInit"`
	Version      func(version *int32) Result                   `c:"cuDriverGetVersion"`
	ErrorString  func(r Result, text **byte) Result            `c:"cuGetErrorString"`
	DeviceCount  func(count *int32) Result                     `c:"cuDeviceGetCount"`
	Device       func(dev *int32, ordinal int32) Result        `c:"cuDeviceGet"`
	DeviceName   func(name *byte, n, dev int32) Result         `c:"cuDeviceGetName"`
	DeviceMemory func(bytes *uint64, dev int32) Result         `c:"cuDeviceTotalMem_v2"`
	Attribute    func(v *int32, a Attribute, dev int32) Result `c:"cuDeviceGetAttribute"`

	RetainContext  func(ctx *Handle, dev int32) Result `c:"cuDevicePrimaryCtxRetain"`
	ReleaseContext func(dev int32) Result              `c:"cuDevicePrimaryCtxRelease_v2"`
	PushContext    func(ctx Handle) Result             `c:"cuCtxPushCurrent_v2"`
	PopContext     func(ctx *Handle) Result            `c:"cuCtxPopCurrent_v2"`

	CreateStream  func(stream *Handle, flags uint32) Result `c:"cuStreamCreate"`
	SyncStream    func(stream Handle) Result                `c:"cuStreamSynchronize"`
	DestroyStream func(stream Handle) Result                `c:"cuStreamDestroy_v2"`
	CreateEvent   func(event *Handle, flags uint32) Result  `c:"cuEventCreate"`
	RecordEvent   func(event, stream Handle) Result         `c:"cuEventRecord"`
	SyncEvent     func(event Handle) Result                 `c:"cuEventSynchronize"`
	DestroyEvent  func(event Handle) Result                 `c:"cuEventDestroy_v2"`

	Alloc     func(p *Ptr, bytes uint64) Result            `c:"cuMemAlloc_v2"`
	Free      func(p Ptr) Result                           `c:"cuMemFree_v2"`
	FreeBytes func(free, total *uint64) Result             `c:"cuMemGetInfo_v2"`
	AllocHost func(p *unsafe.Pointer, bytes uint64) Result `c:"cuMemAllocHost_v2"`
	FreeHost  func(p unsafe.Pointer) Result                `c:"cuMemFreeHost"`

	CopyUp   func(to Ptr, from unsafe.Pointer, bytes uint64, stream Handle) Result `c:"cuMemcpyHtoDAsync_v2"`
	CopyDown func(to unsafe.Pointer, from Ptr, bytes uint64, stream Handle) Result `c:"cuMemcpyDtoHAsync_v2"`
	Copy     func(to, from Ptr, bytes uint64, stream Handle) Result                `c:"cuMemcpyDtoDAsync_v2"`
	Fill     func(to Ptr, value uint8, bytes uint64, stream Handle) Result         `c:"cuMemsetD8Async"`

	LoadModule       func(module *Handle, image unsafe.Pointer) Result   `c:"cuModuleLoadData"`
	UnloadModule     func(module Handle) Result                          `c:"cuModuleUnload"`
	Function         func(fn *Handle, module Handle, name string) Result `c:"cuModuleGetFunction"`
	SetFuncAttribute func(fn Handle, attribute, value int32) Result      `c:"cuFuncSetAttribute"`

	Launch func(fn Handle, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32,
		stream Handle, params, extra *unsafe.Pointer) Result `c:"cuLaunchKernel"`
}

// Driver loads the driver.
func (l Loader) Driver() (*Driver, error) {
	return load[Driver](l, files{
		linux:   [2]string{"libcuda.so.1", "libcuda.so.1"},
		windows: [2]string{"nvcuda.dll", "nvcuda.dll"},
	}, "cannot load the NVIDIA driver; install one for CUDA 12 or later")
}

// Err returns nil for Success, and otherwise an error that says what was being done.
func (d *Driver) Err(r Result, doing string) error {
	if r == Success {
		return nil
	}
	text := "unknown error"
	if p := (*byte)(nil); d.ErrorString(r, &p) == Success && p != nil {
		text = goString(p)
	}
	return fmt.Errorf("backsolve: cuda: %s: %s (driver error %d)", doing, text, r)
}

func goString(p *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
