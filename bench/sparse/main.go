// Command sparse times the sparse factorizations and, if asked, CHOLMOD and SuperLU. See ../README.md.
//
//	go run ./bench/sparse [flags] [row ...]
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A timing is one side's figures for a row. Times are in milliseconds.
type timing struct {
	Cold, Forward, Step float64
	Fill                int // is the number of entries in a peer's factors
}

func (t *timing) keepFaster(u timing) {
	if t.Cold == 0 {
		*t = u
	}
	t.Cold, t.Forward, t.Step = min(t.Cold, u.Cold), min(t.Forward, u.Forward), min(t.Step, u.Step)
}

func main() {
	python := flag.String("python", "", "a Python `program` whose environment has SuiteSparse and SciPy")
	turns := flag.Int("turns", 1, "let the sides take this `number` of turns at each row, and keep each side's least time")
	budget := flag.Duration("time", time.Second, "time spent on each figure, over two runs at least")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"grid300", "grid1000", "cube40", "crossed", "flow300"}
	}
	if err := run(os.Stdout, names, *python, *turns, *budget); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, names []string, python string, turns int, budget time.Duration) error {
	fmt.Fprintln(out, "| row | cold ms | fwd ms | step ms | step ÷ fwd | peer cold | peer fwd | peer fill | cold ratio | fwd ratio |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	var cold, forward []float64
	for _, name := range names {
		a, err := newMatrix(name)
		if err != nil {
			return err
		}
		var ours, peer timing
		for range turns {
			if ours.keepFaster(timeOurs(a, budget)); python != "" {
				t, err := timePeer(python, a, budget)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				peer.keepFaster(t)
			}
		}
		fmt.Fprintf(out, "| %s | %.1f | %.1f | %.1f | %.1f | %.1f | %.1f | %d | %.2f | %.2f |\n", name,
			ours.Cold, ours.Forward, ours.Step, ours.Step/ours.Forward, peer.Cold, peer.Forward, peer.Fill, peer.Cold/ours.Cold, peer.Forward/ours.Forward)
		if a.definite && python != "" {
			cold, forward = append(cold, peer.Cold/ours.Cold), append(forward, peer.Forward/ours.Forward)
		}
	}
	if cold != nil {
		fmt.Fprintf(out, "\nAgainst CHOLMOD, in the geometric mean: cold %.2f, fwd %.2f\n", stat.GeometricMean(cold, nil), stat.GeometricMean(forward, nil))
	}
	return nil
}
