package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

// A mesh covers the unit disc with triangles. The vertices on the rim come last, and are held at a potential of 0.
type mesh struct {
	vertices  []r2.Vec
	inner     int // counts the vertices that are not on the rim
	triangles [][3]int
}

// newMesh scatters vertices around some rings, and zips each ring to the one inside it.
func newMesh(rings int, random *rand.Rand) *mesh {
	m := &mesh{vertices: []r2.Vec{{}}}
	first, count := 0, 1 // describe the last ring
	for ring := 1; ring <= rings; ring++ {
		m.inner = len(m.vertices)
		next := 6*ring + random.IntN(ring)
		for k := range next {
			radius, angle := float64(ring), (float64(k)+0.4*(random.Float64()-0.5))*2*math.Pi/float64(next)
			if ring < rings {
				radius += 0.4 * (random.Float64() - 0.5)
			}
			m.vertices = append(m.vertices, r2.Scale(radius/float64(rings), r2.Vec{X: math.Cos(angle), Y: math.Sin(angle)}))
		}
		for i, j := 0, 0; i < count && ring > 1 || j < next; {
			a, b := first+i%count, m.inner+j%next
			if ring > 1 && (2*i+1)*next < (2*j+1)*count {
				i++
				m.triangles = append(m.triangles, [3]int{a, b, first + i%count})
			} else {
				j++
				m.triangles = append(m.triangles, [3]int{a, b, m.inner + j%next})
			}
		}
		first, count = m.inner, next
	}
	return m
}

// sides returns the side opposite each corner of a triangle, and its area.
func (m *mesh) sides(t [3]int) (sides [3]r2.Vec, area float64) {
	for i := range sides {
		sides[i] = r2.Sub(m.vertices[t[(i+2)%3]], m.vertices[t[(i+1)%3]])
	}
	return sides, r2.Cross(sides[0], sides[1]) / 2
}

// areas returns each vertex's share of the disc.
func (m *mesh) areas() []float64 {
	areas := make([]float64, len(m.vertices))
	for _, t := range m.triangles {
		_, area := m.sides(t)
		for _, v := range t {
			areas[v] += area / 3
		}
	}
	return areas
}

// stiffness returns the matrix of −∇·κ∇ on the first n vertices, for linear elements and a κ on each triangle.
// Each triangle lists its own entries, and the pattern adds up those at one place.
func (m *mesh) stiffness(n int, kappa *ops.Expr) sparse.Matrix {
	var rows, cols, owners []int
	var weights []float64
	for owner, t := range m.triangles {
		sides, area := m.sides(t)
		for i, row := range t {
			for j, col := range t {
				if row < n && col < n {
					rows, cols, owners = append(rows, row), append(cols, col), append(owners, owner)
					weights = append(weights, r2.Dot(sides[i], sides[j])/(4*area))
				}
			}
		}
	}
	p, err := sparse.NewPattern(n, n, rows, cols)
	if err != nil {
		ops.Failf("%w", err)
	}
	return sparse.New(p, ops.Mul(ops.Literal(weights), ops.Take(kappa, 0, ops.Literal(owners))))
}

// onTriangles averages a field over the corners of each triangle.
func (m *mesh) onTriangles(field *ops.Expr) *ops.Expr {
	var corners []int
	for _, t := range m.triangles {
		corners = append(corners, t[:]...)
	}
	return ops.Mean(ops.Take(field, 0, ops.Literal(corners)).As(len(m.triangles), 3), 1)
}
