package linalg

import "github.com/backsolve/backsolve/internal/backend"

// Gather implements backend.Structure.
func (b Backend) Gather(x backend.Array, v backend.View) (backend.Array, error) {
	return b.fill(x.Type, v.Shape, func(r run, out ptr) {
		r.apply(mapping{over: v.Shape, out: dense(out, v.Shape, v.Shape), in: []operand{{r.at(r.address(x), v.Offset), v.Strides}}})
	})
}

// Scatter implements backend.Structure.
func (b Backend) Scatter(base, x backend.Array, v backend.View) (backend.Array, error) {
	return b.fill(x.Type, base.Shape, func(r run, out ptr) {
		picked := operand{r.at(out, v.Offset), v.Strides}
		m := mapping{over: v.Shape, out: picked, in: []operand{dense(r.address(x), v.Shape, v.Shape)}}
		if base.Host == nil && base.Handle == nil {
			r.Fill(out, 0, r.bytes(base.Size()))
		} else {
			r.Copy(out, r.address(base), r.bytes(base.Size()))
			m.formula, m.in = "return Load(0) + Load(1);", append(m.in, picked)
		}
		r.apply(m)
	})
}

// Band implements backend.Structure.
func (b Backend) Band(x backend.Array, lo, hi int) (backend.Array, error) {
	return b.fill(x.Type, x.Shape, func(r run, out ptr) { r.band(out, r.address(x), x.Shape, lo, hi) })
}

func (r run) band(out, x ptr, s []int, lo, hi int) {
	r.apply(mapping{over: s, out: dense(out, s, s), in: []operand{dense(x, s, s)}, band: newBand(s, lo, hi)})
}

// Convert implements backend.Structure. Real parts are every other real number of a complex array.
func (b Backend) Convert(x backend.Array, to backend.Type) (backend.Array, error) {
	return b.fill(to, x.Shape, func(r run, out ptr) {
		if to.IsComplex() {
			r.Fill(out, 0, r.bytes(x.Size()))
		}
		r.t = to.Real()
		r.apply(mapping{
			over: []int{x.Size()}, out: operand{out, []int{1 + flag(to.IsComplex())}},
			in: []operand{{r.address(x), []int{1 + flag(x.Type.IsComplex())}}},
		})
	})
}
