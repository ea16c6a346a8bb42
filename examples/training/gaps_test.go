package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/predict"
)

func TestModelTakesNoGapForZero(t *testing.T) {
	for model, keys := range map[string]string{
		"version1/ols":       "input_means target_mean scales weights variance root freedom",
		"version2/ridge":     "input_limits root beyond freedom",
		"version2/poisson":   "scales weights variance root",
		"version1/local":     "inputs targets bandwidths variance",
		"version1/sparse-gp": "noise diagonal points weights root",
	} {
		whole := read(t, "testdata/"+model+".json")
		for key := range strings.FieldsSeq(keys) {
			damaged := []string{regexp.MustCompile(`("`+key+`":\[*)[^,\]}]*`).ReplaceAllString(whole, "${1}null")}
			if model != "version1/ols" || key != "root" && key != "freedom" { // Version 1 need not have those.
				damaged = append(damaged, strings.Replace(whole, `"`+key+`":`, `"other":`, 1))
			}
			for _, text := range damaged {
				if _, err := predict.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), `"`+key+`"`) {
					t.Errorf("%s, with a gap in %s: got %v", model, key, err)
				}
			}
		}
	}
	whole := read(t, "testdata/version2/poisson-groups.json")
	for key := range strings.FieldsSeq("within outer groups deviation effects loadings variances group covariances") {
		for _, text := range []string{
			regexp.MustCompile(`("`+key+`":\[*)[^,\]}]*`).ReplaceAllString(whole, "${1}null"), strings.Replace(whole, `"`+key+`":`, `"other":`, 1),
		} {
			if _, err := predict.Parse([]byte(text)); err == nil {
				t.Errorf("a model with groups may have a gap in %s", key)
			}
		}
	}
	whole = read(t, "testdata/version1/ols.json")
	if _, err := predict.Parse([]byte(strings.Replace(whole, `"north"`, "null", 1))); err == nil {
		t.Error("a level may be null")
	}
	if _, err := predict.Parse([]byte(strings.Replace(whole, `"name":"area"`, `"name":"null","remark":null`, 1))); err != nil {
		t.Error(err)
	}
}
