package main

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A result is everything measured of one row.
type result struct {
	row
	ours, tape, floor, torch, jax times
	gonum                         float64
}

func (r *result) keepFaster(s result) {
	for p := range r.ours {
		r.ours[p], r.tape[p] = faster(r.ours[p], s.ours[p]), faster(r.tape[p], s.tape[p])
		r.torch[p], r.jax[p] = faster(r.torch[p], s.torch[p]), faster(r.jax[p], s.jax[p])
	}
	r.gonum = faster(r.gonum, s.gonum)
}

// peer is the faster peer's time.
func (r result) peer(p pass) float64 { return faster(r.torch[p], r.jax[p]) }

// tapeRatio is ratio under TapeMachine.
func (r result) tapeRatio(p pass) float64 { return ratio(r.peer(p), r.tape[p]) }

// ratio is the faster peer's time over ours.
func (r result) ratio(p pass) float64 { return ratio(r.peer(p), r.ours[p]) }

type column struct {
	heading string
	figure  func(result) float64
}

func (b *bench) columns() []column {
	perPass := func(name string, figure func(result, pass) float64) []column {
		return []column{
			{"fwd " + name, func(r result) float64 { return figure(r, forward) }},
			{"step " + name, func(r result) float64 { return figure(r, step) }},
		}
	}
	columns := perPass("µs", func(r result, p pass) float64 { return r.ours[p] })
	if b.tape {
		columns = append(columns, perPass("tape", func(r result, p pass) float64 { return r.tape[p] })...)
	}
	if b.device == cpu {
		columns = append(columns, perPass("÷ floor", func(r result, p pass) float64 { return ratio(r.ours[p], r.floor[p]) })...)
		if b.gonum {
			columns = append(columns, column{"fwd gonum", func(r result) float64 { return r.gonum }})
		}
	}
	if len(b.pythons) == 0 {
		return columns
	}
	return slices.Concat(columns,
		perPass("PyTorch", func(r result, p pass) float64 { return r.torch[p] }),
		perPass("JAX", func(r result, p pass) float64 { return r.jax[p] }),
		perPass("ratio", result.ratio))
}

// table times each row on every side before it goes on to the next, so that a
// ratio's two times meet the machine in one state.
func (b *bench) table(rows []row) (err error) {
	peers, err := b.startPeers()
	defer func() { err = errors.Join(err, peers.stop()) }()
	if err != nil {
		return err
	}
	columns := b.columns()
	var headings []string
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	table := newReport(b.out, "row", headings...)
	var results []result
	for _, r := range rows {
		res := result{row: r}
		for range b.turns {
			turn, err := b.compare(r, peers)
			if err != nil {
				return fmt.Errorf("%v: %w", r, err)
			}
			res.keepFaster(turn)
		}
		if b.limits != nil && ops[r.Op].custom == nil {
			res.floor = b.limits.floor(r)
		}
		var figures []float64
		for _, c := range columns {
			figures = append(figures, c.figure(res))
		}
		table.add(r.String(), figures...)
		results = append(results, res)
		if b.tsv != "" {
			if err := b.record(res); err != nil {
				return err
			}
		}
	}
	if len(peers) > 0 {
		b.summarize(results)
	}
	return nil
}

func (b *bench) compare(r row, peers peers) (res result, err error) {
	ask := request{row: r, Seconds: b.budget.Seconds()}
	machine := *b
	machine.tape = false
	if r.isModel() {
		res.ours[step], ask.Model, err = machine.timeModel(r)
		if err == nil && b.tape {
			res.tape[step], _, err = b.timeModel(r)
		}
	} else {
		in := r.inputs()
		res.ours, err = machine.timeOp(r, in)
		if err == nil && b.tape {
			res.tape, err = b.timeOp(r, in)
		}
		if err == nil && b.gonum && b.device == cpu && r.Dtype == "f64" && ops[r.Op].gonum != nil {
			res.gonum, err = b.median(func() error {
				runGonum(r, in)
				return nil
			})
		}
	}
	if err == nil {
		res.torch, res.jax, err = peers.time(ask)
	}
	return res, err
}

// summarize prints the geometric mean and the least of each class's ratios.
func (b *bench) summarize(results []result) {
	table := newReport(b.out, "class", "fwd ratio", "step ratio", "least fwd", "least step", "tape fwd", "tape step")
	for len(results) > 0 {
		set, class := results[0].Set, results[0].Class
		var ratios, tape [2][]float64
		for len(results) > 0 && results[0].Set == set && results[0].Class == class {
			for p := range ratios {
				ratios[p] = append(ratios[p], results[0].ratio(pass(p)))
				tape[p] = append(tape[p], results[0].tapeRatio(pass(p)))
			}
			results = results[1:]
		}
		table.add(set+" "+class, stat.GeometricMean(ratios[forward], nil), stat.GeometricMean(ratios[step], nil),
			slices.Min(ratios[forward]), slices.Min(ratios[step]), stat.GeometricMean(tape[forward], nil), stat.GeometricMean(tape[step], nil))
	}
}
