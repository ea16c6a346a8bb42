package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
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
	var m model
	if err := json.Unmarshal([]byte(read(t, stem+".json")), &m); err != nil {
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
	if w := post("[[80.5]]"); w.Code != http.StatusBadRequest {
		t.Errorf("a short row got %d: %s", w.Code, w.Body)
	}
}

func TestManualShowsThisProgram(t *testing.T) {
	if !strings.Contains(read(t, "../../docs/sparse.md"), read(t, "main.go")) {
		t.Error("docs/sparse.md does not hold main.go as it is now")
	}
}
