package main

import (
	"errors"
	"io"
	"os"

	"github.com/backsolve/backsolve/internal/atomicfile"
)

// writeFile replaces a file in one step.
func writeFile(file string, content []byte) error {
	return atomicfile.Write(file, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// checkOutput says why writeFile could not write a file, or would destroy one of the others.
func checkOutput(file string, others ...string) error {
	info, err := os.Stat(file)
	for _, other := range others {
		if otherInfo, otherErr := os.Stat(other); other == file || err == nil && otherErr == nil && os.SameFile(info, otherInfo) {
			return errors.New("another flag names the same file, which would be overwritten")
		}
	}
	return atomicfile.Check(file)
}
