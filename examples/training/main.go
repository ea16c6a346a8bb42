// Command training fits a regression model to a table, with backsolve.
//
//	go run ./examples/training [-model gp|ridge|ols|local] [-data FILE -target COLUMN] [-device cpu|cuda] [-plot FILE]
//
// With no arguments it fits a Gaussian process to the Mauna Loa CO₂ series. The models
// are in gp.go, co2.go, ridge.go, ols.go and local.go; each is a place to start from.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/backsolve/backsolve/examples/training/internal/table"
	"github.com/backsolve/backsolve/internal/dataset"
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
		"gp":    {gp, co2, maunaLoa},
		"ridge": {ridge, ridge, longley},
		"ols":   {ols, ols, longley},
		"local": {local, local, maunaLoa},
	}
)

type options struct {
	model, data, device, plot string
	steps                     int
	table                     table.Options
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "training:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (o options, err error) {
	flags := flag.NewFlagSet("training", flag.ExitOnError)
	flags.StringVar(&o.model, "model", "gp", "gp, ridge, ols or local")
	flags.StringVar(&o.data, "data", "", "a `file` of columns separated by commas, semicolons or tabs (default: embedded public data)")
	flags.StringVar(&o.table.Target, "target", "", "the `column` to predict")
	features := flags.String("features", "", "the `columns` to predict from, separated by commas (default: all others that hold numbers)")
	flags.StringVar(&o.table.Decimal, "decimal", "", "point or comma, for a file in which 1,234 could be either")
	flags.StringVar(&o.table.Dates, "dates", "", "dmy or mdy, for a file in which 01/02/2024 could be either")
	flags.StringVar(&o.device, "device", "cpu", "cpu or cuda")
	flags.StringVar(&o.plot, "plot", "", "draw the fit and the loss in this `file` (.png, .svg or .pdf)")
	flags.IntVar(&o.steps, "steps", 200, "the most steps that a fit may take")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *features != "" {
		o.table.Features = strings.Split(*features, ",")
	}
	_, known := choices[o.model]
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("%q is not a flag; name a file with -data FILE -target COLUMN", flags.Arg(0))
	case !known:
		err = fmt.Errorf("-model must be gp, ridge, ols or local, not %q", o.model)
	case o.data != "" && o.table.Target == "":
		err = errors.New("-data needs -target, the column to predict")
	case o.data == "" && o.table.Target != "":
		err = errors.New("-target needs -data, the file that holds the column")
	case o.steps < 1:
		err = fmt.Errorf("-steps must be 1 or more, not %d", o.steps)
	case o.plot != "":
		err = checkPlotFile(o.plot)
	}
	return o, err
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	m, d, err := load(o, out)
	if err != nil {
		return err
	}
	t := &trainer{model: m, steps: o.steps, out: out}
	if t.device, err = openDevice(o.device); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.device.close()) }()
	if err := t.fit(ctx, d); err != nil {
		return explain(err, d)
	}
	if o.plot != "" {
		return t.plot(o.plot, d)
	}
	return nil
}

// load reads the data, says what it found, and checks that the model can take it.
func load(o options, out io.Writer) (model, data, error) {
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
	t, err := table.Read(source, o.table)
	if err != nil {
		return m, data{}, fmt.Errorf("%s: %w", title, err)
	}
	d := newData(t)
	fmt.Fprintf(out, "%s: %d rows; predicting %s from %s\n", title, d.rows(), d.target, strings.Join(d.features, ", "))
	if len(t.Ignored) > 0 {
		fmt.Fprintf(out, "columns left out for holding no numbers: %s\n", strings.Join(t.Ignored, ", "))
	}
	if n := len(t.Incomplete); n > 0 {
		fmt.Fprintf(out, "rows left out for missing values: %d, the first on line %d\n", n, t.Incomplete[0])
	}
	return m, d, m.check(d)
}
