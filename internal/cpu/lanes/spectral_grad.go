package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// These take a whole rule while its operands are in lanes. Since Dot subtracts, the matrix
// between the two bases is held negated, and so is the result until it is stored.

// EighGrad sets grad to the cotangent of Eigh's operand.
func (e *Solver) EighGrad(grad backend.Array, g backend.SpectralCotangents) {
	c := e.newCotangents(grad, g)
	c.out.im *= e.imaginarySign(backend.Adjoint)
	c.run(e, func(w *worker, inner, product grid, values kernel.Line) grid {
		n, v, dv := c.n, w.load(c.u), w.load(c.du)
		w.multiply(product, v.transposed(), dv, n, -1)
		w.gaps(inner, product, values, n, 0.5, false)
		w.clear(dv)
		w.multiply(dv, v, inner, n, 1)

		// The conjugate of (V·inner)·Vᴴ needs only Vᵀ.
		w.clear(product)
		for i := range n {
			w.dot(product.row(i, 0), dv.row(i, 0), v.transposed(), kernel.Line{}, n, i+1, -1)
		}
		w.mirror(product, n)
		return product
	})
}

// SVDGrad sets grad to the cotangent of SVD's operand, which is square.
func (e *Solver) SVDGrad(grad backend.Array, g backend.SpectralCotangents) {
	c := e.newCotangents(grad, g)
	if c.dvh != nil {
		c.dvh.im = e.imaginarySign(backend.Adjoint)
	}
	c.run(e, func(w *worker, inner, product grid, values kernel.Line) grid {
		n, u, vh := c.n, w.load(c.u), w.load(c.vh)
		if c.du != nil {
			w.multiply(product, u.transposed(), w.load(c.du), n, -1)
			w.gaps(inner, product, values, n, 1, true)
			w.clear(product)
		}
		if c.dvh != nil {
			w.multiply(product, vh, w.load(c.dvh).transposed(), n, 1)
			w.gaps(inner, product, values, n, 0, true)
			w.clear(product)
		}
		w.multiply(product, u, inner, n, 1)
		w.clear(inner)
		w.multiply(inner, product, vh, n, 1)
		return inner
	})
}

// cotangents are the operands of backend.SpectralCotangents. Those that are absent are nil.
type cotangents struct {
	n                                     int
	out, values, diagonal, u, vh, du, dvh *operand
	all                                   []*operand
}

func (e *Solver) newCotangents(grad backend.Array, g backend.SpectralCotangents) *cotangents {
	out, batch := e.result(grad)
	out.re, out.im = -1, -1
	c := &cotangents{n: out.rows, out: out, all: []*operand{out, e.room(out.block / e.cell)}}
	add := func(e *Solver, a backend.Array, rows int) *operand {
		if a.Host == nil {
			return nil
		}
		a.Shape = shape.Join(batch, rows, c.n)
		c.all = append(c.all, e.operand(a, batch, backend.Full))
		return c.all[len(c.all)-1]
	}
	c.values, c.diagonal = add(e.real, g.Values, 1), add(e, g.Diagonal, 1)
	c.u, c.vh, c.du, c.dvh = add(e, g.U, c.n), add(e, g.VH, c.n), add(e, g.DU, c.n), add(e, g.DVH, c.n)
	if c.diagonal != nil {
		c.diagonal.re, c.diagonal.im = -1, -1
	}
	return c
}

// run stores what body returns for each group. Inner starts as the diagonal, and product as zeros.
func (c *cotangents) run(e *Solver, body func(w *worker, inner, product grid, values kernel.Line) grid) {
	e.run(c.out.count, (3*c.n+20)*c.n*c.n, func(w *worker) {
		inner, product := w.zeros(&c.out.layout), w.zeros(&c.out.layout)
		if c.diagonal != nil {
			w.copy(inner.diagonal(), w.load(c.diagonal).row(0, 0), c.n, 1)
		}
		values := w.load(c.values)
		values.right = e.vector
		w.store(c.out, body(w, inner, product, values.row(0, 0)))
	}, c.all...)
}

func (w *worker) gaps(y, m grid, values kernel.Line, n int, share float64, singular bool) {
	a := &w.args
	a.Y, a.M, a.Across, a.X, a.Width = y.row(0, 0), m.column(0, 0), m.right, values, n
	a.Re, a.Im, a.Scaled = share, backend.TieRoundoffs(n)*w.typ.Epsilon(), singular
	w.call(w.kernels.Gaps)
}
