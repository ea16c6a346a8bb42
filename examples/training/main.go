// Command training fits a regression model to a table, saves it, and predicts from it.
//
//	training -model sparse-gp -data fit.csv -target y -features a,b,zone -save model.json
//	training -model logistic -data visits.csv -target bought -features price,zone -groups customer,shop
//	training -load model.json -predict new.csv > predictions.csv
//
// With no arguments it fits a Gaussian process to the Mauna Loa CO₂ series. The models are
// in gp.go, co2.go, sparse.go, ridge.go, ols.go, local.go, glm.go and mixed.go; each is a place to start from.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/backsolve/backsolve/internal/dataset"
	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
	"github.com/backsolve/backsolve/predict"
)

// A choice is a value of -model, with the example that it runs without -data.
type choice struct {
	model, example model
	sample         sample
}

type sample struct{ title, text, target string }

var (
	maunaLoa = sample{"Mauna Loa CO₂ (Keeling and Whorf, Scripps)", dataset.CO2, "co2"}
	longley  = sample{"Longley's employment data (NIST)", dataset.Longley, "employed"}

	choices = map[string]choice{
		"gp":        {gp, co2, maunaLoa},
		"sparse-gp": {sparseGP, sparseGP, maunaLoa},
		"ridge":     {ridge, ridge, longley},
		"ols":       {ols, ols, longley},
		"local":     {local, local, maunaLoa},
		"logistic":  {model: logistic},
		"poisson":   {model: poisson},
	}
)

var errInterrupted = errors.New("interrupted")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		sayf(os.Stderr, "training: %s", line)
	}
	if errors.Is(err, errInterrupted) {
		os.Exit(130) // as a shell reports Ctrl-C
	}
	os.Exit(1)
}

// sayf prints one line, in which no user's text can act on a terminal.
func sayf(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, table.Printable(fmt.Sprintf(format, args...)))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	var fitted *predict.Model
	switch {
	case o.load != "":
		fitted, err = predict.Load(o.load)
	case o.predict != "": // The predictions have standard output to themselves.
		fitted, err = fitTable(ctx, o, stderr)
	default:
		fitted, err = fitTable(ctx, o, stdout)
	}
	if err != nil || o.predict == "" {
		return err
	}
	return predictFile(ctx, fitted, o.predict, predict.Format(o.table.Format), stdout, stderr)
}

// fitTable trains a model, reports on it, and writes the files that were asked for. It returns the model if that is to predict.
func fitTable(ctx context.Context, o options, out io.Writer) (fitted *predict.Model, err error) {
	m, d, err := readData(o, out)
	if err != nil {
		return nil, err
	}
	t := &trainer{model: m, settings: o.settings, out: out}
	if t.device, err = openDevice(o.device); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.device.close()) }()
	keep, err := t.run(ctx, d)
	if err != nil {
		return nil, t.explain(err, d)
	}
	wanted := o.save != "" || o.predict != ""
	if wanted && ctx.Err() != nil { // Half a fit must not take the place of a whole one.
		return nil, fmt.Errorf("%w, so nothing was saved or predicted", errInterrupted)
	}
	if !wanted && o.plot == "" {
		return nil, nil
	}
	p, err := keep()
	if err != nil {
		return nil, err
	}
	var text []byte
	if wanted {
		text, err = saved.Model{
			Name: o.model, Target: d.target, Features: d.features, Columns: d.width,
			InputMeans: d.xMean, TargetMean: d.yMean, InputLimits: saved.LimitsOf(rowsOf(d.x)), Predictor: p,
		}.Marshal()
	}
	if err == nil && o.save != "" {
		if err = writeFile(o.save, text); err != nil {
			err = fmt.Errorf("-save %s: %w", o.save, err)
		}
	}
	if err == nil && o.plot != "" {
		err = t.plot(o.plot, d, p)
	}
	if err != nil || o.predict == "" {
		return nil, err
	}
	return predict.Parse(text)
}

// readData reads the table, says what it found, and checks that the model can take it.
func readData(o options, out io.Writer) (model, data, error) {
	c := choices[o.model]
	m, title := c.model, o.data
	var source io.Reader
	if o.data == "" {
		m, title, source, o.table.Target = c.example, c.sample.title, strings.NewReader(c.sample.text), c.sample.target
	} else {
		file, err := os.Open(o.data)
		if err != nil {
			return m, data{}, err
		}
		defer file.Close() //nolint:errcheck // it was only read
		source = file
	}
	if len(o.table.Groups) > 0 {
		m = withGroups(m)
	}
	if m.family != nil {
		o.table.Outcome = m.family.outcome
	}
	t, err := table.Read(source, o.table)
	if err != nil {
		return m, data{}, fmt.Errorf("%s: %w", title, err)
	}
	describe(out, title, t)
	d, err := newData(t, m)
	if err != nil {
		return m, d, err
	}
	describeGroups(out, d)
	if advice := m.advice(t.Target); advice != "" && o.data != "" {
		sayf(out, "%s", advice)
	}
	return m, d, m.check(d)
}

func describe(out io.Writer, title string, t *table.Table) {
	var names []string
	for _, feature := range t.Features {
		names = append(names, feature.Name)
	}
	sayf(out, "%s: %d rows; predicting %s from %s", title, len(t.Target.Values), t.Target.Name, strings.Join(names, ", "))
	for _, notice := range t.Notices {
		sayf(out, "%s", notice)
	}
	if len(t.Ignored) > 0 {
		sayf(out, "columns left out for holding no numbers: %s", strings.Join(t.Ignored, ", "))
	}
	if n := len(t.Incomplete); n > 0 {
		sayf(out, "rows left out for missing values: %d, the first on line %d", n, t.Incomplete[0])
	}
	for _, feature := range t.Features {
		if feature.Kind == table.Category {
			sayf(out, "%s is a category of %d levels, coded against the reference level %q", feature.Name, len(feature.Levels), feature.Levels[0])
		}
	}
}
