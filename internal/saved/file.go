// Package saved is the trainer's model file: what it holds, how it is checked, and what it predicts.
// docs/model-files.md describes it, and package predict reads it for other programs.
package saved

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/table"
)

// Every release must open the files of all earlier ones, and the trainer's testdata holds some to
// prove it. A change that an older release would misread needs a new version.
const (
	formatName    = "backsolve-model"
	formatVersion = 2
)

// A stamp tells a saved model from other JSON, in any version.
type stamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// A Model is a fitted model with all that prediction needs.
type Model struct {
	stamp
	Name     string        `json:"model"`
	Target   table.Field   `json:"target"`
	Features []table.Field `json:"features"`
	Columns  int           `json:"columns,omitempty"` // of a table without a header
	// The predictor takes inputs, and gives targets, less these means.
	InputMeans []float64 `json:"input_means"`
	TargetMean float64   `json:"target_mean"`
	// A row is far from the data if a centred input is outside its limits.
	InputLimits []Limits `json:"input_limits"`
	Predictor
}

// A Predictor has one of its fields.
type Predictor struct {
	Linear    *Linear           `json:"linear,omitempty"`
	Logistic  *Linear           `json:"logistic,omitempty"` // of the log odds
	Poisson   *Linear           `json:"poisson,omitempty"`  // of the logarithm of the mean
	Local     *Local            `json:"local,omitempty"`
	Posterior *graphs.Posterior `json:"posterior,omitempty"`
}

// Marshal returns the text of a file of the latest version.
func (s Model) Marshal() ([]byte, error) {
	s.stamp = stamp{formatName, formatVersion}
	if len(s.InputMeans) == 0 { // Groups need no input, and nil would be written as null.
		s.InputMeans, s.InputLimits, s.linear().Scales = []float64{}, []Limits{}, []float64{}
	}
	text, err := json.Marshal(s)
	return append(text, '\n'), err
}

// Parse reads a file of any version up to the latest.
func Parse(text []byte) (*Model, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // Some editors add this mark.
	var head stamp
	err := json.Unmarshal(text, &head)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	switch {
	case syntax != nil && syntax.Offset == int64(len(text)):
		return nil, errors.New("the file ends too soon, so it was cut short; copy or save it again")
	case syntax != nil:
		return nil, fmt.Errorf("this is not a model that -save wrote, or it is damaged at byte %d: %w", syntax.Offset, err)
	case head.Format != formatName:
		return nil, fmt.Errorf("this is not a model that -save wrote: its \"format\" is not %q", formatName)
	case head.Version > formatVersion:
		return nil, fmt.Errorf("the model has format version %d, and this release reads up to version %d; install a newer one", head.Version, formatVersion)
	}
	s := &Model{}
	if err = json.Unmarshal(text, s); err == nil {
		err = cmp.Or(checkGaps(text, s.Version), s.check())
	}
	if err == nil && s.Version == 1 {
		err = s.completeVersion1(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the model cannot be used: %w", err)
	}
	return s, nil
}

// never stands for the version that requires a key which may be left out.
const never = formatVersion + 1

// numberKeys lists the keys that hold numbers, each with the object that it is in and the first version that must have it.
var numberKeys = []struct {
	object, key string
	since       int
}{
	{"", "input_means", 1}, {"", "target_mean", 1}, {"", "input_limits", 2}, {"feature", "outer", never},
	{"linear", "scales", 1}, {"linear", "weights", 1}, {"linear", "variance", 1},
	{"linear", "root", 2}, {"linear", "beyond", 2}, {"linear", "freedom", 2}, {"linear", "groups", never},
	{"group", "deviation", 2},
	{"local", "inputs", 1}, {"local", "targets", 1}, {"local", "bandwidths", 1}, {"local", "variance", 1},
}

// checkGaps refuses a null or a missing key, which encoding/json takes for 0.
func checkGaps(text []byte, version int) error {
	type object = map[string]json.RawMessage
	var top object
	var inner struct {
		Linear, Logistic, Poisson, Local object
		Features                         []object
	}
	if err := errors.Join(json.Unmarshal(text, &top), json.Unmarshal(text, &inner)); err != nil {
		return err
	}
	objects := map[string][]object{"": {top}, "feature": inner.Features, "linear": {inner.Linear, inner.Logistic, inner.Poisson}, "local": {inner.Local}}
	for _, linear := range objects["linear"] {
		var groups []object
		if list := linear["groups"]; list != nil {
			if err := json.Unmarshal(list, &groups); err != nil {
				return err
			}
		}
		objects["group"] = append(objects["group"], groups...)
	}
	for _, k := range numberKeys {
		for _, o := range objects[k.object] {
			switch {
			case o != nil && o[k.key] == nil && version >= k.since:
				return fmt.Errorf("it lacks %q", k.key)
			case bytes.Contains(o[k.key], []byte("null")):
				return fmt.Errorf("its %q holds null", k.key)
			}
		}
	}
	return nil
}

// completeVersion1 sets what that version does not store. Its limits come from the rows that
// it holds, and those of a linear model from rows three deviations either side.
func (s *Model) completeVersion1(text []byte) error {
	var file struct{ Posterior struct{ Points [][]float64 } }
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	switch {
	case s.linear() != nil:
		s.InputLimits = nil
		for _, scale := range s.linear().Scales {
			s.InputLimits = append(s.InputLimits, Limits{-(3 + farSpreads) * scale, (3 + farSpreads) * scale})
		}
	case s.Local != nil:
		s.InputLimits, s.Local.oneWidth = LimitsOf(s.Local.Inputs), true
	default:
		s.InputLimits = LimitsOf(file.Posterior.Points)
	}
	return nil
}

// check refuses a model whose parts do not fit together.
func (s *Model) check() error {
	if err := table.CheckFields(s.Features); err != nil {
		return err
	}
	inputs, predictors := len(InputNames(s.Features)), 0
	for _, present := range []bool{s.Linear != nil, s.Logistic != nil, s.Poisson != nil, s.Local != nil, s.Posterior != nil} {
		if present {
			predictors++
		}
	}
	groups := slices.DeleteFunc(slices.Clone(s.Features), func(f table.Field) bool { return f.Kind != table.Group })
	switch {
	case s.Version < 1:
		return errors.New(`it lacks a "version"`)
	case len(s.Features) == 0:
		return errors.New(`it lacks "features"`)
	case s.Version > 1 && (len(s.InputLimits) != inputs || slices.ContainsFunc(s.InputLimits, func(l Limits) bool { return !(l[0] < l[1]) })):
		return fmt.Errorf(`its "input_limits" must be %d ascending pairs`, inputs)
	case len(s.InputMeans) != inputs:
		return fmt.Errorf(`its features make %d inputs, and it has %d "input_means"`, inputs, len(s.InputMeans))
	case predictors != 1:
		return errors.New(`it must have one of "linear", "logistic", "poisson", "local" and "posterior"`)
	case s.linear() != nil:
		return s.linear().check(inputs, groups, s.Linear != nil)
	case len(groups) > 0:
		return fmt.Errorf("%q is a group, which only a linear model can have", groups[0].Name)
	case s.Local != nil:
		return s.Local.check(inputs)
	case s.Posterior.Features() != inputs:
		return fmt.Errorf(`its features make %d inputs, and its "posterior" takes %d`, inputs, s.Posterior.Features())
	}
	return nil
}
