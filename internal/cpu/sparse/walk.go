package sparse

import (
	"cmp"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A blockShape is the shape of the scratch memory that a walk lends to each front.
type blockShape uint8

const (
	updateBlock blockShape = iota // the square of its rest, with padded rows
	frontBlock                    // the square of its width, with padded rows
	vectorBlock                   // its width
	blockShapes
)

func (b blockShape) size(f *front) int {
	switch b {
	case updateBlock:
		return int(f.rest) * padded(int(f.rest))
	case frontBlock:
		return f.width() * padded(f.width())
	}
	return f.width()
}

// measureStacks finds the most memory that the blocks of each subtree hold at once.
func (t *tree) measureStacks() {
	for shape := range blockShapes {
		peaks := make([]int, len(t.fronts))
		for s := range len(t.fronts) - 1 {
			f := &t.fronts[s]
			p, own := &t.fronts[f.parent], shape.size(f)
			if peaks[s] = max(peaks[s], own); f.leftmost == p.leftmost {
				peaks[f.parent] = max(peaks[s], own+shape.size(p))
			} else {
				peaks[f.parent] = max(peaks[f.parent], peaks[s]+shape.size(p))
			}
		}
		t.peaks[shape] = peaks
	}
}

// A walk visits every front, either after its children or before them. Threads take whole subtrees, and then work together
// on each front above those. A front meets its children one at a time and in one order, whatever the number of threads.
// So the sums are the same, and many children need no more memory than two.
type walk[T backend.Number] struct {
	*tree
	shape  blockShape
	copies int // of the shape in a block
	// open readies a front's block for its children, on the way up.
	open  func(f *front, block []T, workers int)
	visit func(f *front, block []T, workers int)
	// link passes from a child's block to its parent's on the way up, and back on the way down.
	link func(child *front, below, above []T, workers int)
}

// A branch is a subtree, with its root's block.
type branch[T backend.Number] struct {
	root  int32
	block []T
}

// branches returns the subtrees that are small enough to balance the threads, and large enough to be few.
func (w *walk[T]) branches(workers int) (cut []branch[T]) {
	most := w.root().work / float32(4*workers)
	for s := int32(len(w.fronts)) - 2; s >= 0 && workers > 1; s-- {
		if f := &w.fronts[s]; f.work <= most || f.leftmost == s {
			if f.work <= most && f.work >= most/256 {
				cut = append(cut, branch[T]{root: s})
			}
			s = f.leftmost
		}
	}
	slices.Reverse(cut)
	return cut
}

// eachBranch starts the largest first.
func (w *walk[T]) eachBranch(cut []branch[T], workers int, body func(b branch[T])) {
	cut = slices.Clone(cut)
	slices.SortFunc(cut, func(a, b branch[T]) int { return cmp.Compare(w.fronts[b.root].work, w.fronts[a.root].work) })
	parallel.Each(len(cut), workers, func(i int) { body(cut[i]) })
}

func (w *walk[T]) size(f *front) int { return w.copies * w.shape.size(f) }

func (w *walk[T]) whole() branch[T] { return branch[T]{root: int32(len(w.fronts)) - 1} }

// up visits children first.
func (w *walk[T]) up(workers int) {
	cut := w.branches(workers)
	if cut != nil {
		for i := range cut {
			cut[i].block = pool.Get[T](w.size(&w.fronts[cut[i].root]))
		}
		w.eachBranch(cut, workers, func(b branch[T]) { w.climb(b, nil, 1) })
	}
	w.climb(w.whole(), cut, workers)
}

// down visits parents first.
func (w *walk[T]) down(workers int) {
	cut := w.branches(workers)
	w.descend(w.whole(), cut, workers)
	if cut != nil {
		w.eachBranch(cut, workers, func(b branch[T]) {
			w.descend(b, nil, 1)
			pool.Put(b.block)
		})
	}
}

// climb walks up a branch. The branches that were cut from it are done.
func (w *walk[T]) climb(b branch[T], cut []branch[T], workers int) {
	blocks := w.newStack(b)
	defer pool.Put(blocks.memory)
	for s := w.fronts[b.root].leftmost; s <= b.root && w.fronts[s].pivots > 0; s++ {
		var block []T
		isCut := len(cut) > 0 && w.fronts[cut[0].root].leftmost == s
		if isCut {
			s, block, cut = cut[0].root, cut[0].block, cut[1:]
		}
		f := &w.fronts[s]
		if !isCut {
			if f.leftmost == s {
				w.open(f, blocks.push(f), workers)
			}
			block = blocks.top(f)
			w.visit(f, block, workers)
		}
		if p := &w.fronts[f.parent]; s != b.root && f.rest > 0 {
			if f.leftmost == p.leftmost {
				w.open(p, blocks.push(p), workers)
			}
			w.link(f, block, blocks.top(p), workers)
		}
		if isCut {
			pool.Put(block)
		} else {
			blocks.pop(f)
		}
	}
}

// descend walks down a branch. It gives the branches that were cut from it their blocks, and no more.
func (w *walk[T]) descend(b branch[T], cut []branch[T], workers int) {
	blocks := w.newStack(b)
	defer pool.Put(blocks.memory)
	for s := b.root; s >= w.fronts[b.root].leftmost; s-- {
		f, isCut := &w.fronts[s], len(cut) > 0 && cut[len(cut)-1].root == s
		var block []T
		switch {
		case f.pivots == 0:
			continue
		case isCut:
			block = pool.Get[T](w.size(f))
			cut[len(cut)-1].block, cut = block, cut[:len(cut)-1]
		default:
			block = blocks.push(f)
		}
		if p := &w.fronts[f.parent]; s != b.root && f.rest > 0 {
			if w.link(f, block, blocks.top(p), workers); f.leftmost == p.leftmost {
				blocks.pop(p)
			}
		}
		if isCut {
			s = f.leftmost
		} else if w.visit(f, block, workers); f.leftmost == s {
			blocks.pop(f)
		}
	}
}

// inRanges calls body on ranges that cover n rows of so many elements, on as many of the workers as that repays.
func inRanges(n, elements, workers int, body func(lo, hi int)) {
	if workers = min(workers, parallel.Workers(n*elements/4)); workers == 1 {
		body(0, n)
		return
	}
	ranges := 8 * workers
	parallel.Each(ranges, workers, func(i int) { body(i*n/ranges, (i+1)*n/ranges) })
}

// A stack holds blocks at both ends of its memory, by the parity of their depth. So a parent's can
// come before its first child's goes, and neither has to move.
type stack[T backend.Number] struct {
	walk      *walk[T]
	memory    []T
	low, high int
	root      *front
	rootBlock []T
}

func (w *walk[T]) newStack(b branch[T]) stack[T] {
	size := w.copies * w.peaks[w.shape][b.root]
	return stack[T]{w, pool.Get[T](size), 0, size, &w.fronts[b.root], b.block}
}

func (s *stack[T]) push(f *front) []T {
	s.grow(f, s.walk.size(f))
	return s.top(f)
}

func (s *stack[T]) pop(f *front) { s.grow(f, -s.walk.size(f)) }

func (s *stack[T]) grow(f *front, size int) {
	if f.odd {
		s.high -= size
	} else {
		s.low += size
	}
}

func (s *stack[T]) top(f *front) []T {
	switch size := s.walk.size(f); {
	case f == s.root:
		return s.rootBlock
	case f.odd:
		return s.memory[s.high:][:size]
	default:
		return s.memory[s.low-size : s.low]
	}
}
