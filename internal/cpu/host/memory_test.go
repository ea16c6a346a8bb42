package host

import (
	"strings"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/backsolve/backsolve/internal/backend"
)

func TestAllocRefusesMoreThanTheMachineHas(t *testing.T) {
	for want, s := range map[string][]int{
		"(1000000, 1000000, 1000) needs 8000000.0 GB": {1e6, 1e6, 1e3},
		"(4294967296, 4294967296) needs":              {1 << 32, 1 << 32}, // whose product wraps to 0
	} {
		if _, err := Alloc(backend.Float64, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRefusalHeedsAContainer(t *testing.T) {
	defer func(actual func() memoryCeiling) { ceiling = actual }(ceiling)
	unlimited := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for _, c := range []struct {
		machine   uint64
		container memlimit.Provider
		want      string // of the refusal of 4 GB, if there is one
	}{
		{64e9, memlimit.Limit(2e9), "needs 4.0 GB, and this container is limited to 2.0 GB"},
		{0, memlimit.Limit(2e9), "container is limited to 2.0 GB"},
		{1e9, memlimit.Limit(2e9), "machine has 1.0 GB"},
		{1e9, unlimited, "machine has 1.0 GB"},
		{64e9, memlimit.Limit(5e9), ""},
		{0, unlimited, ""},
	} {
		ceiling = func() memoryCeiling { return lowerCeiling(c.machine, c.container) }
		err := Fits(backend.Float32, []int{1e3, 1e6})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
