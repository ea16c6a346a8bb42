package linalg

import (
	"errors"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
)

var (
	luMeasureKernel = newKernel("lu_measure.cu", "screen.cuh", "lu_screen.cuh")
	luScreenKernel  = newKernel("lu_screen.cu", "screen.cuh", "lu_screen.cuh")
)

// screen is the twin of Screen in screen.cuh.
type screen struct{ growth, rowGrowth, probe, epsilon float64 }

func (r run) screen(band backend.Band) screen {
	s := band.Screen(r.t)
	return screen{s.Growth, backend.RowSlack * s.Growth, s.Probe, r.t.Epsilon()}
}

// screened calls queue with the word that kernels lower if a member must be factored
// again. The device cannot do that, so it then leaves the whole batch to the CPU.
func (r run) screened(queue func(status ptr)) {
	if r.Doubt(queue) {
		r.Fail(errors.ErrUnsupported)
	}
}

// screenLU screens the factors of p's matrices. A large one is too much for one block, except in the rare case that it is doubted.
func (r run) screenLU(a, lu, order ptr, p problem, large bool) {
	const soloOrder = 8
	n, count := p.n, p.count
	args := struct {
		a, lu, order, peaks, vectors, status ptr
		n, members, measured                 int
		screen                               screen
	}{a: a, lu: lu, order: order, n: n, members: count, measured: flag(large), screen: r.screen(backend.FullBand(n))}
	solo, grid := soloOrder, threads(count)
	if n > soloOrder {
		solo, grid = 0, device.Grid{Blocks: count, Threads: min(max(ceilPow2(n), warp), maxThreads)}
		args.peaks, args.vectors = r.Scratch(3*count*n*r.t.Real().Size()), r.temporary(3*count*n)
	}
	if large {
		launch(r, luMeasureKernel, threads(count*n*warp), args)
		// The column-major U is the row-major Uᵀ.
		r.substitute(triangular(lu, n, backend.Lower, backend.Plain), r.at(args.vectors, count*n), args.vectors, 0, ownColumns([]int{count, n, 1}))
	}
	r.screened(func(status ptr) {
		args.status = status
		launch(r, define(luScreenKernel, "SOLO", solo), grid, args)
	})
}
