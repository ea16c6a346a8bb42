package main

import (
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"gonum.org/v1/gonum/optimize"
)

// linePeriod is the number of steps between plain lines.
const linePeriod = 10

// A progress records a fit's steps, and shows them as a bar on a terminal and as
// plain lines elsewhere.
type progress struct {
	curve
	model model
	out   io.Writer
	bar   *progressbar.ProgressBar
}

func newProgress(out io.Writer, label string, steps int, m model) *progress {
	p := &progress{curve: curve{label: label}, model: m, out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(12), progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	return p
}

// Init and Record make it an optimize.Recorder.
func (p *progress) Init() error { return nil }

func (p *progress) Record(at *optimize.Location, op optimize.Operation, _ *optimize.Stats) error {
	if op != optimize.MajorIteration {
		return nil
	}
	step, score := len(p.losses), fmt.Sprintf("%s %.6g", p.model.scoreName, p.model.score(at.F))
	p.losses = append(p.losses, at.F)
	if p.bar != nil {
		p.bar.Describe(p.label + ": " + score)
		return p.bar.Set(step)
	}
	if step%linePeriod == 0 {
		fmt.Fprintf(p.out, "%s, step %d: %s\n", p.label, step, score)
	}
	return nil
}

// finish says why the fit ended, and returns its curve.
func (p *progress) finish(loss float64, why string) curve {
	if p.bar != nil {
		fmt.Fprint(p.out, "\r\x1b[K") // erases an echoed ^C with the bar
	}
	fmt.Fprintf(p.out, "%s, step %d: %s\n", p.label, len(p.losses), why)
	p.losses = append(p.losses, loss)
	return p.curve
}
