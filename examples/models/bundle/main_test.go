package main

// The pictures are exact, so the misses vanish and the diagonal is 2√3. Enlarging
// them by some factor multiplies the focal length by that, so the slope is the length itself.
func Example() {
	main()
	// Output:
	// the misses fall from 801 to 0.000000 pixels
	// the lattice's diagonal is 3.464102, and the focal length 800.0000
	// its slope as the pictures are enlarged is 800.0000
}
