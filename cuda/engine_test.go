package cuda_test

import (
	"strings"
	"testing"

	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

func TestWithoutADriverTheErrorSaysWhatToInstall(t *testing.T) {
	if _, err := (nvidia.Loader{}).Driver(); err == nil {
		t.Skip("this machine has a driver")
	}
	if gpu, err := cuda.NewEngine(cuda.Config{}); gpu != nil || err == nil || !strings.Contains(err.Error(), "NVIDIA driver; install") {
		t.Errorf("got %v, %v", gpu, err)
	}
}

func TestConfigChoosesTheDevice(t *testing.T) {
	gpu, err := cuda.NewEngine(cuda.Config{Device: cudatest.Roomy, LibraryDir: cudatest.Emulator(t).LibraryDir})
	if err != nil {
		t.Fatal(err)
	}
	if name, err := gpu.Name(), gpu.Close(); name != "emulated roomy GPU" || err != nil {
		t.Errorf("got %q, %v", name, err)
	}
}
