package main

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// A sweep times every order in a range, with as many matrices as fill sweepBytes.
type sweep struct {
	from, to int
	columns  []int
	plot     string
	verbose  bool
}

const (
	sweepBytes = 8 << 20
	// Among hundreds of timings some are disturbed, for seconds on end. So each order keeps its best, and
	// after the first round, only one that costs over suspect times its neighbour is timed again.
	rounds  = 12
	suspect = 1.25
)

func (s *sweep) addFlags(flags *flag.FlagSet) {
	s.columns = []int{1, 2, 7, 64}
	flags.IntVar(&s.from, "from", 1, "the sweep's first order")
	flags.IntVar(&s.to, "to", 300, "the sweep's last order")
	flags.StringVar(&s.plot, "plot", "", "draw the sweep's steps in this `file` (.png, .svg or .pdf)")
	flags.BoolVar(&s.verbose, "v", false, "print every order of the sweep")
	flags.Func("k", "the sweep's `numbers` of right-hand sides (default 1,2,7,64)", func(list string) error {
		s.columns = nil
		for word := range strings.SplitSeq(list, ",") {
			k, err := strconv.Atoi(word)
			if err != nil || k < 1 {
				return fmt.Errorf("%q is not a positive whole number", word)
			}
			s.columns = append(s.columns, k)
		}
		return nil
	})
}

// series returns a row without a size for each op, type and k to be swept.
func (s *sweep) series(rows []row) []row {
	var all []row
	for _, r := range rows {
		for _, k := range s.columns {
			next := row{Op: r.Op, Dtype: r.Dtype, K: k * min(r.K, 1)}
			if !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return all
}

// sweepSizes reports the most that any order costs per matrix, over the next larger order.
func (b *bench) sweepSizes(rows []row) error {
	s := b.sweep
	if s.from < 1 || s.to <= s.from {
		return fmt.Errorf("a sweep needs 1 ≤ -from < -to, not %d and %d", s.from, s.to)
	}
	rows, err := only(rows, "rows of ops", func(r row) bool { return !r.isModel() })
	if err != nil {
		return err
	}
	b.budget /= 10
	table := newReport(b.out, "series", "worst fwd n ÷ n+1", "worst step n ÷ n+1")
	var curves []any
	for _, r := range s.series(rows) {
		cost, err := b.sweepSeries(r)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s %s k=%d", r.Op, r.Dtype, r.K)
		var cells []string
		for _, p := range []pass{forward, step} {
			worst := 0
			for i := range len(cost) - 1 {
				if cost[i][p]/cost[i+1][p] > cost[worst][p]/cost[worst+1][p] {
					worst = i
				}
			}
			cells = append(cells, fmt.Sprintf("%.2f at n=%d", cost[worst][p]/cost[worst+1][p], s.from+worst))
		}
		table.line(name, cells)
		curve := make(plotter.XYs, len(cost))
		for i, t := range cost {
			curve[i] = plotter.XY{X: float64(s.from + i), Y: t[step]}
			if s.verbose {
				table.add(fmt.Sprintf("  n=%d, ns a matrix", s.from+i), 1e3*t[forward], 1e3*t[step])
			}
		}
		curves = append(curves, name, curve)
	}
	if s.plot == "" {
		return nil
	}
	return drawSweep(s.plot, curves)
}

// sweepSeries returns the microseconds per matrix at each order.
func (b *bench) sweepSeries(r row) ([]times, error) {
	cost := make([]times, b.sweep.to-b.sweep.from+1)
	for turn := range rounds * len(cost) {
		i := len(cost) - 1 - turn%len(cost) // downwards, so the larger neighbour is timed first
		if turn >= len(cost) && (i+1 == len(cost) || max(cost[i][forward]/cost[i+1][forward], cost[i][step]/cost[i+1][step]) < suspect) {
			continue
		}
		r.N = b.sweep.from + i
		r.BatchA = max(2, sweepBytes/(r.N*(r.N+r.K)*int(dtypes[r.Dtype].Size())))
		r.BatchB = r.BatchA
		t, err := b.timeOp(r, r.inputs())
		if err != nil {
			return nil, fmt.Errorf("%v: %w", r, err)
		}
		for p := range t {
			cost[i][p] = faster(cost[i][p], t[p]/float64(r.BatchA))
		}
	}
	return cost, nil
}

// drawSweep takes names and curves in turn.
func drawSweep(file string, curves []any) error {
	p := plot.New()
	p.Title.Text = fmt.Sprintf("Forward and backward, on batches of %d MiB", sweepBytes>>20)
	p.X.Label.Text, p.Y.Label.Text = "order n", "µs per matrix"
	p.X.Scale, p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogScale{}, plot.LogTicks{Prec: -1}
	var ticks plot.ConstantTicks
	for n := 1.0; n < 1<<16; n *= 2 {
		ticks = append(ticks, plot.Tick{Value: n, Label: fmt.Sprint(n)})
	}
	p.X.Tick.Marker = ticks
	p.Legend.Top, p.Legend.Left = true, true
	p.Add(plotter.NewGrid())
	if err := plotutil.AddLines(p, curves...); err != nil {
		return err
	}
	return p.Save(9*vg.Inch, 6*vg.Inch, file)
}
