package nvidia

import (
	"bytes"
	"fmt"
	"slices"
)

// NVRTC is the run-time compiler. Its functions return 0 on success.
type NVRTC struct {
	Version     func(major, minor *int32) int32 `c:"nvrtcVersion"`
	ErrorString func(status int32) string       `c:"nvrtcGetErrorString"`
	ArchCount   func(count *int32) int32        `c:"nvrtcGetNumSupportedArchs"`
	Archs       func(archs *int32) int32        `c:"nvrtcGetSupportedArchs"`

	Create  func(p *Handle, source, name string, headers int32, texts, names **byte) int32 `c:"nvrtcCreateProgram"`
	Build   func(p Handle, count int32, options **byte) int32                              `c:"nvrtcCompileProgram"`
	Destroy func(p *Handle) int32                                                          `c:"nvrtcDestroyProgram"`

	LogSize   func(p Handle, size *uint64) int32 `c:"nvrtcGetProgramLogSize"`
	Log       func(p Handle, to *byte) int32     `c:"nvrtcGetProgramLog"`
	CubinSize func(p Handle, size *uint64) int32 `c:"nvrtcGetCUBINSize"`
	Cubin     func(p Handle, to *byte) int32     `c:"nvrtcGetCUBIN"`
	PTXSize   func(p Handle, size *uint64) int32 `c:"nvrtcGetPTXSize"`
	PTX       func(p Handle, to *byte) int32     `c:"nvrtcGetPTX"`
}

// NVRTC loads the compiler.
func (l Loader) NVRTC() (*NVRTC, error) {
	return load[NVRTC](l, files{
		linux:   [2]string{"libnvrtc.so.13", "libnvrtc.so.12"},
		windows: [2]string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"},
		needs:   []string{"libnvrtc-builtins.so.#.*", "nvrtc-builtins64_#*.dll"},
	}, toolkitRemedy("NVRTC"))
}

// A Compiler builds kernels for one compute capability.
type Compiler struct {
	Strict bool // A warning is an error.

	lib     *NVRTC
	options []string
	native  bool // whether it emits machine code, and not PTX
	version [2]int32
}

// For returns a compiler for a compute capability, written as 10·major + minor. For
// a device that NVRTC does not know, it emits PTX, which the driver translates.
func (n *NVRTC) For(capability int) (*Compiler, error) {
	c := &Compiler{lib: n}
	var count int32
	if n.Version(&c.version[0], &c.version[1]) != 0 || n.ArchCount(&count) != 0 || count < 1 {
		return nil, fmt.Errorf("backsolve: cuda: %s", toolkitRemedy("a working NVRTC"))
	}
	archs := make([]int32, count)
	status := n.Archs(&archs[0])
	archs = slices.DeleteFunc(archs, func(a int32) bool { return int(a) > capability })
	if status != 0 || len(archs) == 0 {
		return nil, fmt.Errorf("backsolve: cuda: NVRTC %d.%d cannot compile for compute capability %d.%d; install an older CUDA Toolkit",
			c.version[0], c.version[1], capability/10, capability%10)
	}
	arch, kind := slices.Max(archs), "compute"
	if c.native = int(arch) == capability; c.native {
		kind = "sm"
	}
	// The kernels ask for each fused multiply-add, so that rounding does not depend on the optimizer.
	c.options = []string{fmt.Sprintf("--gpu-architecture=%s_%d", kind, arch), "--std=c++17", "--fmad=false"}
	return c, nil
}

// String names everything other than the source that decides what Compile returns.
func (c *Compiler) String() string { return fmt.Sprint("NVRTC", c.version, c.options) }

// Compile returns an image that the driver can load.
func (c *Compiler) Compile(name, source string) ([]byte, error) {
	defer keepSignals()()
	var program Handle
	failure := func(status int32, log []byte) error {
		return fmt.Errorf("backsolve: cuda: compiling %s: %s\n%s", name, c.lib.ErrorString(status), bytes.TrimRight(log, "\x00\n"))
	}
	if status := c.lib.Create(&program, source, name, 0, nil, nil); status != 0 {
		return nil, failure(status, nil)
	}
	defer c.lib.Destroy(&program)

	options := make([]*byte, len(c.options))
	for i, o := range c.options {
		options[i] = &append([]byte(o), 0)[0]
	}
	status := c.lib.Build(program, int32(len(options)), &options[0])
	if log, _ := fetch(program, c.lib.LogSize, c.lib.Log); status != 0 || c.Strict && len(log) > 0 && log[0] != 0 {
		return nil, failure(status, log)
	}
	size, get := c.lib.PTXSize, c.lib.PTX
	if c.native {
		size, get = c.lib.CubinSize, c.lib.Cubin
	}
	image, status := fetch(program, size, get)
	if status != 0 {
		return nil, failure(status, nil)
	}
	return image, nil
}

func fetch(program Handle, size func(Handle, *uint64) int32, get func(Handle, *byte) int32) (data []byte, status int32) {
	var n uint64
	if status := size(program, &n); status != 0 {
		return nil, status
	}
	data = make([]byte, n+1) // never empty, and always terminated
	return data, get(program, &data[0])
}
