package main

import (
	"bytes"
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
	formatVersion = 1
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
	// The predictor takes inputs, and gives targets, less these means.
	InputMeans []float64 `json:"input_means"`
	TargetMean *float64  `json:"target_mean"`

	// One of these is the predictor.
	Linear    *linearFit        `json:"linear,omitempty"`
	Local     *localFit         `json:"local,omitempty"`
	Posterior *graphs.Posterior `json:"posterior,omitempty"`
}

func newSaved(model string, d data, p predictor) *saved {
	s := &saved{
		stamp: stamp{formatName, formatVersion}, Model: model,
		Target: d.target, Features: d.features, InputMeans: d.xMean, TargetMean: &d.yMean,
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
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return s, nil
}

// check refuses a model whose parts do not fit together.
func (s *saved) check() error {
	for _, f := range s.Features {
		known := slices.Contains([]table.Kind{table.Number, table.Date, table.Category}, f.Kind)
		if !known || f.Name == "" || (f.Kind == table.Category) != (len(f.Levels) > 1) {
			return fmt.Errorf("the feature %q, of kind %q, has %d levels", f.Name, f.Kind, len(f.Levels))
		}
	}
	inputs := len(inputNames(s.Features))
	switch {
	case s.Version < 1:
		return errors.New(`it lacks a "version"`)
	case inputs == 0 || s.TargetMean == nil:
		return errors.New(`it lacks "features" or "target_mean"`)
	case len(s.InputMeans) != inputs:
		return fmt.Errorf(`its features make %d inputs, and it has %d "input_means"`, inputs, len(s.InputMeans))
	case s.predictor() == nil:
		return errors.New(`it must have one of "linear", "local" and "posterior"`)
	}
	return s.predictor().check(inputs)
}
