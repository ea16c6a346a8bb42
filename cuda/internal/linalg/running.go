package linalg

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	_ backend.Accumulator = Backend{}

	runningKernel = newKernel("running.cu")
)

// RunningSum implements backend.Accumulator.
func (b Backend) RunningSum(x, levels backend.Array, axis int, backwards bool) (backend.Array, error) {
	return b.running(x, levels, axis, backwards, false)
}

// EarlierMax implements backend.Accumulator.
func (b Backend) EarlierMax(x backend.Array, axis int) (backend.Array, error) {
	return b.running(x, backend.Array{}, axis, false, true)
}

// running cuts each line into about √length pieces, so that a group has as many totals to join as terms.
// The cuts depend on the shape alone.
func (b Backend) running(x, levels backend.Array, axis int, backwards, maximum bool) (backend.Array, error) {
	outer, length, inner := shape.Around(x.Shape, axis)
	lanes := 1 // Where lines lie side by side, adjacent threads take adjacent lines.
	if inner < warp {
		lanes = min(ceilPow2(length), warp)
	}
	pieceLength := lanes * ceilDiv(max(int(math.Sqrt(float64(length))), min(length, 4*minShare)), lanes)
	pieces := ceilDiv(length, pieceLength)
	groups, kernel := outer*pieces*inner, define(runningKernel, "MAXIMUM", flag(maximum))
	return b.fill(x.Type, x.Shape, func(r run, out ptr) {
		args := struct {
			out, x, levels, totals                                      ptr
			outer, length, inner, backwards, pieces, pieceLength, lanes int
		}{0, r.address(x), 0, 0, outer, length, inner, flag(backwards), pieces, pieceLength, lanes}
		if levels.Handle != nil {
			args.levels = r.address(levels)
		}
		if pieces > 1 {
			args.totals = r.Scratch(groups * backend.Complex128.Size())
			launch(r, kernel, threads(groups*lanes), args)
		}
		args.out = out
		launch(r, kernel, threads(groups*lanes), args)
	})
}
