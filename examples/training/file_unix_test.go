//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestNewFileKeepsOwnerGroupAndMode(t *testing.T) {
	owner, group := 1234, 5678
	if os.Geteuid() != 0 {
		groups, _ := os.Getgroups()
		owner, group = os.Geteuid(), slices.Max(append(groups, os.Getegid()))
	}
	file := write(t, "old")
	link := filepath.Join(t.TempDir(), "link")
	for _, err := range []error{os.Chown(file, owner, group), os.Chmod(file, 0o662), os.Symlink(file, link), writeFile(link, []byte("new"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	info, err := os.Stat(file)
	if err != nil {
		t.Fatal(err)
	}
	if got := info.Sys().(*syscall.Stat_t); int(got.Uid) != owner || int(got.Gid) != group || info.Mode() != 0o662 || read(t, file) != "new" {
		t.Errorf("got %q of %d:%d, mode %v", read(t, file), got.Uid, got.Gid, info.Mode())
	}
}

func TestFailedWriteSparesTheOldFile(t *testing.T) {
	file := write(t, "old")
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	err := writeFile(file, make([]byte, 2<<20))
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	if beside, _ := os.ReadDir(filepath.Dir(file)); err == nil || read(t, file) != "old" || len(beside) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, beside)
	}
}

func TestFileThatIsTooLargeIsRefused(t *testing.T) {
	file := write(t, "")
	if err := os.Truncate(file, 1<<40); err != nil { // The hole takes no room.
		t.Skip(err)
	}
	if err := run(t.Context(), []string{"-data", file, "-target", "y"}, io.Discard, io.Discard); err == nil || !amount.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}
