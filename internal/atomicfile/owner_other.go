//go:build !unix

package atomicfile

import "os"

// copyOwner does nothing where a new file takes its rights from the folder.
func copyOwner(*os.File, os.FileInfo) error { return nil }
