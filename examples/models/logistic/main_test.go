package main

// These are the figures of R's glm and dose.p.
func Example() {
	main()
	// Output:
	// intercept    15.0429 ± 7.3786
	// temperature  -0.2322 ± 0.1082
	// even odds at 64.7946 ± 2.8090
	// deviance     20.315
}
