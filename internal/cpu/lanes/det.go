package lanes

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
)

// Det sets out to a part of each member's determinant.
func (f *LU) Det(out backend.Array, part backend.DetPart) {
	if out.Type.Real() == backend.Float32 {
		det[float32, int32](f, backend.Slice[float32](out), part)
	} else {
		det[float64, int64](f, backend.Slice[float64](out), part)
	}
}

// det works in real numbers R, and integers I of the same size.
func det[R float32 | float64, I int32 | int64](f *LU, out []R, part backend.DetPart) {
	e := f.solver
	const logSteps = 24 // what a logarithm costs
	products, isComplex := &operand{layout: layout{block: e.cell + e.vector}}, e.typ.IsComplex()
	e.run(f.count, logSteps*e.width, func(w *worker) {
		lu, pivots := f.group(w)
		w.args.Y, w.args.X, w.args.Width = lu.diagonal(), pivots.row(0, 0), f.rows
		w.args.D = w.reserve(&products.layout).row(0, 0)
		w.call(w.kernels.Det)

		member := w.first
		for block := range w.blocks {
			cell := w.scratch[block*products.block:]
			parts, scales := view[R](cell[:e.cell]), view[I](cell[e.cell:][:e.vector])
			for lane := range min(e.width, f.count-member) {
				re, im := float64(parts[lane]), 0.0
				if isComplex {
					im = float64(parts[e.width+lane])
				}
				if re, im = detPart(re, im, -int(scales[lane]), part); isComplex && part != backend.DetLogAbs {
					out[2*member], out[2*member+1] = R(re), R(im)
				} else {
					out[member] = R(re)
				}
				member++
			}
		}
	}, products)
}

// detPart returns a part of (re + i·im)·2^exponent, where re and im are near 1 unless a pivot was bad.
func detPart(re, im float64, exponent int, part backend.DetPart) (float64, float64) {
	size := math.Abs(re)
	if im != 0 {
		size = math.Sqrt(re*re + im*im)
	}
	switch {
	case size == 0 && part == backend.DetLogAbs:
		return math.Inf(-1), 0
	case size == 0:
		return 0, 0
	case !(size <= math.MaxFloat64):
		return math.NaN(), math.NaN()
	case part == backend.DetSign:
		return re / size, im / size
	}
	if -1000 < exponent && exponent < 1000 {
		scale := math.Float64frombits(uint64(1023+exponent) << 52)
		if part == backend.DetLogAbs {
			return math.Log(size * scale), 0
		}
		return re * scale, im * scale
	}
	if part == backend.DetLogAbs {
		return math.Log(size) + float64(exponent)*math.Ln2, 0
	}
	return math.Ldexp(re, exponent), math.Ldexp(im, exponent)
}
