package main

// These are the figures of R's glm.
func Example() {
	main()
	// Output:
	// intercept    15.0429 ± 7.3786
	// temperature  -0.2322 ± 0.1082
	// deviance     20.315
}
