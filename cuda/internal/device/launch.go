package device

import (
	"fmt"
	"unsafe"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// Code is the CUDA C++ of a kernel, which defines a struct Args and a function run(Args).
// It is compiled the first time that it is launched.
type Code struct {
	Name    string // identifies Source, so it must be unique
	Defines string // the lines that specialize Source
	Source  string
}

type loaded struct {
	Code
	function nvidia.Handle
}

// A Grid is the size of a launch. A kernel strides over its work, for it may get fewer blocks.
type Grid struct {
	Blocks, Threads int
	Shared          int // bytes for each block
}

// blocksPerMultiprocessor is enough to even out blocks of unequal cost.
const blocksPerMultiprocessor = 64

// arguments holds a launch's arguments until the driver has copied them, so that a launch allocates nothing.
type arguments struct {
	first unsafe.Pointer
	bytes [4096]byte // as many as a kernel may have
}

// Launch queues k. A must have the layout of the kernel's Args, and hold no Go pointer.
func Launch[A any](s *Session, k Code, g Grid, args *A) {
	fn := s.function(k, int(unsafe.Sizeof(*args)))
	if !s.OK() {
		return
	}
	blocks := min(g.Blocks, s.Limits.Blocks, blocksPerMultiprocessor*s.Limits.Multiprocessors)
	copy(s.arguments.bytes[:], unsafe.Slice((*byte)(unsafe.Pointer(args)), unsafe.Sizeof(*args)))
	s.arguments.first = unsafe.Pointer(&s.arguments.bytes)
	r := s.withRoom(func() nvidia.Result { // a first launch may reserve local memory
		return s.driver.Launch(fn, uint32(blocks), 1, 1, uint32(g.Threads), 1, 1, uint32(g.Shared), s.stream, &s.arguments.first, nil)
	})
	if r != nvidia.Success {
		s.check(r, "launching "+k.Name)
	}
	s.stats.Launches++
}

func (s *Session) function(k Code, argsBytes int) nvidia.Handle {
	d := s.Device
	key := [2]string{k.Name, k.Defines}
	if known, ok := d.kernels[key]; ok || !s.OK() {
		return known.function
	}
	source := fmt.Sprintf("%s%s\nstatic_assert(sizeof(Args) == %d, \"Args differs from its Go twin\");\n", k.Defines, k.Source, argsBytes)
	if argsBytes > len(d.arguments.bytes) {
		s.Fail(fmt.Errorf("backsolve: cuda: the arguments of %s take %d bytes", k.Name, argsBytes))
		return 0
	}
	image, err := d.cache.get(d.compiler.String()+source, func() ([]byte, error) { return d.compiler.Compile(k.Name, source) })
	if s.Fail(err); err != nil {
		return 0
	}
	var module, fn nvidia.Handle
	r := s.withRoom(func() nvidia.Result { return d.driver.LoadModule(&module, unsafe.Pointer(&image[0])) })
	doing := "loading " + k.Name
	if !s.check(r, doing) {
		return 0
	}
	d.onClose(func() {
		d.driver.UnloadModule(module)
		image = nil // held until now, since a driver that loads lazily may read it late
	})
	// Since CUDA 12.2 it is this call that loads the code.
	if s.check(s.withRoom(func() nvidia.Result { return d.driver.Function(&fn, module, "run") }), doing) &&
		s.check(d.driver.SetFuncAttribute(fn, nvidia.FuncMaxDynamicShared, int32(d.Limits.Shared)), doing) {
		d.kernels[key], d.routines[k.Name] = loaded{k, fn}, true
	}
	return fn
}
