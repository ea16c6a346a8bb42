package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPlainNumbersAreReadAsAllOthers(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		cell := make([]byte, 1+random.IntN(1+random.IntN(22)))
		for i := range cell {
			if cell[i] = "00123456789"[random.IntN(11)]; random.IntN(len(cell)) == 0 {
				cell[i] = ".,-"[random.IntN(3)]
			}
		}
		point, comma, ok := plainReadings(string(cell))
		if !ok {
			continue
		}
		plain++
		for i, got := range []float64{point, comma} {
			if want := pairs[Number][i].parse(string(cell)); math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("%s with a decimal %s: got %v, want %v", cell, pairs[Number][i].name, got, want)
			}
		}
	}
	if plain < 5000 {
		t.Errorf("only %d cells are plain", plain)
	}
}

func BenchmarkReadGroups(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString("a,b,c,x,zone,y\n")
	for range 73_000 {
		fmt.Fprintf(&text, "%d,B%d,%d,%.3f,%s,%v\n", random.IntN(3000), random.IntN(1100), random.IntN(14), random.NormFloat64(), []string{"north", "south"}[random.IntN(2)], random.NormFloat64())
	}
	for b.Loop() {
		if _, err := Read(strings.NewReader(text.String()), Options{Target: "y", Features: []string{"x", "zone"}, Groups: []string{"a", "b", "c"}}); err != nil {
			b.Fatal(err)
		}
	}
}
