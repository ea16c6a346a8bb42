package main

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

const (
	warmUps = 2
	minRuns = 5
)

// median returns the median time of run in microseconds, garbage collection included.
func (b *bench) median(run func() error) (float64, error) {
	runtime.GC() // of the set-up's garbage
	var (
		runs  []time.Duration
		spent time.Duration
	)
	for i := 0; len(runs) < minRuns || spent < b.budget; i++ {
		start := time.Now()
		if err := run(); err != nil {
			return 0, err
		}
		if took := time.Since(start); i >= warmUps {
			runs, spent = append(runs, took), spent+took
		}
	}
	return middle(runs).Seconds() * 1e6, nil
}

// middle returns the median of x.
func middle[T time.Duration | float64](x []T) T {
	x = slices.Sorted(slices.Values(x))
	return (x[(len(x)-1)/2] + x[len(x)/2]) / 2
}

// allocated returns the mean bytes of Go memory that run allocates once warm.
func allocated(run func() error) (float64, error) {
	const runs = 20
	var before, after runtime.MemStats
	for i := range warmUps + runs {
		if i == warmUps {
			runtime.ReadMemStats(&before)
		}
		if err := run(); err != nil {
			return 0, err
		}
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / runs, nil
}

// profiled calls f, under the CPU profiler if a file is named.
func profiled(file string, f func() error) error {
	if file == "" {
		return f()
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(out); err == nil {
		err = f()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, out.Close())
}
