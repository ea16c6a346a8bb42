//go:build !linux

package parallel

func preferHugePages([]byte) {}
