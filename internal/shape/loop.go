package shape

// A Loop is a nest of loops that steps through several operands at once. Axes
// of length 1 are dropped and axes that every operand crosses evenly are merged,
// so operands of one shape give a single axis. There is always at least one.
type Loop struct {
	Dims    []int
	Strides [][]int // by operand, then by axis
}

// NewLoop steps row-major operands of the given shapes through over, to which
// they broadcast. Given batch shapes, its offsets count batch members.
func NewLoop(over []int, operands ...[]int) Loop {
	strides := make([][]int, len(operands))
	for i, s := range operands {
		strides[i] = Strides(s, over)
	}
	return NewStridedLoop(over, strides...)
}

// NewStridedLoop is NewLoop for operands given by their strides.
func NewStridedLoop(over []int, strides ...[]int) Loop {
	room := max(len(over), 1)
	memory := make([]int, room*(1+len(strides)))
	l := Loop{Dims: memory[:0:room], Strides: make([][]int, len(strides))}
	for i := range strides {
		l.Strides[i] = memory[(i+1)*room:][:0:room]
	}
	for axis, n := range over {
		if n == 1 {
			continue
		}
		last := len(l.Dims) - 1
		merge := last >= 0
		for i, s := range strides {
			merge = merge && l.Strides[i][last] == s[axis]*n
		}
		if merge {
			l.Dims[last] *= n
		} else {
			l.Dims = append(l.Dims, n)
		}
		for i, s := range strides {
			l.Strides[i] = append(l.Strides[i][:len(l.Dims)-1], s[axis])
		}
	}
	if len(l.Dims) == 0 {
		l.Dims = append(l.Dims, 1)
		for i := range l.Strides {
			l.Strides[i] = append(l.Strides[i], 0)
		}
	}
	return l
}

// Size is the number of steps in the loop.
func (l Loop) Size() int { return Size(l.Dims) }

// Offset is the position of an operand at the given step.
func (l Loop) Offset(operand, step int) int {
	strides, offset := l.Strides[operand], 0
	for axis := len(l.Dims) - 1; axis > 0; axis-- {
		offset += step % l.Dims[axis] * strides[axis]
		step /= l.Dims[axis]
	}
	return offset + step*strides[0]
}

// Partition splits l into the axes along which an operand moves and those along
// which it stands still. Every operand's offset in l is the sum of its offsets in
// the two. This finds the right-hand sides that share a matrix, and the terms of a sum.
func (l Loop) Partition(operand int) (moving, still Loop) {
	movingDims, stillDims := make([]int, 0, MaxRank), make([]int, 0, MaxRank)
	for axis, n := range l.Dims {
		if l.Strides[operand][axis] == 0 {
			movingDims, stillDims = append(movingDims, 1), append(stillDims, n)
		} else {
			movingDims, stillDims = append(movingDims, n), append(stillDims, 1)
		}
	}
	return NewStridedLoop(movingDims, l.Strides...), NewStridedLoop(stillDims, l.Strides...)
}
