package device

import (
	"errors"
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

func TestChecksAreReadTogether(t *testing.T) {
	d := open(t, cudatest.Find(t), Options{}).Deferring()
	data, err := upload(d, noise(1, 8))
	must(t, err)
	for _, c := range []struct{ checks, bad, downloadAt, waits int }{
		{0, -1, -1, 0}, {5, -1, -1, 1}, {5, 3, -1, 1}, {5, -1, -1, 1}, {5, 0, 2, 1}, {5, 4, 2, 2},
		{maxChecks + 5, -1, -1, 2}, {maxChecks + 5, 7, -1, 1}, {maxChecks + 5, maxChecks + 2, -1, 2},
	} {
		before, runs := d.Stats().Waits, 0
		err := d.Together(func() ([]Transfer, error) {
			runs++
			for i := range c.checks {
				err := d.Do(func(s *Session) {
					// The fault is there on the first run only, as if it were random.
					value, lowered := s.Least(func(word nvidia.Ptr) {
						if c.bad >= 0 && i >= c.bad && runs == 1 {
							s.Upload(word, []byte{byte(i % 100), 0, 0, 0, 0, 0, 0, 0})
						}
					})
					if lowered {
						s.Fail(fmt.Errorf("check %d says %d", i, value))
					}
				})
				if err == nil && i == c.downloadAt && runs == 1 {
					_, err = download(d, data)
				}
				if err != nil {
					return nil, err
				}
			}
			return nil, nil
		})
		var want error
		if c.bad >= 0 {
			want = fmt.Errorf("check %d says %d", c.bad, c.bad%100)
		}
		if waits := int(d.Stats().Waits - before); fmt.Sprint(err) != fmt.Sprint(want) || waits != c.waits {
			t.Errorf("%+v: got %v after %d waits", c, err, waits)
		}
	}
	// Another error comes through as it is.
	if err := d.Together(func() ([]Transfer, error) { return nil, ErrClosed }); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}
