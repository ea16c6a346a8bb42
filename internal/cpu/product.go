package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// The operands of a product's grouping.
const (
	ofResult = iota
	ofA
	ofB
)

// A productSum is a batch of sums of products, each member scale·Σ A·B over terms and pairs.
type productSum[T backend.Number] struct {
	grouping
	first        gemm[T] // the first term of the first member
	second       [2]*T   // the bases of the second pair of factors, if any
	terms        int
	sizeA, sizeB int // elements in a member of each factor
}

func (e *blocked[T]) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	out, err := alloc(factors[0].Type, p.Shape)
	if err != nil {
		return out, err
	}
	s := newProductSum[T](p, out, factors)
	g := &s.first
	depth := s.terms * g.k * len(factors) / 2
	cost := e.nanoseconds(g.m*g.n*depth, g.m*g.n+(g.m+g.n)*depth) + 20*s.terms
	// A few small results of long sums leave threads nothing to share but the sum itself.
	parts := min(s.terms*g.k/(2*e.depth), 64/s.groups, 8*e.depth*e.width/(g.m*g.n*e.size))
	if s.terms > 1 {
		parts = min(parts, s.terms)
	}
	eachMember(s.groups, cost, func(member, workers int) {
		c := s.first.c.from(member*s.first.m, 0)
		if parts > 1 {
			e.sumInParts(&s, member, c, parts, workers)
		} else {
			e.sumPart(&s, member, c, 0, 1, workers)
		}
		if p.Mask != backend.Full {
			mask(s.first.n, c, p.Mask, workers)
		}
	})
	return out, nil
}

func newProductSum[T backend.Number](p backend.Product, out backend.Array, factors []backend.Array) productSum[T] {
	batch, m, n := shape.Split(p.Shape)
	batchA, rowsA, colsA := shape.Split(factors[0].Shape)
	batchB, _, colsB := shape.Split(factors[1].Shape)
	_, k := p.A.Dims(rowsA, colsA)
	s := productSum[T]{grouping: newGrouping(batch, batchA, batchB), sizeA: m * k, sizeB: k * n}
	s.terms = s.each
	s.first = gemm[T]{
		m: m, n: n, k: k, scale: p.Scale, part: p.Mask,
		c:    rowMajor(backend.Slice[T](out), 0, n),
		a:    rowMajor(backend.Slice[T](factors[0]), 0, colsA).transposedIf(p.A.Transposes()),
		b:    rowMajor(backend.Slice[T](factors[1]), 0, colsB).transposedIf(p.B.Transposes()),
		mode: conjIf(p.A.Conjugates(), kernel.ConjA) | conjIf(p.B.Conjugates(), kernel.ConjB),
	}
	if len(factors) == 4 {
		s.second = [2]*T{&backend.Slice[T](factors[2])[0], &backend.Slice[T](factors[3])[0]}
	}
	switch {
	case s.terms > 1:
		s.foldTerms()
	case s.groups == 1 || p.Mask != backend.Full:
	case shape.Size(batchB) == 1:
		s.foldRows()
	case shape.Size(batchA) == 1 && n == 1:
		s.transpose()
		s.foldRows()
	}
	return s
}

// foldTerms makes one long product of a sum whose terms lie end to end.
func (s *productSum[T]) foldTerms() {
	g := &s.first
	stepA, even := s.step(ofA)
	stepB, _ := s.step(ofB)
	stepA, stepB = stepA*s.sizeA, stepB*s.sizeB
	if g.k == 1 && even {
		g.a.down, g.a.by, g.b.down, g.b.by = 1, stepA, stepB, 1
	}
	if even && stepA == g.k*g.a.by && stepB == g.k*g.b.down {
		g.k, s.terms = g.k*s.terms, 1
	}
}

// foldRows makes one tall product of a batch that shares B, if A's rows are evenly spaced.
func (s *productSum[T]) foldRows() {
	g := &s.first
	if g.m == 1 {
		g.a.down, g.a.by = g.k, 1
	}
	if g.a.by == 1 && g.a.down == g.k {
		g.m, s.grouping = g.m*s.groups, grouping{groups: 1, each: 1}
	}
}

// transpose turns matrix times column into row times matrix, which is the same in memory.
func (s *productSum[T]) transpose() {
	g := &s.first
	g.m, g.n, g.c.down = 1, g.m, g.m
	g.a, g.b = g.b.transposed(), g.a.transposed()
	g.mode = conjIf(g.mode&kernel.ConjB != 0, kernel.ConjA) | conjIf(g.mode&kernel.ConjA != 0, kernel.ConjB)
	s.second[0], s.second[1] = s.second[1], s.second[0]
}

// sumPart sets c to one of some equal parts of a member's sum.
func (e *blocked[T]) sumPart(s *productSum[T], member int, c mat[T], part, parts, workers int) {
	g := s.first
	g.c = c
	lo, hi, skip := 0, 1, 0
	if parts > 1 && s.terms == 1 {
		var end int
		skip, end = share(g.k, 1, parts, part)
		g.k = end - skip
	} else if s.terms > 1 {
		lo, hi = share(s.terms, 1, parts, part)
	}
	for term := lo; term < hi; term++ {
		g.a, g.b = s.first.a.from(0, skip), s.first.b.from(skip, 0)
		g.a.offset += s.member(ofA, member, term) * s.sizeA
		g.b.offset += s.member(ofB, member, term) * s.sizeB
		e.multiply(&g, workers)
		g.mode |= kernel.Add
		if s.second[0] != nil {
			g.a.base, g.b.base = s.second[0], s.second[1]
			e.multiply(&g, workers)
		}
	}
}

// sumInParts sets c to a member's sum, as the sum in order of parts that threads compute apart.
func (e *blocked[T]) sumInParts(s *productSum[T], member int, c mat[T], parts, workers int) {
	size := s.first.m * s.first.n
	partial := pool.Get[T](parts * size)
	parallel.Each(parts, workers, func(i int) {
		part := rowMajor(partial, i*size, s.first.n)
		if s.first.part != backend.Full {
			clear(part.row(0, size)) // stale bits may be subnormal, which is slow
		}
		e.sumPart(s, member, part, i, parts, ceilDiv(workers, parts))
	})
	total := c.row(0, size)
	copy(total, partial)
	for i := 1; i < parts; i++ {
		for j, x := range partial[i*size:][:size] {
			total[j] += x
		}
	}
	pool.Put(partial)
}

// mask clears the elements of the n×n matrix c that are outside t.
func mask[T backend.Number](n int, c mat[T], t backend.Triangle, workers int) {
	lo, hi := t.Band(n)
	if workers == 1 {
		c.keep(n, n, lo, hi)
		return
	}
	parallel.For(n, n/4, func(top, bottom int) {
		c.from(top, 0).keep(bottom-top, n, lo+top, hi+top)
	})
}
