package table

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A notation is one way to write a kind of value. A column keeps to one throughout.
type notation struct {
	bit        notations
	flag, name string                    // the option that selects it
	parse      func(cell string) float64 // NaN for a cell that is not so written
}

// notations is a set of them.
type notations uint8

func (n notations) single() bool { return bits.OnesCount8(uint8(n)) == 1 }

var pairs = map[Kind][2]notation{
	Number: {{1, "-decimal", "point", numberParser(".", ",")}, {2, "-decimal", "comma", numberParser(",", ".")}},
	Date:   {{4, "-dates", "dmy", dateParser("2/1/2006", "2-1-2006", "2/1/06")}, {8, "-dates", "mdy", dateParser("1/2/2006", "1-2-2006", "1/2/06")}},
}

// named returns the notation of a kind that has the given name, or none.
func (k Kind) named(name string) notations {
	for _, n := range pairs[k] {
		if n.name == name {
			return n.bit
		}
	}
	return 0
}

func (k Kind) reads(cell string) bool {
	first, second := k.readings(cell)
	return !math.IsNaN(first) || !math.IsNaN(second)
}

// kindOf returns "" for a cell that is neither a number nor a date.
func kindOf(cell string) Kind {
	for _, k := range []Kind{Number, Date} {
		if k.reads(cell) {
			return k
		}
	}
	return ""
}

// asked returns the notations that the format names.
func (f Format) asked() (notations, error) {
	for kind, name := range map[Kind]string{Number: f.Decimal, Date: f.Dates} {
		if pair := pairs[kind]; name != "" && kind.named(name) == 0 {
			return 0, fmt.Errorf("%s must be %s or %s, not %q", pair[0].flag, pair[0].name, pair[1].name, name)
		}
	}
	return Number.named(f.Decimal) | Date.named(f.Dates), nil
}

// numberParser returns a parser of finite decimal numbers with the given decimal mark,
// whose thousands may be set off by group, a blank or an apostrophe.
func numberParser(mark, group string) func(string) float64 {
	whole := `(\d+|[1-9]\d{0,2}([` + group + ` '’]\d{3})+)`
	syntax := regexp.MustCompile(`^[-+−]?(` + whole + `([` + mark + `]\d*)?|[` + mark + `]\d+)([eE][-+]?\d+)?$`)
	plain := strings.NewReplacer(mark, ".", group, "", " ", "", "'", "", "’", "", "−", "-")
	return func(cell string) float64 {
		if syntax.MatchString(cell) {
			if v, err := strconv.ParseFloat(plain.Replace(cell), 64); err == nil {
				return v
			}
		}
		return math.NaN()
	}
}

// readings returns a cell's value in each notation of its kind.
func (k Kind) readings(cell string) (first, second float64) {
	if k == Number {
		if point, comma, plain := plainReadings(cell); plain {
			return point, comma
		}
	}
	return pairs[k][0].parse(cell), pairs[k][1].parse(cell)
}

// plainReadings spares the commonest numbers the regular expressions. They have digits, and perhaps a minus and one mark between digits.
func plainReadings(cell string) (point, comma float64, plain bool) {
	digits, negative := strings.CutPrefix(cell, "-")
	whole, at := 0.0, -1
	for i := range len(digits) {
		switch b := digits[i]; {
		case isDigit(b):
			whole = 10*whole + float64(b-'0')
		case (b == '.' || b == ',') && at < 0 && i > 0 && i < len(digits)-1:
			at = i
		default:
			return 0, 0, false
		}
	}
	if negative {
		whole = -whole
	}
	if at < 0 {
		return whole, whole, digits != "" && len(digits) <= 15
	}
	// Up to 15 digits and their scale are exact, so their quotient is rounded as strconv would round it.
	places := len(digits) - 1 - at
	decimal, thousands := whole/math.Pow10(places), math.NaN()
	if places == 3 && at <= 3 && digits[0] != '0' {
		thousands = whole
	}
	if len(digits) > 16 {
		decimal, _ = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	}
	if digits[at] == ',' {
		return thousands, decimal, len(digits) < 100
	}
	return decimal, thousands, len(digits) < 100
}

var (
	clock    = regexp.MustCompile(`[ T]\d\d?:.*`)
	fullYear = regexp.MustCompile(`^[^:]*\d{4}`)
	clocks   = []string{
		"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM",
		"T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04:05Z0700", " 15:04:05Z07", " 15:04:05 UTC",
	}
)

// dateParser returns a parser of dates in the given layouts and in those that
// cannot be mistaken. It gives years, in UTC where the cell names an offset.
func dateParser(days ...string) func(string) float64 {
	days = append(days, "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "2006-01", "2006/01", "Jan 2006", "Jan-2006", "January 2006",
		"02.01.06", "2-Jan-06", "2 Jan 06", "Jan-06")
	return func(cell string) float64 {
		date := clock.ReplaceAllString(cell, "")
		for _, day := range days {
			if _, err := time.Parse(day, date); err != nil {
				continue
			}
			for _, clock := range clocks {
				if t, err := time.Parse(day+clock, cell); err == nil {
					return years(t.UTC())
				}
			}
		}
		return math.NaN()
	}
}

func years(t time.Time) float64 {
	start := time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
	return float64(t.Year()) + t.Sub(start).Seconds()/start.AddDate(1, 0, 0).Sub(start).Seconds()
}
