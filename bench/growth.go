package main

import "fmt"

// scaling times the batched rows as they are and with ten times the batch.
func (b *bench) scaling(rows []row) error {
	rows, err := only(rows, "batched rows", func(r row) bool { return r.BatchB > 1 })
	if err != nil {
		return err
	}
	table := newReport(b.out, "row", "step µs", "10× batch µs", "fwd growth", "step growth")
	for _, r := range rows {
		tenfold := r.times(10)
		var t [2]times
		longer := *b
		longer.budget *= 10 // as many runs, so that the heap has as long to settle
		if t[0], err = b.timeOp(r, r.inputs()); err == nil {
			t[1], err = longer.timeOp(tenfold, tenfold.inputs())
		}
		if err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		table.add(r.String(), t[0][step], t[1][step], t[1][forward]/t[0][forward], t[1][step]/t[0][step])
	}
	return nil
}

// memory compares what a step allocates with the size of its output and gradients.
func (b *bench) memory(rows []row) error {
	rows, err := only(rows, "rows of ops on the CPU", func(r row) bool { return !r.isModel() && b.device == cpu })
	if err != nil {
		return err
	}
	table := newReport(b.out, "row", "allocated kB", "returned kB", "ratio")
	for _, r := range rows {
		prog, err := b.newOpProgram(r, step, r.inputs())
		if err != nil {
			return err
		}
		bytes, err := prog.measure(allocated)
		if err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		returned := 0.0
		for _, n := range prog.results {
			returned += float64(max(1, n.Shape().TotalSize()) * int(n.Dtype().Size()))
		}
		table.add(r.String(), bytes/1e3, returned/1e3, bytes/returned)
	}
	return nil
}
