package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
)

const cameras, points, focalLength = 6, 27, 800

// surveyed lists the points whose places are known.
var surveyed = []int{0, 2, 6}

// A scene has a camera, a point and two pixel coordinates for each sighting.
type scene struct {
	camera, point []int
	pixels        []float64
	survey        []float64 // holds the coordinates of the surveyed points
	start         []float64 // is a poor guess at the unknowns
}

func lattice(i int) r3.Vec {
	return r3.Vec{X: float64(i%3 - 1), Y: float64(i/3%3 - 1), Z: float64(i/9 - 1)}
}

// newScene photographs a lattice of 3 × 3 × 3 points. Each camera misses a quarter of them.
func newScene() scene {
	random, s := rand.New(rand.NewPCG(1, 2)), scene{start: []float64{math.Log(focalLength * 0.7)}}
	draw := func(size float64) r3.Vec {
		return r3.Scale(size, r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()})
	}
	guess := func(v r3.Vec) {
		v = r3.Add(v, draw(0.1))
		s.start = append(s.start, v.X, v.Y, v.Z)
	}
	for c := range cameras {
		turn, shift := draw(0.4), r3.Add(draw(0.5), r3.Vec{Z: 6})
		guess(turn)
		guess(shift)
		for i := range points {
			if p := r3.Add(r3.Rotate(lattice(i), 2*math.Atan(r3.Norm(turn)), turn), shift); (i+c)%4 > 0 {
				s.camera, s.point = append(s.camera, c), append(s.point, i)
				s.pixels = append(s.pixels, focalLength*p.X/p.Z, focalLength*p.Y/p.Z)
			}
		}
	}
	for i := range points {
		p := lattice(i)
		if guess(p); slices.Contains(surveyed, i) {
			s.survey = append(s.survey, p.X, p.Y, p.Z)
		}
	}
	return s
}
