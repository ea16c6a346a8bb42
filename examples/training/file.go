package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// writeFile replaces a file in one step, so that a crash or a full disk leaves the old one whole.
func writeFile(file string, content []byte) error {
	file = behindLinks(file)
	name, err := writeBeside(file, content)
	if err != nil {
		return err
	}
	if err := os.Rename(name, file); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// writeBeside writes a new file in a file's folder, with its owner, group and mode if it exists.
func writeBeside(file string, content []byte) (name string, err error) {
	mode := os.FileMode(0o666)
	old, missing := os.Stat(file)
	if missing == nil {
		mode = 0o600 // until it has the old one's
	}
	name = filepath.Join(filepath.Dir(file), "training-"+rand.Text()+".tmp")
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", fmt.Errorf("its folder cannot be written to: %w", errors.Unwrap(err))
	}
	if missing == nil {
		err = errors.Join(copyOwner(f, old), f.Chmod(old.Mode().Perm()))
	}
	if err == nil {
		_, err = f.Write(content)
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

// checkOutput says why writeFile could not write a file, or would destroy one of the others.
func checkOutput(file string, others ...string) error {
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not an ordinary file")
	}
	for _, other := range others {
		if otherInfo, err := os.Stat(other); other == file || err == nil && os.SameFile(info, otherInfo) {
			return errors.New("another flag names the same file, which would be overwritten")
		}
	}
	trial, err := writeBeside(behindLinks(file), nil)
	if err != nil {
		return err
	}
	return os.Remove(trial)
}
