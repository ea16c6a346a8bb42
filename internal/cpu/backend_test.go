package cpu

import (
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

func TestAllocRefusesMoreThanTheMachineHas(t *testing.T) {
	for want, s := range map[string][]int{
		"(1000000, 1000000, 1000) needs 8000000.0 GB": {1e6, 1e6, 1e3},
		"(4294967296, 4294967296) needs":              {1 << 32, 1 << 32}, // whose product wraps to 0
	} {
		if _, err := alloc(backend.Float64, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
