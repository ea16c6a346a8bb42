package linalg

import (
	flags "flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"testing"
)

// reached holds the name of every kernel and library routine that a test has run.
var reached sync.Map

var libraryRoutines = []string{
	"cublasGemmStridedBatched", "cublasTrsm", "cublasTrsmBatched", "cublasGetrfBatched",
	"cusolverDnXgetrf", "cusolverDnXpotrf", "cusolverDnPotrfBatched", "cusolverDnXgeqrf",
}

// TestMain fails a whole run on a device if it has left out any kernel or routine.
func TestMain(m *testing.M) {
	status := m.Run()
	_, ran := reached.Load(mapKernel.Name)
	kernels, _ := fs.Glob(sources, "kernels/*.cu")
	for _, name := range append(kernels, libraryRoutines...) {
		if _, ok := reached.Load(path.Base(name)); !ok && ran && flags.Lookup("test.run").Value.String() == "" {
			fmt.Println("FAIL: no test ran", name)
			status = 1
		}
	}
	os.Exit(status)
}
