package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// Product evaluates p, which sums over no batch axis, into c.
func (e *Solver) Product(c backend.Array, p backend.Product, factors ...backend.Array) {
	_, rows, cols := shape.Split(factors[0].Shape)
	_, depth := p.A.Dims(rows, cols)
	if depth == 1 && e.outer(c, p, factors) {
		return
	}
	out, batch := e.result(c)
	out.re, out.im = -p.Scale, -p.Scale // Dot subtracts
	in := make([]*operand, 0, len(factors)+1)
	for i, f := range factors {
		o := e.operand(f, batch, backend.Full)
		o.im = e.imaginarySign([]backend.Op{p.A, p.B}[i%2])
		in = append(in, o)
	}
	m, n := out.rows, out.cols
	lo, hi := p.Mask.Band(max(m, n))
	e.run(out.count, m*n*depth*len(in)/2, func(w *worker) {
		c := w.zeros(&out.layout)
		for pair := 0; pair < len(in); pair += 2 {
			a, b := w.load(in[pair]).transposedIf(p.A.Transposes()), w.load(in[pair+1]).transposedIf(p.B.Transposes())
			if n == 1 && m > 1 {
				w.dot(c.column(0, 0), b.column(0, 0), a.transposed(), kernel.Line{}, depth, m, 1)
				continue
			}
			for j := 0; j < n; j += panel {
				for i := range m {
					if first, end := max(j, i+lo), min(j+panel, n, i+hi+1); first < end {
						w.dot(c.row(i, first), a.row(i, 0), b.from(0, first), kernel.Line{}, depth, end-first, 1)
					}
				}
			}
		}
		w.store(out, c)
	}, append(in, out)...)
}
