package shape

import "slices"

// Around reads s as three axes: those before the given one, that one, and those after it.
func Around(s []int, axis int) (outer, length, inner int) {
	return Size(s[:axis]), s[axis], Size(s[axis+1:])
}

// With returns a copy of s in which one axis has the given length.
func With(s []int, axis, length int) []int {
	s = slices.Clone(s)
	s[axis] = length
	return s
}
