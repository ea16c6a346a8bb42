package main

// The log likelihood is that of R's mclust.
func Example() {
	main()
	// Output:
	// log likelihood -1130.264
	// weights        [0.356 0.644]
	// means          [2.036 54.479 4.290 79.968]
	// covariances    [0.069 0.435 0.435 33.697 0.170 0.941 0.941 36.046]
}
