package backend

// A Sorter compares the elements along one axis of a real or Int array, and returns positions, of type Int.
// NaN counts as larger than any number, and the two zeros as equal.
type Sorter interface {
	// ArgExtreme returns the position of the first greatest element of each line, or of the first least one.
	ArgExtreme(x Array, axis int, least bool) (Array, error)
	// ArgSort returns the positions of each line's elements in ascending order. Equal ones keep theirs.
	ArgSort(x Array, axis int) (Array, error)
}
