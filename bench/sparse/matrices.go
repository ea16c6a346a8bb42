package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/backsolve/backsolve/ops/sparse"
)

// A matrix lists each of its entries once, by rows. A positive definite one lists its lower triangle.
type matrix struct {
	sparse.Entries[float64]
	definite bool
}

func (a *matrix) add(i, j int, x float64) {
	if j <= i || !a.definite {
		a.Rows, a.Cols, a.Values = append(a.Rows, i), append(a.Cols, j), append(a.Values, x)
	}
}

// newMatrix takes a name such as grid300, whose number is the length of a side.
func newMatrix(name string) (*matrix, error) {
	kind := strings.TrimRight(name, "0123456789")
	side, err := strconv.Atoi(name[len(kind):])
	switch {
	case name == "crossed":
		return crossed(73000, 3000, 1100), nil
	case err != nil || side < 1:
	case kind == "grid":
		return lattice(side, 2, 0), nil
	case kind == "cube":
		return lattice(side, 3, 0), nil
	case kind == "flow":
		return lattice(side, 2, 0.5), nil
	}
	return nil, fmt.Errorf("no row is named %q; need crossed, or grid, cube or flow with the length of a side", name)
}

// lattice is the identity plus the Laplacian of a lattice. A drift weighs the lower neighbours more than the higher.
func lattice(side, dimensions int, drift float64) *matrix {
	strides := []int{1}
	for d := range dimensions {
		strides = append(strides, strides[d]*side)
	}
	a := &matrix{definite: drift == 0}
	a.M, a.N, strides = strides[dimensions], strides[dimensions], strides[:dimensions]
	for i := range a.N {
		for _, stride := range slices.Backward(strides) {
			if i/stride%side > 0 {
				a.add(i, i-stride, -1-drift)
			}
		}
		a.add(i, i, float64(2*dimensions+1))
		for _, stride := range strides {
			if i/stride%side < side-1 {
				a.add(i, i+stride, -1+drift)
			}
		}
	}
	return a
}

// crossed is ZᵀZ + I for a mixed model whose rows each have a random level of two factors.
func crossed(rows, first, second int) *matrix {
	state := uint64(1)
	draw := func(levels int) int { // This is Knuth's generator for MMIX.
		state = 6364136223846793005*state + 1442695040888963407
		return int(state>>33) % levels
	}
	a := &matrix{definite: true}
	a.M, a.N = first+second, first+second
	counts := make([]map[int]float64, a.N)
	for i := range counts {
		counts[i] = map[int]float64{i: 1}
	}
	for range rows {
		j := draw(first)
		i := first + draw(second)
		counts[j][j]++
		counts[i][i]++
		counts[i][j]++
	}
	for i, row := range counts {
		for _, j := range slices.Sorted(maps.Keys(row)) {
			a.add(i, j, row[j])
		}
	}
	return a
}
