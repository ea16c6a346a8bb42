package divide

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// An equation is 1 + Σⱼ wⱼ/(pⱼ − λ) = 0, in the terms of kernel.Secular. Root i lies
// between poles i and i+1, and the last within Σwⱼ of the last pole.
type equation struct {
	*Solver
	d, w        []float64 // d ascends, and no w is 0
	origin, tau []float64 // the roots
	squared     float64
}

// A search finds one root, at a distance t from the nearer pole, its origin. Signs are flipped as needed to make t
// positive, so the function rises from −∞ at t = 0. The root's other neighbouring pole is at t = other.
type search struct {
	root           int
	side           float64 // the sign of τ
	t, low, high   float64 // the guess, and bounds on the root
	weight, other  float64 // weight is the w of the origin
	previous       float64 // the function's value at the previous guess
	lumped, isLast bool    // lumped chooses between the two models in advance
}

const (
	// batch is the number of roots that are iterated together: a multiple of kernel.Group and kernel.TileRows.
	batch = 48
	// After bisectAfter steps, every second step bisects the bit patterns of the bounds, which ends within 64 bisections.
	bisectAfter = 12
	maxSteps    = bisectAfter + 2*64
	// minDistance is less than the distance from any root to a pole, once the problem is deflated.
	minDistance = 0x1p-400
)

// solve finds the roots in [lo, hi), at most a batch. They are evaluated together, one to a vector lane.
func (q *equation) solve(lo, hi int) {
	if len(q.d) == 1 {
		q.origin[0], q.tau[0] = q.d[0], q.w[0]
		return
	}
	var searches [batch]search
	var places [batch]int
	buffer := pool.Get[float64](6 * batch)
	defer pool.Put(buffer)
	origin, tau, sums := buffer[:batch], buffer[batch:2*batch], buffer[2*batch:]
	active := places[:hi-lo]
	for i := range active {
		active[i] = i
		q.start(&searches[i], lo+i)
	}
	for step := 0; len(active) > 0 && step < maxSteps; step++ {
		n := padded(len(active))
		for i := range n {
			root := lo + active[min(i, len(active)-1)]
			origin[i], tau[i] = q.origin[root], q.tau[root]
		}
		q.secular.Sums(len(q.d), n, &q.d[0], &q.w[0], &origin[0], &tau[0], q.squared, &sums[0])
		left := 0
		for i, place := range active {
			s := &searches[place]
			done := q.advance(s, step, sums[i], sums[n+i], sums[2*n+i], sums[3*n+i])
			if q.tau[s.root] = s.side * s.t; !done {
				active[left] = place
				left++
			}
		}
		active = active[:left]
	}
}

// start guesses the middle of the root's interval, or the far end for the last root.
func (q *equation) start(s *search, root int) {
	s.root, s.side, s.low, s.weight, s.isLast = root, 1, minDistance, q.w[root], root == len(q.d)-1
	if s.isLast {
		for _, w := range q.w {
			s.t += w
		}
		s.high, s.other = 2*s.t, kernel.PoleGap(q.d[root-1], q.d[root], q.squared)
	} else {
		s.other = kernel.PoleGap(q.d[root+1], q.d[root], q.squared)
		s.t, s.high = s.other/2, s.other/2
	}
	q.origin[root], q.tau[root] = q.d[root], s.t
}

// advance improves a guess from the sums at it, and reports whether it is final.
//
// It interpolates the function's value and slope with the rational model c − a/t + b/(other − t). Either a is the
// origin's own weight (the fixed-weight method), or it lumps all the poles on that side (the middle way). Each is
// slow where the other is fast, so a poor step switches between them (Li, LAPACK Working Note 89).
func (q *equation) advance(s *search, step int, below, above, belowSlope, aboveSlope float64) (done bool) {
	f := 1 + below + above
	if math.Abs(f) <= 2*q.epsilon*(1-below+above) {
		return true
	}
	if step == 0 && f < 0 && !s.isLast {
		s.side, s.weight, q.origin[s.root] = -1, q.w[s.root+1], q.d[s.root+1]
	}
	near, far := belowSlope, aboveSlope
	if s.side < 0 {
		f, near, far = -f, far, near
	}
	if f < 0 {
		s.low = s.t
	} else {
		s.high = s.t
	}
	if step > 1 && f*s.previous > 0 && math.Abs(f) > math.Abs(s.previous)/10 {
		s.lumped = !s.lumped
	}
	s.previous = f

	var b float64
	t, rest, a := s.t, s.other-s.t, s.weight
	switch {
	case step == 0 && !s.isLast: // far from the root, the slope says little
		b = q.w[s.root+int(1+s.side)/2]
	case s.lumped:
		a, b = t*t*near, rest*rest*far
	default:
		b = rest * rest * max(near-a/(t*t)+far, 0)
	}
	next := s.modelRoot(f+a/t, a, b)
	// Convergence is quadratic, so after a step this short the error is negligible.
	if change := next - t; step > 0 && change*change <= q.epsilon/16*t*t {
		s.t = next
		return true
	}
	if !(next > s.low && next < s.high) || step >= bisectAfter && step%2 == 0 {
		next = math.Float64frombits((math.Float64bits(s.low) + math.Float64bits(s.high)) / 2)
	}
	s.t = next
	return next == s.low
}

// modelRoot returns the model's root in the search's interval, given its value at t without the term in a.
// The constant c would cancel most of b/(other − t) when t is small, so c·other + b is not formed from it.
func (s *search) modelRoot(smooth, a, b float64) float64 {
	far := b / (s.other - s.t)
	rest := smooth*s.other - far*s.t
	sum, root := rest+a, math.Sqrt((rest-a)*(rest-a)+4*a*b)
	if s.isLast {
		root = -root
	}
	if sum*root > 0 {
		return 2 * a * s.other / (sum + root)
	}
	return (sum - root) / (2 * (smooth - far))
}
