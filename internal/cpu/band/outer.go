package band

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// stripPiece is the number of a strip's rows in one job, so that threads can share a long one.
const stripPiece = 2048

func (e *engine[T]) StripOuter(s backend.Strip, batch []int, u, v backend.Array) (backend.Array, error) {
	return host.Compute(u.Type, shape.Join(batch, s.Rows, s.Width), func(out backend.Array) error {
		terms, n, k := shape.Split(u.Shape)
		g, pieces := host.NewGrouping(batch, terms, terms), scalar.CeilDiv(s.Rows, stripPiece)
		strips, us, vs := backend.Slice[T](out), backend.Slice[T](u), backend.Slice[T](v)
		parallel.For(g.Groups*pieces, 2+g.Each*min(s.Rows, stripPiece)*s.Width*k/2, func(lo, hi int) {
			member, first := lo/pieces, lo%pieces*stripPiece
			for range hi - lo {
				end := min(first+stripPiece, s.Rows)
				strip := strips[(member*s.Rows+first)*s.Width : (member*s.Rows+end)*s.Width]
				if at := member*n + s.Top + first; g.Each*k*s.Width == 1 {
					negatedProducts(strip, us[at:], vs[at-s.Below:])
				} else {
					clear(strip)
					for i := range g.Each {
						at := g.Member(1, member, i) * n * k
						subtractStrip(s, first, end, strip, us[at:], vs[at:], k)
					}
				}
				if first = end; first == s.Rows {
					member, first = member+1, 0
				}
			}
		})
		return nil
	})
}

// negatedProducts sets z = −x·y, element by element.
func negatedProducts[T backend.Number](z, x, y []T) {
	x, y = x[:len(z)], y[:len(z)]
	for i := range z {
		z[i] = 0 - x[i]*y[i]
	}
}

// subtractStrip takes U·Vᵀ from the rows of a strip from first up to end. U and V have k columns.
func subtractStrip[T backend.Number](s backend.Strip, first, end int, strip, u, v []T, k int) {
	for r := first; r < end; r++ {
		lo, hi := s.Row(r)
		row, left, right := strip[(r-first)*s.Width:][lo:hi], u[(s.Top+r)*k:][:k], v[s.Column(r, lo)*k:]
		if k == 1 {
			scalar.SubtractMultiple(row, left[0], right[:len(row)])
			continue
		}
		for j := range row {
			row[j] = lessDot(row[j], dense.RowMajor(right, j*k, k), left)
		}
	}
}
