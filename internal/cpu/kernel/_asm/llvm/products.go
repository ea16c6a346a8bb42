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
	minPercent   = 90 // of the peak, for a main loop
	accumulators = 24 // NEON registers in a full register tile
	iterations   = 200
)

// cores lists the CPU models to simulate, and how many 128-bit multiply-adds each can issue in a cycle.
var cores = []struct {
	name  string
	pipes int
}{{"neoverse-n1", 2}, {"neoverse-v1", 4}, {"neoverse-v2", 4}}

// tileLoops lists the inner loops of a full tile, in program order. Callers pass an A whose rows or columns
// are contiguous, so the general loop runs only the remainder, of up to three iterations, and has no minimum.
var tileLoops = []struct {
	name       string
	minPercent float64
}{{"contiguous rows", minPercent}, {"contiguous columns", minPercent}, {"any strides", 0}}

// checkProducts prints the share of the peak that llvm-mca predicts for each product kernel's inner loops.
func checkProducts(program string) error {
	var slow []error
	for _, kernel := range []string{"multiplyNEONF32", "multiplyNEONF64", "multiplyNEONF32Complex", "multiplyNEONF64Complex"} {
		loops, err := innerLoops(program, "github.com/backsolve/backsolve/internal/cpu/kernel."+kernel+".abi0")
		if err != nil {
			return err
		}
		loops = slices.DeleteFunc(loops, func(loop []string) bool { return multiplyAdds(loop) < accumulators })
		if len(loops) < len(tileLoops) {
			return fmt.Errorf("%s has %d loops over a full tile, want %d", kernel, len(loops), len(tileLoops))
		}
		for i, kind := range tileLoops {
			fmt.Printf("%-23s %-19s", kernel, kind.name)
			for _, core := range cores {
				cycles, err := simulate(loops[i], core.name)
				if err != nil {
					return err
				}
				percent := 100 * float64(multiplyAdds(loops[i])) / (cycles * float64(core.pipes))
				fmt.Printf("  %s %.1f%%", core.name, percent)
				if percent < kind.minPercent || percent > 100 {
					slow = append(slow, fmt.Errorf("%s, %s: %.1f%% of the peak of %s, want %v to 100", kernel, kind.name, percent, core.name, kind.minPercent))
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

// innerLoops returns a function's loops that are a single basic block. It disassembles
// the linked program, so that they include any instructions that Go's assembler has added.
func innerLoops(program, symbol string) (loops [][]string, err error) {
	out, err := runTool(nil, "llvm-objdump", "--no-show-raw-insn", "--disassemble-symbols="+symbol, program)
	var addresses, block []string
	for _, line := range disassembled.FindAllStringSubmatch(out, -1) {
		addresses, block = append(addresses, line[1]), append(block, line[2])
		if m := branch.FindStringSubmatch(line[2]); m != nil {
			if start := slices.Index(addresses, m[2]); start >= 0 {
				// llvm-mca needs a branch target that assembles, and ignores where it leads.
				block[len(block)-1] = m[1] + "."
				loops = append(loops, block[start:])
			}
			addresses, block = nil, nil
		}
	}
	return loops, err
}

func multiplyAdds(loop []string) int { return strings.Count(strings.Join(loop, "\n"), "fmla") }

// simulate returns the cycles that one iteration takes, assuming that every load hits the L1 cache.
func simulate(loop []string, core string) (float64, error) {
	out, err := runTool(loop, "llvm-mca", "-mtriple=aarch64", "-mcpu="+core, "-all-views=false", "-summary-view", fmt.Sprint("-iterations=", iterations))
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
