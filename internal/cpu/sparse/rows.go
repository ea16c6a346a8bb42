package sparse

import "github.com/backsolve/backsolve/internal/backend"

// This file moves the rows of right-hand sides, for the solves of both factorizations.

// gatherRows sets the first rows of dst to the given rows of src. Both have k columns.
func gatherRows[T backend.Number](dst, src []T, rows []int32, k int) {
	for i, row := range rows {
		if k == 1 {
			dst[i] = src[row]
		} else {
			copy(dst[i*k:][:k], src[int(row)*k:])
		}
	}
}

// scatterRows is the reverse.
func scatterRows[T backend.Number](dst, src []T, rows []int32, k int) {
	for i, row := range rows {
		if k == 1 {
			dst[row] = src[i]
		} else {
			copy(dst[int(row)*k:][:k], src[i*k:])
		}
	}
}

// addRows is scatterRows that adds.
func addRows[T backend.Number](dst, src []T, rows []int32, k int) {
	for i, row := range rows {
		if k == 1 {
			dst[row] += src[i]
			continue
		}
		sum := dst[int(row)*k:][:k]
		for j, term := range src[i*k:][:k] {
			sum[j] += term
		}
	}
}
