package main

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/backsolve/backsolve/internal/table"
)

type options struct {
	model, data, device, plot string
	save, load, predict       string
	table                     table.Options
	settings
}

// settings are the options that steer a fit.
type settings struct {
	steps, inducing int
	holdout         float64
}

const (
	modelNames   = "gp, sparse-gp, ridge, ols, local, logistic or poisson"
	mostInducing = 4096 // which take some gigabytes
)

func parseFlags(args []string) (o options, err error) {
	flags := flag.NewFlagSet("training", flag.ExitOnError)
	flags.StringVar(&o.model, "model", "gp", modelNames)
	flags.StringVar(&o.data, "data", "", "a `file` of columns separated by commas, semicolons, tabs or blanks (default: embedded public data)")
	flags.StringVar(&o.table.Target, "target", "", "the `column` to predict")
	flags.Func("features", "the `columns` to predict from, separated by commas; one of text is a category (default: all others that hold numbers)", setList(&o.table.Features))
	flags.Func("groups", "the `columns` whose levels get random intercepts in ols, logistic or poisson; school/class has classes within schools", setList(&o.table.Groups))
	flags.BoolVar(&o.table.NoHeader, "no-header", false, "the table has no header, so its columns are named 1, 2, …")
	flags.StringVar(&o.table.Decimal, "decimal", "", "point or comma, for a file in which 1,234 could be either")
	flags.StringVar(&o.table.Dates, "dates", "", "dmy or mdy, for a file in which 01/02/2024 could be either")
	flags.StringVar(&o.save, "save", "", "write the fitted model to this `file`")
	flags.StringVar(&o.load, "load", "", "predict from the model in this `file`, and fit none")
	flags.StringVar(&o.predict, "predict", "", "write predictions for the rows of this `file` to standard output, as CSV")
	flags.StringVar(&o.device, "device", "cpu", "cpu or cuda")
	flags.StringVar(&o.plot, "plot", "", "draw the fit and the loss in this `file` (.png, .svg or .pdf)")
	flags.Float64Var(&o.holdout, "holdout", 0.2, "the `fraction` of rows on which to test the fit; ols holds out none unless asked")
	flags.IntVar(&o.steps, "steps", 200, "the most steps that a fit may take")
	flags.IntVar(&o.inducing, "inducing", 512, "the most inducing points of sparse-gp")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; name a file with -data FILE -target COLUMN", flags.Arg(0))
	}
	var given []string
	flags.Visit(func(f *flag.Flag) { given = append(given, f.Name) })
	if o.load != "" {
		return o, o.checkLoad(given)
	}
	if o.model == "ols" && !slices.Contains(given, "holdout") {
		o.holdout = 0
	}
	o.table.NoFeatures = len(o.table.Groups) > 0 && len(o.table.Features) == 0 && slices.Contains(given, "features")
	if err := o.checkFit(given); err != nil {
		return o, err
	}
	return o, o.checkFiles()
}

// setList reads a list as CSV, so that a name with a comma can be quoted.
func setList(names *[]string) func(list string) error {
	return func(list string) (err error) {
		if list != "" {
			reader := csv.NewReader(strings.NewReader(list))
			reader.LazyQuotes, reader.TrimLeadingSpace = true, true
			*names, err = reader.Read()
		}
		return err
	}
}

func (o *options) checkLoad(given []string) error {
	for _, name := range given {
		if !slices.Contains([]string{"load", "predict", "no-header", "decimal", "dates"}, name) {
			return fmt.Errorf("-%s is for fitting a model, and -load reads one that is fitted", name)
		}
	}
	if o.predict == "" {
		return errors.New("-load needs -predict, the file of rows to predict")
	}
	return nil
}

func (o *options) checkFit(given []string) error {
	c, known := choices[o.model]
	switch {
	case !known:
		return fmt.Errorf("-model must be %s, not %q", modelNames, o.model)
	case o.data != "" && o.table.Target == "":
		return errors.New("-data needs -target, the column to predict")
	case o.data == "" && o.table.Target != "":
		return errors.New("-target needs -data, the file that holds the column")
	case o.data == "" && c.sample.text == "":
		return fmt.Errorf("-model %s has no embedded data; name a file with -data FILE -target COLUMN", o.model)
	case len(o.table.Groups) > 0 && o.model != "ols" && c.model.family == nil:
		return errors.New("-groups is for -model ols, logistic or poisson")
	case o.predict != "" && o.data == "":
		return errors.New("-predict needs a model: -load one, or fit one with -data and -target")
	case o.steps < 1:
		return fmt.Errorf("-steps must be 1 or more, not %d", o.steps)
	case !(o.holdout >= 0 && o.holdout < 1):
		return fmt.Errorf("-holdout must be a fraction from 0 up to 1, such as 0.2, not %v", o.holdout)
	case o.inducing < 1 || o.inducing > mostInducing:
		return fmt.Errorf("-inducing must be from 1 to %d, not %d", mostInducing, o.inducing)
	case o.model != "sparse-gp" && slices.Contains(given, "inducing"):
		return errors.New("-inducing is for -model sparse-gp")
	}
	return nil
}

// checkFiles refuses now what would otherwise fail, or destroy a table, after the training.
func (o *options) checkFiles() error {
	if o.predict != "" {
		if _, err := os.Stat(o.predict); err != nil {
			return fmt.Errorf("-predict: %w", err)
		}
	}
	if o.save != "" {
		if err := checkOutput(o.save, o.data, o.predict, o.plot); err != nil {
			return fmt.Errorf("-save %s: %w", o.save, err)
		}
	}
	if o.plot != "" {
		if err := errors.Join(checkPlotFormat(o.plot), checkOutput(o.plot, o.data, o.predict)); err != nil {
			return fmt.Errorf("-plot %s: %w", o.plot, err)
		}
	}
	return nil
}
