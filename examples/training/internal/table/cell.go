package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func isMissing(cell string) bool {
	return slices.ContainsFunc([]string{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "none", `\N`, "-", "–", "—", "?", "."},
		func(mark string) bool { return strings.EqualFold(cell, mark) })
}

// numberParser returns a parser of finite decimal numbers with the given decimal mark,
// whose thousands may be set off by group, a blank or an apostrophe.
func numberParser(mark, group string) func(string) (float64, bool) {
	whole := `(\d+|[1-9]\d{0,2}([` + group + ` '’]\d{3})+)`
	syntax := regexp.MustCompile(`^[-+−]?(` + whole + `([` + mark + `]\d*)?|[` + mark + `]\d+)([eE][-+]?\d+)?$`)
	plain := strings.NewReplacer(mark, ".", group, "", " ", "", "'", "", "’", "", "−", "-")
	return func(cell string) (float64, bool) {
		if !syntax.MatchString(cell) {
			return 0, false
		}
		v, err := strconv.ParseFloat(plain.Replace(cell), 64)
		return v, err == nil
	}
}

// dateParser returns a parser of dates in the given layouts and in those that
// cannot be mistaken. It gives years, in UTC where the cell names an offset.
func dateParser(days ...string) func(string) (float64, bool) {
	days = append(days, "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006")
	layouts := []string{"2006-01", "2006/01", "Jan 2006", "Jan-2006", "January 2006"}
	for _, clock := range []string{
		"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM",
		"T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04:05Z0700", " 15:04:05Z07", " 15:04:05 UTC",
	} {
		for _, day := range days {
			layouts = append(layouts, day+clock)
		}
	}
	year := regexp.MustCompile(`\d{4}`)
	return func(cell string) (float64, bool) {
		if !year.MatchString(cell) {
			return 0, false
		}
		for _, layout := range layouts {
			if t, err := time.Parse(layout, cell); err == nil {
				return years(t.UTC()), true
			}
		}
		return 0, false
	}
}

func years(t time.Time) float64 {
	start := time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
	return float64(t.Year()) + t.Sub(start).Seconds()/start.AddDate(1, 0, 0).Sub(start).Seconds()
}
