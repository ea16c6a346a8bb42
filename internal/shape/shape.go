// Package shape broadcasts shapes as NumPy does and iterates over batches.
package shape

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// MaxRank is the greatest number of axes that an array may have.
const MaxRank = 32

// Size is the number of elements in an array of shape s.
func Size(s []int) int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Broadcast returns the shape that all of shapes broadcast to, if there is one.
func Broadcast(shapes ...[]int) (common []int, ok bool) {
	common = []int{}
	for _, s := range shapes {
		common = Pad(common, len(s))
		tail := common[len(common)-len(s):]
		for i, n := range s {
			switch {
			case tail[i] == 1:
				tail[i] = n
			case n != 1 && n != tail[i]:
				return nil, false
			}
		}
	}
	return common, true
}

// Pad returns a copy of s with leading axes of length 1 up to the given rank.
func Pad(s []int, rank int) []int {
	return append(slices.Repeat([]int{1}, max(0, rank-len(s))), s...)
}

// Split separates a shape of rank 2 or more into its batch axes and its matrix.
func Split(s []int) (batch []int, rows, cols int) {
	r := len(s) - 2
	return s[:r:r], s[r], s[r+1]
}

// Join returns a new shape: batch, followed by the given axes.
func Join(batch []int, axes ...int) []int {
	return append(append(make([]int, 0, len(batch)+len(axes)), batch...), axes...)
}

// Strides returns the steps, in elements, that a row-major array of shape s
// takes along each axis of over. They are 0 where s is broadcast.
func Strides(s, over []int) []int {
	strides := make([]int, len(over))
	step := 1
	for i := 1; i <= len(s); i++ {
		if n := s[len(s)-i]; n != 1 {
			strides[len(over)-i] = step
			step *= n
		}
	}
	return strides
}

// Unravel turns a row-major position in s into an index per axis.
func Unravel(position int, s []int) []int {
	index := make([]int, len(s))
	for i, n := range slices.Backward(s) {
		position, index[i] = position/n, position%n
	}
	return index
}

// String formats s as Gorgonia does: (2, 3).
func String(s []int) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(s), "[]"), " ", ", ") + ")"
}

// Append adds an encoding of s to a key. It begins with the rank, so none is the start of another.
func Append(key []byte, s []int) []byte {
	key = append(key, byte(len(s)))
	for _, n := range s {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return key
}
