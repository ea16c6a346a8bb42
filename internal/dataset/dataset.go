// Package dataset embeds the public data of the trainer and the benchmark.
// README.md in this folder gives the credits.
package dataset

import _ "embed"

// CO2 is the monthly mean concentration of carbon dioxide at Mauna Loa, in parts
// per million, from 1958 to 2001 (Keeling and Whorf). Its columns are year and co2.
//
//go:embed co2_monthly.csv
var CO2 string

// Longley is US employment from 1947 to 1962, in the column employed, and six nearly
// collinear predictors (Longley 1967, as in NIST's Statistical Reference Datasets).
//
//go:embed longley.csv
var Longley string
