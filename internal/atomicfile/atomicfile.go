// Package atomicfile replaces a file in one step, so that a crash or a full disk leaves the old one whole.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write gives a file what fill writes. An old file's owner, group and mode are kept, and so are symbolic links to it.
func Write(file string, fill func(io.Writer) error) error {
	file = behindLinks(file)
	name, err := writeBeside(file, fill)
	if err != nil {
		return err
	}
	if err := os.Rename(name, file); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// Check says why [Write] could not write a file.
func Check(file string) error {
	trial, err := writeBeside(behindLinks(file), func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	return os.Remove(trial)
}

// writeBeside writes a new file in a file's folder, with its owner, group and mode if it exists.
func writeBeside(file string, fill func(io.Writer) error) (name string, err error) {
	mode := os.FileMode(0o666)
	old, missing := os.Stat(file)
	if missing == nil {
		if !old.Mode().IsRegular() {
			return "", errors.New("it is not an ordinary file")
		}
		mode = 0o600 // until it has the old one's
	}
	name = filepath.Join(filepath.Dir(file), "backsolve-"+rand.Text()+".tmp")
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", fmt.Errorf("its folder cannot be written to: %w", errors.Unwrap(err))
	}
	if missing == nil {
		err = errors.Join(copyOwner(f, old), f.Chmod(old.Mode().Perm()))
	}
	if err == nil {
		err = fill(f)
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(name))
	}
	return name, nil
}

func behindLinks(file string) string {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		return target
	}
	return file
}
