package compose

import "slices"

// far is a diagonal beyond those of any matrix.
const far = 1 << 20

func size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// common returns the shape that a and b broadcast to.
func common(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	for i, n := range b {
		if n != 1 {
			shape[len(a)-len(b)+i] = n
		}
	}
	return shape
}

// spreads reports whether shape a broadcasts to b.
func spreads(a, b []int) bool { return len(a) <= len(b) && slices.Equal(common(b, a), b) }

func resized(shape []int, axis, n int) []int {
	shape = slices.Clone(shape)
	shape[axis] = n
	return shape
}

func join(batch []int, lengths ...int) []int { return slices.Concat(batch, lengths) }

// upTo returns 0, 1, … n − 1.
func upTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func each[From, To any](xs []From, f func(From) To) []To {
	ys := make([]To, len(xs))
	for i, x := range xs {
		ys[i] = f(x)
	}
	return ys
}
