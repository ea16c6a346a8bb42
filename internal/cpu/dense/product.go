package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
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
	host.Grouping
	first        Gemm[T] // the first term of the first member
	second       [2]*T   // the bases of the second pair of factors, if any
	terms        int
	sizeA, sizeB int // elements in a member of each factor
}

func (e *engine[T]) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	if !e.suitsProduct(p, factors[0], factors[1]) {
		return e.blockedProduct(p, factors...)
	}
	return host.Compute(factors[0].Type, p.Shape, func(c backend.Array) error {
		e.lanes.Product(c, p, factors...)
		return nil
	})
}

func (e *engine[T]) blockedProduct(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	out, err := host.Alloc(factors[0].Type, p.Shape)
	if err != nil {
		return out, err
	}
	s := newProductSum[T](p, out, factors)
	g := &s.first
	depth := s.terms * g.K * len(factors) / 2
	cost := e.Nanoseconds(g.M*g.N*depth, g.M*g.N+(g.M+g.N)*depth) + 20*s.terms
	// A few small results of long sums leave threads nothing to share but the sum itself.
	parts := min(s.terms*g.K/(2*e.Depth), 64/s.Groups, 8*e.Depth*e.Width/(g.M*g.N*e.Size))
	if s.terms > 1 {
		parts = min(parts, s.terms)
	}
	host.EachMember(s.Groups, cost, func(member, workers int) {
		c := s.first.C.From(member*s.first.M, 0)
		if parts > 1 {
			e.sumInParts(&s, member, c, parts, workers)
		} else {
			e.sumPart(&s, member, c, 0, 1, workers)
		}
		if p.Mask != backend.Full {
			mask(s.first.N, c, p.Mask, workers)
		}
	})
	return out, nil
}

func newProductSum[T backend.Number](p backend.Product, out backend.Array, factors []backend.Array) productSum[T] {
	batch, m, n := shape.Split(p.Shape)
	batchA, rowsA, colsA := shape.Split(factors[0].Shape)
	batchB, _, colsB := shape.Split(factors[1].Shape)
	_, k := p.A.Dims(rowsA, colsA)
	s := productSum[T]{Grouping: host.NewGrouping(batch, batchA, batchB), sizeA: m * k, sizeB: k * n}
	s.terms = s.Each
	s.first = Gemm[T]{
		M: m, N: n, K: k, Scale: p.Scale, Part: p.Mask,
		C:    RowMajor(backend.Slice[T](out), 0, n),
		A:    RowMajor(backend.Slice[T](factors[0]), 0, colsA).TransposedIf(p.A.Transposes()),
		B:    RowMajor(backend.Slice[T](factors[1]), 0, colsB).TransposedIf(p.B.Transposes()),
		Mode: ConjIf(p.A.Conjugates(), kernel.ConjA) | ConjIf(p.B.Conjugates(), kernel.ConjB),
	}
	if len(factors) == 4 {
		s.second = [2]*T{&backend.Slice[T](factors[2])[0], &backend.Slice[T](factors[3])[0]}
	}
	switch {
	case s.terms > 1:
		s.foldTerms()
	case s.Groups == 1 || p.Mask != backend.Full:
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
	stepA, even := s.Step(ofA)
	stepB, _ := s.Step(ofB)
	stepA, stepB = stepA*s.sizeA, stepB*s.sizeB
	if g.K == 1 && even {
		g.A.Down, g.A.By, g.B.Down, g.B.By = 1, stepA, stepB, 1
	}
	if even && stepA == g.K*g.A.By && stepB == g.K*g.B.Down {
		g.K, s.terms = g.K*s.terms, 1
	}
}

// foldRows makes one tall product of a batch that shares B, if A's rows are evenly spaced.
func (s *productSum[T]) foldRows() {
	g := &s.first
	if g.M == 1 {
		g.A.Down, g.A.By = g.K, 1
	}
	if g.A.By == 1 && g.A.Down == g.K {
		g.M, s.Grouping = g.M*s.Groups, host.Grouping{Groups: 1, Each: 1}
	}
}

// transpose turns matrix times column into row times matrix, which is the same in memory.
func (s *productSum[T]) transpose() {
	g := &s.first
	g.M, g.N, g.C.Down = 1, g.M, g.M
	g.A, g.B = g.B.Transposed(), g.A.Transposed()
	g.Mode = ConjIf(g.Mode&kernel.ConjB != 0, kernel.ConjA) | ConjIf(g.Mode&kernel.ConjA != 0, kernel.ConjB)
	s.second[0], s.second[1] = s.second[1], s.second[0]
}

// sumPart sets c to one of some equal parts of a member's sum.
func (e *Blocked[T]) sumPart(s *productSum[T], member int, c Mat[T], part, parts, workers int) {
	g := s.first
	g.C = c
	lo, hi, skip := 0, 1, 0
	if parts > 1 && s.terms == 1 {
		var end int
		skip, end = parallel.Part(g.K, 1, parts, part)
		g.K = end - skip
	} else if s.terms > 1 {
		lo, hi = parallel.Part(s.terms, 1, parts, part)
	}
	for term := lo; term < hi; term++ {
		g.A, g.B = s.first.A.From(0, skip), s.first.B.From(skip, 0)
		g.A.Offset += s.Member(ofA, member, term) * s.sizeA
		g.B.Offset += s.Member(ofB, member, term) * s.sizeB
		e.Multiply(&g, workers)
		g.Mode |= kernel.Add
		if s.second[0] != nil {
			g.A.Base, g.B.Base = s.second[0], s.second[1]
			e.Multiply(&g, workers)
		}
	}
}

// sumInParts sets c to a member's sum, as the sum in order of parts that threads compute apart.
func (e *Blocked[T]) sumInParts(s *productSum[T], member int, c Mat[T], parts, workers int) {
	size := s.first.M * s.first.N
	partial := pool.Get[T](parts * size)
	parallel.Shares(parts, workers, func(i int) {
		part := RowMajor(partial, i*size, s.first.N)
		if s.first.Part != backend.Full {
			clear(part.Row(0, size)) // stale bits may be subnormal, which is slow
		}
		e.sumPart(s, member, part, i, parts, scalar.CeilDiv(workers, parts))
	})
	total := c.Row(0, size)
	copy(total, partial)
	for i := 1; i < parts; i++ {
		e.add(total, total, partial[i*size:], nil)
	}
	pool.Put(partial)
}

// mask clears the elements of the n×n matrix c that are outside t.
func mask[T backend.Number](n int, c Mat[T], t backend.Triangle, workers int) {
	lo, hi := t.Band(n)
	if workers == 1 {
		c.Keep(n, n, lo, hi)
		return
	}
	parallel.For(n, n/4, func(top, bottom int) {
		c.From(top, 0).Keep(bottom-top, n, lo+top, hi+top)
	})
}
