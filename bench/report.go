package main

import (
	"fmt"
	"io"
	"strings"
)

// A report is a Markdown table that is printed as its rows are measured.
type report struct {
	out    io.Writer
	widths []int
}

func newReport(out io.Writer, label string, headings ...string) *report {
	r := &report{out: out, widths: []int{42}}
	rules := []string{":" + strings.Repeat("-", r.widths[0]+1)}
	for _, h := range headings {
		width := max(7, len([]rune(h)))
		r.widths = append(r.widths, width)
		rules = append(rules, strings.Repeat("-", width+1)+":")
	}
	fmt.Fprintln(out)
	r.line(label, headings)
	fmt.Fprintf(out, "|%s|\n", strings.Join(rules, "|"))
	return r
}

func (r *report) add(label string, figures ...float64) {
	cells := make([]string, len(figures))
	for i, v := range figures {
		cells[i] = formatFigure(v)
	}
	r.line(label, cells)
}

// formatFigure rounds to three digits or to the unit. A figure of 0 was not measured, and is left blank.
func formatFigure(v float64) string {
	switch {
	case v >= 99.95:
		return fmt.Sprintf("%.0f", v)
	case v >= 9.995:
		return fmt.Sprintf("%.1f", v)
	case v != 0:
		return fmt.Sprintf("%.2f", v)
	}
	return ""
}

func (r *report) line(label string, cells []string) {
	fmt.Fprintf(r.out, "| %-*s |", r.widths[0], label)
	for i, cell := range cells {
		fmt.Fprintf(r.out, " %*s |", r.widths[i+1], cell)
	}
	fmt.Fprintln(r.out)
}

// ratio is a/b, or 0 if either was not measured.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// faster is the lesser of two times, of those that were measured.
func faster(a, b float64) float64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
