package main

// The lengths lie evenly about 2. A box of length l is off by |l − 1|/2 at each corner at the start, and by
// |l − 2|/2 at the end, which makes the misfits the means of √(x² + 0.1) over [0, 1] and over [0, ½].
func Example() {
	main()
	// Output:
	// step   0: the shape is 1.000 × 1.000 × 1.000, and the misfit 0.6179
	// step 100: the shape is 1.000 × 1.000 × 2.000, and the misfit 0.4198
}
