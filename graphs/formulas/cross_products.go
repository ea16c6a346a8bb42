package formulas

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// This file holds all that a [LinearMixed] does with the rows of its data. Q is the orthogonal basis of [X y], and has the given width.

func (g group) rowsByLevel() [][]int {
	sizes, rows, store := make([]int, g.count), make([][]int, g.count), make([]int, len(g.levels))
	for _, level := range g.levels {
		sizes[level]++
	}
	for level, size := range sizes {
		rows[level], store = store[:0:size], store[size:]
	}
	for row, level := range g.levels {
		rows[level] = append(rows[level], row)
	}
	return rows
}

// cross returns the products of a crossing, and lists their places. It takes the rows of each level of g.
func cross(g, h group, rowsOf [][]int, entries *places) (products []float64) {
	ends := make([]int, h.count) // of the latest block of each level of h
	for level, rows := range rowsOf {
		start := len(products)
		block := func(other int) []float64 {
			if ends[other] <= start {
				entries.addBlock(g, level, h, other)
				products = append(products, make([]float64, g.k*h.k)...)
				ends[other] = len(products)
			}
			return products[ends[other]-g.k*h.k:]
		}
		if g.first == h.first {
			block(level) // A level without rows has one too.
		}
		for _, row := range rows {
			sums := block(h.levels[row])
			for i, a := range g.basis[row*g.k:][:g.k] {
				for j, b := range h.basis[row*h.k:][:h.k] {
					sums[i*h.k+j] += a * b
				}
			}
		}
	}
	return products
}

// sums returns g's rows of ZᵀQ.
func (g group) sums(q []float64, width int) []float64 {
	zq := make([]float64, g.k*g.count*width)
	for row, level := range g.levels {
		for j, z := range g.basis[row*g.k:][:g.k] {
			floats.AddScaled(zq[(j*g.count+level)*width:][:width], z, q[row*width:][:width])
		}
	}
	return zq
}

// spanned reports whether X spans the columns of Z for one of g's effects. Their squares add up to n, and so do those of each column of Q.
func (g group) spanned(zq []float64, width int) bool {
	n := float64(len(g.levels))
	for j := range g.k {
		inside := 0.0
		for level := range g.count {
			sums := zq[(j*g.count+level)*width:][:width-1]
			inside += floats.Dot(sums, sums)
		}
		if inside > (1-1e-10)*n*n {
			return true
		}
	}
	return false
}

// meanSquares returns, for each effect, how much of the sum of squares of Q's last column one level explains on average. It takes g's own blocks of ZᵀZ.
func (g group) meanSquares(zq, zz []float64, width int) []float64 {
	means := make([]float64, g.k)
	for j := range means {
		for level := range g.count {
			if sum, size := zq[(j*g.count+level+1)*width-1], zz[(level*g.k+j)*g.k+j]; size > 0 {
				means[j] += sum * sum / size / float64(g.used)
			}
		}
	}
	return means
}

// startFrom has each effect start where an analysis of variance of it alone would put it: there cosh² t is its mean square over that of the noise.
// The noise is what the effect that explains most leaves.
func (all groups) startFrom(meanSquares [][]float64) {
	n, noise := float64(all.rows()), 1.0
	for i, g := range all {
		noise = min(noise, (n-floats.Max(meanSquares[i])*float64(g.used))/(n-float64(g.used)))
	}
	for i, g := range all {
		for j, square := range meanSquares[i] {
			g.start[j] = max(leastStart, math.Acosh(math.Sqrt(max(1, square/max(noise, 1e-6)))))
		}
	}
}
