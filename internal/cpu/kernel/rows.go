package kernel

import "unsafe"

//go:generate go run -C _asm ./rows

// longRow is the length in bytes from which the built-in copy is as fast as the kernel.
const longRow = 2048

// CopyRows copies n > 0 rows of width bytes, a positive multiple of 4. The rows of dst are dstStep bytes apart, and
// those of src srcStep. Row k of dst gets row rows[k] of src, or row k if rows is nil. The caller must check the indices.
func CopyRows(s Set, n, width int, dst []byte, dstStep int, src []byte, srcStep int, rows []int) {
	if s != Portable && width < longRow {
		vectorCopyRows(n, width, &dst[0], dstStep, &src[0], srcStep, unsafe.SliceData(rows))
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
