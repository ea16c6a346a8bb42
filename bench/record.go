package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// recordedColumns are the figures in the file that -tsv names. They follow a row's own fields and its kernel set.
var recordedColumns = []column{
	{"fwd_us", func(r result) float64 { return r.ours[forward] }},
	{"step_us", func(r result) float64 { return r.ours[step] }},
	{"tape_step_us", func(r result) float64 { return r.tape[step] }},
	{"peer_fwd_us", func(r result) float64 { return r.peer(forward) }},
	{"peer_step_us", func(r result) float64 { return r.peer(step) }},
	{"fwd_ratio", func(r result) float64 { return r.ratio(forward) }},
	{"step_ratio", func(r result) float64 { return r.ratio(step) }},
	{"step_over_floor", func(r result) float64 { return ratio(r.ours[step], r.floor[step]) }},
}

// record appends a result to the file that -tsv names, so that several runs can share one. A new file gets headings.
func (b *bench) record(r result) (err error) {
	file, err := os.OpenFile(b.tsv, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	kernels := ""
	if b.limits != nil {
		kernels = b.limits.set.String()
	}
	fields, _, _ := strings.Cut(workloads, "\n")
	headings := []string{fields, "kernels"}
	cells := []string{r.Device, r.Set, r.Class, r.Op, r.Dtype, fmt.Sprintf("%d\t%d\t%d\t%d", r.BatchA, r.BatchB, r.N, r.K), kernels}
	for _, c := range recordedColumns {
		headings, cells = append(headings, c.heading), append(cells, formatFigure(c.figure(r)))
	}
	text := strings.Join(cells, "\t") + "\n"
	if info.Size() == 0 {
		text = strings.Join(headings, "\t") + "\n" + text
	}
	_, err = file.WriteString(text)
	return err
}
