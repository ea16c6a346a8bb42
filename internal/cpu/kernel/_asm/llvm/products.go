package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	least      = 90 // percent of the peak
	tileSums   = 24 // registers that a full tile accumulates in
	iterations = 200
)

// cores gives the number of 128-bit multiply-adds that each can start in a cycle.
var cores = []struct {
	name  string
	pipes int
}{{"neoverse-n1", 2}, {"neoverse-v1", 4}, {"neoverse-v2", 4}}

// loopsOfTile names the loops of a full tile, in the order of the code. Products call the kernel with an A
// whose rows or columns are contiguous, so the third takes only the last three terms, and has no target.
var loopsOfTile = []struct {
	name  string
	least float64
}{{"contiguous rows", least}, {"contiguous columns", least}, {"any strides", 0}}

// checkProducts prints the share of the peak that llvm-mca predicts for each product kernel's inner loops.
func checkProducts(program string) error {
	var slow []error
	for _, kernel := range []string{"multiplyNEONF32", "multiplyNEONF64", "multiplyNEONF32Complex", "multiplyNEONF64Complex"} {
		loops, err := innerLoops(program, "github.com/backsolve/backsolve/internal/cpu/kernel."+kernel+".abi0")
		if err != nil {
			return err
		}
		loops = slices.DeleteFunc(loops, func(loop []string) bool { return multiplyAdds(loop) < tileSums })
		if len(loops) < len(loopsOfTile) {
			return fmt.Errorf("%s has %d loops over a full tile, want %d", kernel, len(loops), len(loopsOfTile))
		}
		for i, kind := range loopsOfTile {
			fmt.Printf("%-23s %-19s", kernel, kind.name)
			for _, core := range cores {
				cycles, err := simulate(loops[i], core.name)
				if err != nil {
					return err
				}
				percent := 100 * float64(multiplyAdds(loops[i])) / (cycles * float64(core.pipes))
				fmt.Printf("  %s %.1f%%", core.name, percent)
				if percent < kind.least || percent > 100 {
					slow = append(slow, fmt.Errorf("%s, %s: %.1f%% of the peak of %s, want %v to 100", kernel, kind.name, percent, core.name, kind.least))
				}
			}
			fmt.Println()
		}
	}
	return errors.Join(slow...)
}

var (
	disassembled = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s+(.*)$`)
	branch       = regexp.MustCompile(`^((?:b|b\.\w+|[ct]bn?z)\s.*)0x([0-9a-f]+) <`)
	totalCycles  = regexp.MustCompile(`Total Cycles: +(\d+)`)
)

// innerLoops returns the loops of a function whose only branch is the last. They come from
// the linked program, so they include whatever Go's assembler has added.
func innerLoops(program, symbol string) (loops [][]string, err error) {
	out, err := tool(nil, "llvm-objdump", "--no-show-raw-insn", "--disassemble-symbols="+symbol, program)
	var addresses, straight []string
	for _, line := range disassembled.FindAllStringSubmatch(out, -1) {
		addresses, straight = append(addresses, line[1]), append(straight, line[2])
		if m := branch.FindStringSubmatch(line[2]); m != nil {
			if start := slices.Index(addresses, m[2]); start >= 0 {
				straight[len(straight)-1] = m[1] + "."
				loops = append(loops, straight[start:])
			}
			addresses, straight = nil, nil
		}
	}
	return loops, err
}

func multiplyAdds(loop []string) int { return strings.Count(strings.Join(loop, "\n"), "fmla") }

// simulate returns the cycles of one iteration, with all data in the first cache.
func simulate(loop []string, core string) (float64, error) {
	out, err := tool(loop, "llvm-mca", "-mtriple=aarch64", "-mcpu="+core, "-all-views=false", "-summary-view", fmt.Sprint("-iterations=", iterations))
	if err != nil {
		return 0, err
	}
	m := totalCycles.FindStringSubmatch(out)
	if m == nil {
		return 0, fmt.Errorf("llvm-mca gave no count of cycles:\n%s", out)
	}
	cycles, err := strconv.ParseFloat(m[1], 64)
	return cycles / iterations, err
}
