package kernel

import "unsafe"

//go:generate go run -C _asm ./rows

// rowKernels serve every set of an architecture but Portable.
type rowKernels struct {
	copy   func(n, width int, dst *byte, dstStep int, src *byte, srcStep int, rows *int)
	add32  func(n, cols int, sums *float64, to *int, src *float32, from *int)
	add64  func(n, cols int, sums *float64, to *int, src *float64, from *int)
	narrow func(quads int, dst *float32, src *float64)
}

// longRow is the length in bytes from which the built-in copy is as fast as the kernel.
const longRow = 2048

// CopyRows copies n > 0 rows of width bytes, a positive multiple of 4. The rows of dst are dstStep bytes apart, and
// those of src srcStep. Row k of dst gets row rows[k] of src, or row k if rows is nil. The caller must check the indices.
func CopyRows(s Set, n, width int, dst []byte, dstStep int, src []byte, srcStep int, rows []int) {
	if s != Portable && width < longRow {
		vectorRows.copy(n, width, &dst[0], dstStep, &src[0], srcStep, unsafe.SliceData(rows))
		return
	}
	for k := range n {
		i := k
		if rows != nil {
			i = rows[k]
		}
		copy(dst[k*dstStep:][:width], src[i*srcStep:])
	}
}

// AddRows adds row from[k] of src, or row k if from is nil, to row to[k] of sums, for each k in turn.
// There is at least one. Rows have cols elements, and the caller must check the indices.
func AddRows[F float32 | float64](s Set, cols int, sums []float64, to []int, src []F, from []int) {
	if s != Portable {
		switch src := any(&src[0]).(type) {
		case *float32:
			vectorRows.add32(len(to), cols, &sums[0], &to[0], src, unsafe.SliceData(from))
		case *float64:
			vectorRows.add64(len(to), cols, &sums[0], &to[0], src, unsafe.SliceData(from))
		}
		return
	}
	for k, i := range to {
		if from != nil {
			k = from[k]
		}
		sum := sums[i*cols:][:cols]
		for j, term := range src[k*cols:][:cols] {
			sum[j] += float64(term)
		}
	}
}

// Narrow rounds src to dst, which is as long.
func Narrow(s Set, dst []float32, src []float64) {
	done := 0
	if quads := len(dst) / 4; s != Portable && quads > 0 {
		vectorRows.narrow(quads, &dst[0], &src[0])
		done = 4 * quads
	}
	for i := done; i < len(dst); i++ {
		dst[i] = float32(src[i])
	}
}
