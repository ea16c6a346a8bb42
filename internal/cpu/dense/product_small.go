package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// fewMultiplied is the greatest batch whose products take less time one by one than the lanes take to set up.
const fewMultiplied = 64

func (b *small[T]) Product(out backend.Array, p backend.Product, factors ...backend.Array) func() error {
	conj, started := ConjIf(p.A.Conjugates(), kernel.ConjA)|ConjIf(p.B.Conjugates(), kernel.ConjB), map[int]kernel.Mode{}
	multiply := eachMember(fewMultiplied, func(m []member[T]) func() error {
		var calls []func() error
		for c, pairs := m[0], m[1:]; len(pairs) > 0; pairs = pairs[2:] {
			_, k := p.A.Dims(pairs[0].rows, pairs[0].cols)
			x, y := pairs[0].mat().TransposedIf(p.A.Transposes()), pairs[1].mat().TransposedIf(p.B.Transposes())
			calls = append(calls, b.multiplication(c, x, y, k, p.Scale, conj|started[c.index]))
			started[c.index] = kernel.Add
		}
		return inTurn(calls)
	}, append([]backend.Array{out}, factors...)...)
	if multiply == nil || p.Mask == backend.Full {
		return multiply
	}
	lo, hi := p.Mask.Band(out.Size())
	result, outside := backend.Slice[T](out), host.OutsideBand(out.Shape, lo, hi)
	return func() error {
		_ = multiply() // A product cannot fail.
		host.Zero(result, outside)
		return nil
	}
}

// multiplication returns the function that is kernel.Multiply for a y of any strides.
func (b *small[T]) multiplication(out member[T], x, y Mat[T], k int, scale float64, mode kernel.Mode) func() error {
	c, m, n := out.mat(), out.rows, out.cols
	if m*n*k <= fewTerms && mode&(kernel.ConjA|kernel.ConjB) == 0 {
		return fewProducts(out.data, x, y, m, n, k, scalar.New[T](scale, 0), mode&kernel.Add != 0)
	}
	if n == 1 && x.Down == 1 && mode&(kernel.ConjA|kernel.ConjB) == 0 { // The transposed product fills the vectors.
		m, n, x, y = 1, m, y.Transposed(), x.Transposed()
	}
	multiply, panel, x0, c0 := b.e.Kernels.Multiply, b.e.Kernels.TileCols, x.At(0, 0), c.At(0, 0)
	if y.By == 1 || n == 1 {
		y0 := y.At(0, 0)
		return func() error {
			multiply(m, n, k, x0, x.Down, x.By, y0, y.Down, panel, c0, n, scale, mode)
			return nil
		}
	}
	rows := RowMajor(b.scratch.Take(k*n), 0, n)
	return func() error {
		b.e.Copy(k, n, rows, y)
		multiply(m, n, k, x0, x.Down, x.By, rows.Base, n, panel, c0, n, scale, mode)
		return nil
	}
}

// fewProducts lists the operands of every multiplication, so that one flat loop serves all shapes.
func fewProducts[T backend.Number](c []T, x, y Mat[T], m, n, k int, scale T, add bool) func() error {
	type term struct {
		x, y *T
		ends *T // is the element that this term completes, if any
	}
	var terms []term
	for i := range m * n {
		for l := range k {
			terms = append(terms, term{x: x.At(i/n, l), y: y.At(l, i%n)})
		}
		terms[len(terms)-1].ends = &c[i]
	}
	return func() error {
		var sum T
		for _, t := range terms {
			if sum += *t.x * *t.y; t.ends == nil {
				continue
			}
			if scale != 1 {
				sum *= scale
			}
			if add {
				sum += *t.ends
			}
			*t.ends, sum = sum, 0
		}
		return nil
	}
}
