package kernel

import "unsafe"

//go:generate go run -C _asm ./rows

// longRow is the number of bytes from which a call of copy is as fast as the kernel.
const longRow = 2048

// CopyRows copies n > 0 rows of width bytes, a positive multiple of 4, to places in dst that are dstStep apart.
// Those of src are srcStep apart. It takes the ones listed in rows, which it does not check, or if that is nil the first.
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
