//go:build (linux || windows) && (amd64 || arm64)

package nvidia

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// point makes *fn call the C function at an address. The signatures that every op uses
// are written out, since purego's general way goes through reflection and is several times slower.
func point(fn any, address uintptr) {
	switch fn := fn.(type) {
	case *func(Handle) Result:
		*fn = func(h Handle) Result { return result(purego.SyscallN(address, uintptr(h))) }
	case *func(*Handle) Result:
		*fn = func(h *Handle) Result { return result(purego.SyscallN(address, uintptr(unsafe.Pointer(h)))) }
	case *func(Ptr, unsafe.Pointer, uint64, Handle) Result:
		*fn = func(to Ptr, from unsafe.Pointer, bytes uint64, stream Handle) Result {
			return result(purego.SyscallN(address, uintptr(to), uintptr(from), uintptr(bytes), uintptr(stream)))
		}
	case *func(unsafe.Pointer, Ptr, uint64, Handle) Result:
		*fn = func(to unsafe.Pointer, from Ptr, bytes uint64, stream Handle) Result {
			return result(purego.SyscallN(address, uintptr(to), uintptr(from), uintptr(bytes), uintptr(stream)))
		}
	case *func(Handle, uint32, uint32, uint32, uint32, uint32, uint32, uint32, Handle, *unsafe.Pointer, *unsafe.Pointer) Result:
		*fn = func(kernel Handle, gridX, gridY, gridZ, x, y, z, shared uint32, stream Handle, params, extra *unsafe.Pointer) Result {
			return result(purego.SyscallN(address, uintptr(kernel), uintptr(gridX), uintptr(gridY), uintptr(gridZ), uintptr(x), uintptr(y), uintptr(z),
				uintptr(shared), uintptr(stream), uintptr(unsafe.Pointer(params)), uintptr(unsafe.Pointer(extra))))
		}
	default:
		purego.RegisterFunc(fn, address)
	}
}

func result(r, _, _ uintptr) Result { return Result(r) }
