package main

// These are NIST's certified values.
func Example() {
	main()
	// Output:
	// parameters     [1288.14 1491.08 583.238 75.4166 0.966295 0.397973 0.0497273]
	// sum of squares 5642.7082397
}
