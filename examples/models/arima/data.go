package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/backsolve/backsolve/internal/dataset"
)

// record returns the CO₂ of each month in parts per million, or NaN where there is none, and the time of the first.
func record() (firstYear float64, co2 []float64, err error) {
	for _, line := range strings.Fields(dataset.CO2)[1:] {
		var year, ppm float64
		if _, err := fmt.Sscanf(line, "%g,%g", &year, &ppm); err != nil {
			return 0, nil, err
		}
		if co2 == nil {
			firstYear = year
		}
		for len(co2) < int(math.Round((year-firstYear)*season)) {
			co2 = append(co2, math.NaN())
		}
		co2 = append(co2, ppm)
	}
	return firstYear, co2, nil
}
