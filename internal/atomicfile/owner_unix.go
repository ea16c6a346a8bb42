//go:build unix

package atomicfile

import (
	"fmt"
	"os"
	"syscall"
)

// copyOwner gives a new file the owner and group of an old one.
func copyOwner(file *os.File, old os.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*syscall.Stat_t), old.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid { // Some file systems refuse even a change to the same.
		return nil
	}
	if err := file.Chown(int(want.Uid), int(want.Gid)); err != nil {
		return fmt.Errorf("a new file cannot be given its owner and group, so delete it first or choose another name: %w", err)
	}
	return nil
}
