package main

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/pbnjay/memory"

	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/table"
)

var amount = regexp.MustCompile(`needs [\d.]+ GB, and this (machine has|container is limited to) [\d.]+ GB`)

// The indicators of these categories would take 8 TB.
func TestFitThatIsTooLargeIsRefused(t *testing.T) {
	const rows, categories = 1_000_000, 1000
	column := table.Column{Field: table.Field{Name: "zone", Kind: table.Category}, Values: make([]float64, rows)}
	for level := range mostLevels {
		column.Levels = append(column.Levels, fmt.Sprint("z", level))
	}
	wide := &table.Table{Target: column}
	for range categories {
		wide.Features = append(wide.Features, column)
	}
	if _, err := newData(wide, ols); err == nil || !amount.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
	for _, m := range []model{ridge, sparseGP} {
		if err := m.checkMemory(rows, categories*mostLevels, 0); err == nil {
			t.Errorf("%s takes them", m.name)
		}
	}
	for _, m := range []model{gp, local} {
		if err := m.checkMemory(rows, 1, 0); err == nil || !amount.MatchString(err.Error()) {
			t.Errorf("%s: got %v", m.name, err)
		}
	}
}

func TestCrossingThatIsTooLargeIsNamed(t *testing.T) {
	refusal := fmt.Errorf("a factor %w", host.CheckMemory(1e18))
	for groups, named := range []bool{false, false, true} {
		if err := withGroups(ols).explain(refusal, data{groups: make([]group, groups)}); strings.Contains(err.Error(), "crossed groups") != named {
			t.Errorf("%d groups: got %v", groups, err)
		}
	}
}

// The file has some hundred kilobytes, and one matrix of its points takes 70% of the machine's memory.
func TestModelOfTooManyPointsIsRefused(t *testing.T) {
	n := int(math.Sqrt(0.7 * float64(memory.TotalMemory()) / 8))
	if n == 0 {
		t.Skip("the machine's memory is unknown")
	}
	model := strings.NewReplacer(`"points":[`, `"points":[`+strings.Repeat("[0,0,0,0],", n), `"weights":[`, `"weights":[`+strings.Repeat("0,", n)).
		Replace(read(t, "testdata/version2/gp.json"))
	if err := run(t.Context(), []string{"-load", write(t, model), "-predict", newFile}, io.Discard, io.Discard); err == nil || !amount.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}
