package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAnswersAsTheTrainerDoes(t *testing.T) {
	const stem = "../training/testdata/version1/sparse-gp"
	m, err := parseModel([]byte(read(t, stem+".json")))
	if err != nil {
		t.Fatal(err)
	}
	post := func(body string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		return w
	}
	var want answer
	if _, err := fmt.Sscanf(read(t, stem+".csv"), "line,prediction,lower,upper\n2,%g,%g,%g", &want.Prediction, &want.Lower, &want.Upper); err != nil {
		t.Fatal(err)
	}
	var got []answer
	if err := json.NewDecoder(post("[[80.5, 2021.2, 1, 0]]").Body).Decode(&got); err != nil {
		t.Fatal(err)
	}
	if !(math.Abs(got[0].Prediction-want.Prediction) < 1e-7 && math.Abs(got[0].Lower-want.Lower) < 1e-3) { // 1.96 is rounded.
		t.Errorf("got %v, want %v", got, want)
	}
	for request, want := range map[string]string{
		"[[80.5]]":                         "row 0 must be 4 numbers",
		"[[80.5, 2021.2, 1, 0], null]":     "row 1 must be 4 numbers",
		"[[80.5, null, 1, 0]]":             "input 1 of row 0 is null",
		"null":                             "the request is null",
		"[[80.5, 2021.2, 1, 0]] [[1,2,0]]": "after top-level value",
	} {
		if w := post(request); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s got %d: %s", request, w.Code, w.Body)
		}
	}
}

func TestModelWithGapsIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"input_means":\[[^,]*`, `"input_means":[null`, "input_means"},
		{`"input_means"`, `"means"`, "input_means"},
		{`"target_mean":[^,]*`, `"target_mean":null`, "target_mean"},
		{`"noise":[^,]*,`, "", "noise"},
	} {
		text := regexp.MustCompile(c[0]).ReplaceAllString(read(t, "../training/testdata/version1/gp.json"), c[1])
		if _, err := parseModel([]byte(text)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s as %q: got %v", c[0], c[1], err)
		}
	}
}

func TestManualShowsThisProgram(t *testing.T) {
	if !strings.Contains(read(t, "../../docs/sparse.md"), read(t, "main.go")) {
		t.Error("docs/sparse.md does not hold main.go as it is now")
	}
}
