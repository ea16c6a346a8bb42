package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// columns is a jet of k columns whose rows are in the order of elimination.
type columns[T backend.Number] struct {
	*factor[T]
	x []T
	k int
}

// gather returns some matrices of k columns each side by side, with zeros for their derivatives. Release gives them back.
func (u *factor[T]) gather(matrices [][]T, k, workers int) *columns[T] {
	n, all := len(u.order), len(matrices)*k
	c := &columns[T]{u, pool.Get[T](u.parts * n * all), all}
	clear(c.x[n*all:])
	inRanges(n, 4*all, workers, func(lo, hi int) {
		for m, from := range matrices {
			to := c.x[lo*all:]
			for i, row := range u.order[lo:hi] {
				if k == 1 {
					to[i*all+m] = from[row]
				} else {
					copy(to[i*all+m*k:][:k], from[int(row)*k:])
				}
			}
		}
	})
	return c
}

// scatter undoes gather for the last part, which is the derivative along all the directions.
func (c *columns[T]) scatter(matrices [][]T, workers int) {
	n, k := len(c.order), c.k/len(matrices)
	last := c.x[(c.parts-1)*n*c.k:]
	inRanges(n, 4*c.k, workers, func(lo, hi int) {
		for m, to := range matrices {
			from, all := last[lo*c.k:], c.k
			for i, row := range c.order[lo:hi] {
				if k == 1 {
					to[row] = from[i*all+m]
				} else {
					copy(to[int(row)*k:][:k], from[i*all+m*k:])
				}
			}
		}
	})
}

func (c *columns[T]) release() { pool.Put(c.x) }

// whole returns all the columns.
func (c *columns[T]) whole() jet[T] { return newJet(c.x, 0, c.k, len(c.order)*c.k) }

// local returns the rows that a front reaches, which its block holds.
func (c *columns[T]) local(f *front, block []T) jet[T] { return newJet(block, 0, c.k, f.width()*c.k) }

// own returns one part of the rows of a front's pivots.
func (c *columns[T]) own(f *front, part int) []T {
	return c.whole().row(part, int(f.first), int(f.pivots)*c.k)
}

// forward does X ← U⁻ᴴ·X. Each front passes on to its parent what is to be added to later rows.
func (c *columns[T]) forward(workers int) {
	w := walk[T]{tree: c.tree, shape: vectorBlock, copies: c.parts * c.k}
	w.open = func(f *front, block []T, _ int) {
		for part := range c.parts {
			x := c.local(f, block).row(part, 0, f.width()*c.k)
			clear(x[copy(x, c.own(f, part)):])
		}
	}
	w.visit = func(f *front, block []T, workers int) {
		u, x, n, rest := c.panel(f), c.local(f, block), int(f.pivots), int(f.rest)
		for part := range c.parts {
			c.substitute(part, n, c.k, u, x, true, workers)
			if c.k == 1 { // As a row, the vector takes U along its rows.
				c.subtract(part, 1, rest, n, x.from(n, 0), x, u.from(0, n), kernel.ConjB, workers)
			} else {
				c.subtract(part, rest, c.k, n, x.from(n, 0), u.from(0, n).transposed(), x, kernel.ConjA, workers)
			}
			copy(c.own(f, part), x.row(part, 0, n*c.k))
		}
	}
	w.link = func(child *front, below, above []T, _ int) {
		for part := range c.parts {
			from, to := c.linked(child, part, below, above)
			addRows(to, from, c.placesOf(child), c.k)
		}
	}
	w.up(workers)
}

// linked returns one part of the rows that a child shares with its parent, and of all the parent's.
func (c *columns[T]) linked(child *front, part int, below, above []T) (_, _ []T) {
	return below[(part*child.width()+int(child.pivots))*c.k:], above[part*c.fronts[child.parent].width()*c.k:]
}

// backward does X ← U⁻¹·X. Each front takes the later rows from its parent.
func (c *columns[T]) backward(workers int) {
	w := walk[T]{tree: c.tree, shape: vectorBlock, copies: c.parts * c.k}
	w.link = func(child *front, below, above []T, _ int) {
		for part := range c.parts {
			to, from := c.linked(child, part, below, above)
			gatherRows(to, from, c.placesOf(child), c.k)
		}
	}
	w.visit = func(f *front, block []T, workers int) {
		c.fetch(f)
		u, x, n := c.panel(f), c.local(f, block), int(f.pivots)
		for part := range c.parts {
			own, pivots := c.own(f, part), x.row(part, 0, n*c.k)
			copy(pivots, own)
			c.subtract(part, n, c.k, int(f.rest), x, u.from(0, n), x.from(n, 0), 0, workers)
			c.substitute(part, n, c.k, u, x, false, workers)
			copy(own, pivots)
		}
	}
	w.down(workers)
}
