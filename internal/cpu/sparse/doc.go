// Package sparse multiplies, factors and solves sparse matrices on the CPU.
//
// Both factorizations are multifrontal. A pattern is ordered and analysed once, into a tree of dense fronts, and
// the dense kernels then do the arithmetic for each set of values.
package sparse
