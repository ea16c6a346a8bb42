package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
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
	if endsInDigit(cell) {
		return false
	}
	return !strings.ContainsFunc(cell, func(r rune) bool { return r != ' ' && !unicode.IsPunct(r) }) ||
		slices.ContainsFunc([]string{"NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "none", `\N`},
			func(mark string) bool { return strings.EqualFold(cell, mark) })
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func endsInDigit(text string) bool { return text != "" && isDigit(text[len(text)-1]) }

// startsLikeValue is a quick test for a number or a date, however it ends.
func startsLikeValue(cell string) bool {
	if cell != "" && isDigit(cell[0]) {
		return true
	}
	digits := strings.TrimLeftFunc(cell, func(r rune) bool { return strings.ContainsRune("+-−.,", r) || unicode.Is(unicode.Sc, r) })
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(digits, " -"))
	return unicode.IsDigit(first)
}

// isValue tells a number, with or without a unit, or a date.
func isValue(cell string) bool {
	cell, _ = cutUnit(cell)
	return strings.ContainsFunc(cell, unicode.IsDigit) && kindOf(cell) != ""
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
	if cell == "" || isDigit(cell[0]) && endsInDigit(cell) || strings.Trim(cell, "0123456789+-.,") == "" && !strings.HasSuffix(cell, "-") {
		return cell, ""
	}
	number = cell
	if m := unitBefore.FindStringSubmatch(cell); m != nil {
		number, unit = m[1]+m[3], m[2]
	} else if m := unitAfter.FindStringSubmatch(cell); m != nil {
		number, unit = m[1], m[2]+m[3]
	}
	number = ledgerNegative.ReplaceAllString(number, "-$1$2")
	if !Number.reads(number) {
		return cell, ""
	}
	return number, unit
}
