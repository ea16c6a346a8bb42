// Command bench times backsolve, beside gonum and, if asked, PyTorch and JAX.
//
//	go run ./bench [flags] [word ...]
//
// It runs the rows of workloads.tsv that hold every word; commas join
// alternatives, as in "core small solve,trsm". Results are Markdown tables.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"time"
)

// A bench is one run's settings.
type bench struct {
	out     io.Writer
	device  device
	budget  time.Duration // of each timing
	turns   int           // that the sides take at each row of the table
	pythons []string
	gonum   bool
	tape    bool
	tsv     string // the file that the table's rows are appended to, if any
	sweep   sweep
	limits  *machine // of the CPU, for the table
}

var modes = map[string]func(*bench, []row) error{
	"table":   (*bench).table,
	"sweep":   (*bench).sweepSizes,
	"lengths": (*bench).lengths,
	"scaling": (*bench).scaling,
	"memory":  (*bench).memory,
}

const modeUsage = `what to measure:
table    times, ratios to the peers, and distance from the machine's floor
sweep    time per matrix at every order, for each op and type among the rows
lengths  time per member at batch lengths from 1 up, for each batched row
scaling  the cost of ten times the batch
memory   bytes allocated by a step, against bytes returned
`

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) (err error) {
	b := &bench{out: out}
	flags := flag.NewFlagSet("bench [flags] [word ...]", flag.ExitOnError)
	mode := flags.String("mode", "table", modeUsage)
	deviceName := flags.String("device", "cpu", "cpu or cuda")
	profile := flags.String("cpuprofile", "", "write a CPU profile to this `file`")
	flags.DurationVar(&b.budget, "time", 150*time.Millisecond, "time spent on each figure, over five runs at least; a sweep spends a tenth")
	flags.IntVar(&b.turns, "turns", 1, "let the sides take this `number` of turns at each row of the table, and keep each side's least time")
	flags.BoolVar(&b.gonum, "gonum", true, "time gonum's forward op on float64 rows")
	flags.BoolVar(&b.tape, "tape", false, "time TapeMachine: beside NewMachine in the table, and in its place in other modes")
	flags.StringVar(&b.tsv, "tsv", "", "append the table's rows to this tab-separated `file`, in the format of docs/performance.tsv")
	flags.Func("python", "a Python `program` with PyTorch and JAX; repeat it to take the fastest build for each row", func(path string) error {
		b.pythons = append(b.pythons, path)
		return nil
	})
	batches := flags.Int("batches", 1, "multiply every batched row's batch by this `number`")
	b.sweep.addFlags(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	measure, ok := modes[*mode]
	if !ok {
		return fmt.Errorf("no mode is named %q; see -help", *mode)
	}
	if b.tsv != "" && *mode != "table" {
		return fmt.Errorf("-tsv records only the mode table, not %s", *mode)
	}
	if b.device, err = parseDevice(*deviceName); err != nil {
		return err
	}
	rows, err := selectRows(append(flags.Args(), string(b.device)))
	if err != nil {
		return err
	}
	if *batches < 1 || b.turns < 1 {
		return fmt.Errorf("-batches and -turns must be 1 or more, not %d and %d", *batches, b.turns)
	}
	for i, r := range rows {
		rows[i] = r.times(*batches)
	}
	if *mode == "table" && b.device == cpu { // here, to stay out of the profile
		b.limits = measureMachine()
		fmt.Fprintln(out, b.limits)
	}
	return profiled(*profile, func() error { return measure(b, rows) })
}
