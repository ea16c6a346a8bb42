package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/backsolve/backsolve"
)

// A sweep times every order in a range, with as many matrices as fill sweepBytes.
type sweep struct {
	from, to int
	columns  []int
	plot     string
	verbose  bool

	megabytes int // of input, at which a sweep of batch lengths ends
}

const (
	sweepBytes = 8 << 20
	// Among hundreds of timings some are disturbed, for seconds on end. So in later rounds, an order
	// that seems to cost over suspect times its neighbour is timed beside it again, and the median counts.
	rounds  = 7
	suspect = 1.25
)

func (s *sweep) addFlags(flags *flag.FlagSet) {
	s.columns = []int{1, 2, 7, 64}
	flags.IntVar(&s.from, "from", 1, "the sweep's first order")
	flags.IntVar(&s.to, "to", 300, "the sweep's last order")
	flags.StringVar(&s.plot, "plot", "", "draw the sweep's steps in this `file` (.png, .svg or .pdf)")
	flags.BoolVar(&s.verbose, "v", false, "print every order or length of a sweep")
	flags.IntVar(&s.megabytes, "mb", 2, "the most `megabytes` of input in the mode lengths")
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
		orders, err := b.sweepSeries(r)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s %s k=%d", r.Op, r.Dtype, r.K)
		var cells []string
		for _, p := range []pass{forward, step} {
			worst := slices.MaxFunc(orders[:len(orders)-1], func(x, y order) int { return cmp.Compare(x.excess(p), y.excess(p)) })
			cells = append(cells, fmt.Sprintf("%.2f at n=%d", worst.excess(p), worst.n))
		}
		table.line(name, cells)
		curve := make(plotter.XYs, len(orders))
		for i, o := range orders {
			curve[i] = plotter.XY{X: float64(o.n), Y: o.best[step]}
			if s.verbose {
				table.add(fmt.Sprintf("  n=%d, ns a matrix", o.n), 1e3*o.best[forward], 1e3*o.best[step])
			}
		}
		curves = append(curves, name, curve)
	}
	if s.plot == "" {
		return nil
	}
	return drawSweep(s.plot, curves)
}

// An order is one point of a series.
type order struct {
	n      int
	best   times        // for each matrix
	ratios [2][]float64 // by pass, to the next larger order timed just before
}

func (o order) excess(p pass) float64 { return middle(o.ratios[p]) }

func (b *bench) sweepSeries(r row) ([]order, error) {
	orders := make([]order, b.sweep.to-b.sweep.from+1)
	var last times // of the latest order timed
	lastN := 0
	measure := func(i int) error {
		o := &orders[i]
		o.n, r.N = b.sweep.from+i, b.sweep.from+i
		r.BatchA = max(2, sweepBytes/(r.N*(r.N+r.K)*int(dtypes[r.Dtype].Size())))
		r.BatchB = r.BatchA
		t, err := b.timeOp(r, r.inputs())
		if _, singular := errors.AsType[*backsolve.SingularError](err); singular {
			// A few of a sweep's millions of float32 matrices are singular by chance. Another batch size is another draw.
			r.BatchA, r.BatchB = r.BatchA+1, r.BatchB+1
			t, err = b.timeOp(r, r.inputs())
		}
		if err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		for p := range t {
			t[p] /= float64(r.BatchA)
			if o.best[p] = faster(o.best[p], t[p]); lastN == o.n+1 {
				o.ratios[p] = append(o.ratios[p], t[p]/last[p])
			}
		}
		last, lastN = t, o.n
		return nil
	}
	for round := range rounds {
		for i := len(orders) - 2; i >= 0; i-- {
			if round > 0 && max(orders[i].excess(forward), orders[i].excess(step)) < suspect {
				continue
			}
			if lastN != b.sweep.from+i+1 {
				if err := measure(i + 1); err != nil {
					return nil, err
				}
			}
			if err := measure(i); err != nil {
				return nil, err
			}
		}
	}
	return orders, nil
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
