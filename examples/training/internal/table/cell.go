package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable returns text with its control characters written as Go escapes them, so that
// neither a terminal nor a drawing takes it for commands.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || isJoiner(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// isMissing tells an empty cell, one of punctuation alone, and the usual words for no value.
func isMissing(cell string) bool {
	return !strings.ContainsFunc(cell, func(r rune) bool { return r != ' ' && !unicode.IsPunct(r) }) ||
		slices.ContainsFunc([]string{"NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "none", `\N`},
			func(mark string) bool { return strings.EqualFold(cell, mark) })
}

// startsLikeValue is a quick test for a number or a date, however it ends.
func startsLikeValue(cell string) bool {
	digits := strings.TrimLeftFunc(cell, func(r rune) bool { return strings.ContainsRune("+-−.,", r) || unicode.Is(unicode.Sc, r) })
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(digits, " -"))
	return unicode.IsDigit(first)
}

// isValue tells a number, with or without a unit, or a date.
func isValue(cell string) bool {
	cell, _ = cutUnit(cell)
	return readable(cell, allReadings)
}

var (
	unitBefore = regexp.MustCompile(`^([-+−(]?)([A-Z]{0,3}\p{Sc}) ?(.+)$`)
	unitAfter  = regexp.MustCompile(`^(.+?)(?: ?(\p{Sc}|%)| ([\pL°][\pL/²³]{0,3}))$`)
	// A ledger writes −5 as (5) or 5-.
	ledgerNegative = regexp.MustCompile(`^(?:\((.+)\)|(.+)-)$`)
)

// cutUnit parts a number from a currency sign, a percent sign, or a short unit after a blank.
// It puts a negative number's sign first, and returns any other cell whole.
func cutUnit(cell string) (number, unit string) {
	if strings.Trim(cell, "0123456789+-.,") == "" && !strings.HasSuffix(cell, "-") {
		return cell, ""
	}
	number = cell
	if m := unitBefore.FindStringSubmatch(cell); m != nil {
		number, unit = m[1]+m[3], m[2]
	} else if m := unitAfter.FindStringSubmatch(cell); m != nil {
		number, unit = m[1], m[2]+m[3]
	}
	number = ledgerNegative.ReplaceAllString(number, "-$1$2")
	if !readable(number, numberReadings) {
		return cell, ""
	}
	return number, unit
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
