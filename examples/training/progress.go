package main

import (
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// linePeriod is the number of steps between plain lines.
const linePeriod = 10

// A progress records a fit's steps, and shows them as a bar on a terminal and as
// plain lines elsewhere.
type progress struct {
	curve
	model model
	out   io.Writer
	steps int
	bar   *progressbar.ProgressBar
}

func (p *progress) record(step int, loss float64) {
	if file, ok := p.out.(*os.File); step == 0 && ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(p.steps, progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(p.label),
			progressbar.OptionSetWidth(12), progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	score := fmt.Sprintf("%s %.6g", p.model.scoreName, p.model.score(loss))
	p.losses = append(p.losses, loss)
	if p.bar != nil {
		p.bar.Describe(p.label + ": " + score)
		_ = p.bar.Set(step) // A bar that cannot be drawn is no reason to stop.
	} else if step%linePeriod == 0 {
		fmt.Fprintf(p.out, "%s, step %d: %s\n", p.label, step, score)
	}
}

// finish says why the fit ended, and returns its curve.
func (p *progress) finish(why string) curve {
	if p.bar != nil {
		fmt.Fprint(p.out, "\r\x1b[K") // erases an echoed ^C with the bar
	}
	fmt.Fprintf(p.out, "%s, step %d: %s\n", p.label, len(p.losses)-1, why)
	return p.curve
}
