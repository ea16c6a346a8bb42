package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/backsolve/backsolve/examples/training/internal/table"
	"github.com/backsolve/backsolve/graphs"
)

// Every release must open the files of all earlier ones, and testdata holds some to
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

// saved is a fitted model with all that prediction needs. docs/model-files.md describes it.
type saved struct {
	stamp
	Model    string        `json:"model"`
	Target   table.Field   `json:"target"`
	Features []table.Field `json:"features"`
	Columns  int           `json:"columns,omitempty"` // of a table without a header
	// The predictor takes inputs, and gives targets, less these means.
	InputMeans []float64 `json:"input_means"`
	TargetMean float64   `json:"target_mean"`
	// A row is far from the data if a centred input is outside its limits.
	InputLimits []limits `json:"input_limits"`

	// One of these is the predictor.
	Linear    *linearFit        `json:"linear,omitempty"`
	Local     *localFit         `json:"local,omitempty"`
	Posterior *graphs.Posterior `json:"posterior,omitempty"`
}

func newSaved(model string, d data, p predictor) *saved {
	s := &saved{
		stamp: stamp{formatName, formatVersion}, Model: model,
		Target: d.target, Features: d.features, Columns: d.width, InputMeans: d.xMean, TargetMean: d.yMean, InputLimits: limitsOf(rowsOf(d.x)),
	}
	p.store(s)
	return s
}

// predictor returns nil unless there is exactly one.
func (s *saved) predictor() predictor {
	var found []predictor
	if s.Linear != nil {
		found = append(found, s.Linear)
	}
	if s.Local != nil {
		found = append(found, s.Local)
	}
	if s.Posterior != nil {
		found = append(found, processFit{s.Posterior})
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func (s *saved) save(file string) error {
	text, err := json.Marshal(s)
	if err == nil {
		err = writeFile(file, append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("-save %s: %w", file, err)
	}
	return nil
}

func loadModel(file string) (*saved, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	s, err := parseModel(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

func parseModel(text []byte) (*saved, error) {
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
	s := &saved{}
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

// numberKeys lists the keys that hold numbers, each with the object that it is in and the first version that must have it.
var numberKeys = []struct {
	object, key string
	since       int
}{
	{"", "input_means", 1}, {"", "target_mean", 1}, {"", "input_limits", 2},
	{"linear", "scales", 1}, {"linear", "weights", 1}, {"linear", "variance", 1},
	{"linear", "root", 2}, {"linear", "beyond", 2}, {"linear", "freedom", 2},
	{"local", "inputs", 1}, {"local", "targets", 1}, {"local", "bandwidths", 1}, {"local", "variance", 1},
}

// checkGaps refuses a null or a missing key, which encoding/json takes for 0.
func checkGaps(text []byte, version int) error {
	type object = map[string]json.RawMessage
	var top object
	var inner struct{ Linear, Local object }
	if err := errors.Join(json.Unmarshal(text, &top), json.Unmarshal(text, &inner)); err != nil {
		return err
	}
	objects := map[string]object{"": top, "linear": inner.Linear, "local": inner.Local}
	for _, k := range numberKeys {
		switch o := objects[k.object]; {
		case o != nil && o[k.key] == nil && version >= k.since:
			return fmt.Errorf("it lacks %q", k.key)
		case bytes.Contains(o[k.key], []byte("null")):
			return fmt.Errorf("its %q holds null", k.key)
		}
	}
	return nil
}

// completeVersion1 sets what that version does not store. Its limits come from the rows that
// it holds, and those of a linear model from rows three deviations either side.
func (s *saved) completeVersion1(text []byte) error {
	var file struct{ Posterior struct{ Points [][]float64 } }
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	switch {
	case s.Linear != nil:
		s.InputLimits = nil
		for _, scale := range s.Linear.Scales {
			s.InputLimits = append(s.InputLimits, limits{-(3 + farSpreads) * scale, (3 + farSpreads) * scale})
		}
	case s.Local != nil:
		s.InputLimits, s.Local.oneWidth = limitsOf(s.Local.Inputs), true
	default:
		s.InputLimits = limitsOf(file.Posterior.Points)
	}
	return nil
}

// check refuses a model whose parts do not fit together.
func (s *saved) check() error {
	for _, f := range s.Features {
		if !f.Valid() {
			return fmt.Errorf("the feature %q, of kind %q, has the notation %q and %d levels", f.Name, f.Kind, f.Notation, len(f.Levels))
		}
	}
	inputs := len(inputNames(s.Features))
	switch {
	case s.Version < 1:
		return errors.New(`it lacks a "version"`)
	case inputs == 0:
		return errors.New(`it lacks "features"`)
	case s.Version > 1 && (len(s.InputLimits) != inputs || slices.ContainsFunc(s.InputLimits, func(l limits) bool { return !(l[0] < l[1]) })):
		return fmt.Errorf(`its "input_limits" must be %d ascending pairs`, inputs)
	case len(s.InputMeans) != inputs:
		return fmt.Errorf(`its features make %d inputs, and it has %d "input_means"`, inputs, len(s.InputMeans))
	case s.predictor() == nil:
		return errors.New(`it must have one of "linear", "local" and "posterior"`)
	}
	return s.predictor().check(inputs)
}
