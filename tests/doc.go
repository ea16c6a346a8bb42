// Package tests runs one table of ops on every back end and VM, through the public API.
package tests
