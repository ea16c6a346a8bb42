//go:build amd64 || arm64

package nvidia

import (
	"syscall"
	"unsafe"
)

// A sigaction is the kernel's record of how a signal is handled.
type sigaction struct{ handler, flags, restorer, mask uint64 }

// onSignalStack is SA_ONSTACK, without which Go's handler ends the process.
const onSignalStack = 0x08000000

func exchangeAction(signal int, next, old *sigaction) {
	// This fails only for a signal that cannot be handled, which then has nothing to restore.
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(old.mask), 0, 0)
}

// keepSignals returns a function that mends what NVRTC's first compilation does to some
// signals: it borrows them, and puts their handlers back without their flags. That function
// leaves alone a signal that the program has given another handler meanwhile.
func keepSignals() (restore func()) {
	var before [32]sigaction
	for signal := range before {
		exchangeAction(signal, nil, &before[signal])
	}
	return func() {
		for signal, was := range before {
			var now sigaction
			if exchangeAction(signal, nil, &now); now.handler == was.handler && was.flags&^now.flags&onSignalStack != 0 {
				exchangeAction(signal, &was, nil)
			}
		}
	}
}
