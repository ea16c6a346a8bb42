package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// writeFile replaces a file in one step, so that a crash leaves the old one whole.
func writeFile(file string, content []byte) error {
	return maybe.WriteFile(behindLinks(file), content, 0o666)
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
	trial, err := os.CreateTemp(filepath.Dir(behindLinks(file)), ".training")
	if err != nil {
		return fmt.Errorf("its folder cannot be written to: %w", errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}
