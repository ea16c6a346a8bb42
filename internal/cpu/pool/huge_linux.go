package pool

import (
	"os"
	"strings"
	"syscall"
)

// preferHugePages makes the first touch of fresh memory several times cheaper. Go hands idle
// memory back to the system, so a program that makes large results touches it afresh again and again.
func preferHugePages(memory []byte) {
	if !strings.Contains(os.Getenv("GODEBUG"), "disablethp=1") { // Go's own switch for its heap
		_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // only advice, which a system may refuse
	}
}
