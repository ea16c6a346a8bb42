package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	rawData  = regexp.MustCompile(`\b(D?WORD|BYTE)\b`)
	rawWord  = regexp.MustCompile(`^\tWORD \$0x([0-9a-f]{8}) // (\w.*)\n$`)
	encoding = regexp.MustCompile(`encoding: \[0x(..),0x(..),0x(..),0x(..)\]`)
)

// checkWords assembles the mnemonic beside each raw WORD with llvm-mc, and compares the two encodings.
func checkWords(files []string) error {
	var places, words, mnemonics []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		number := 0
		for line := range strings.Lines(string(text)) {
			if number++; !rawData.MatchString(line) {
				continue
			}
			place, m := fmt.Sprintf("%s:%d", file, number), rawWord.FindStringSubmatch(line)
			if m == nil {
				return fmt.Errorf("%s: a raw word needs its mnemonic", place)
			}
			places, words, mnemonics = append(places, place), append(words, m[1]), append(mnemonics, m[2])
		}
	}
	// llvm-mc's default CPU is plain Armv8.0, so this also rejects any instruction from a later extension.
	out, err := runTool(mnemonics, "llvm-mc", "-triple=aarch64", "-show-encoding")
	if err != nil {
		return err
	}
	encodings := encoding.FindAllStringSubmatch(out, -1)
	if len(words) == 0 || len(encodings) != len(words) {
		return fmt.Errorf("found %d raw words, and llvm-mc made %d", len(words), len(encodings))
	}
	var wrong []error
	for i, b := range encodings {
		if want := b[4] + b[3] + b[2] + b[1]; words[i] != want {
			wrong = append(wrong, fmt.Errorf("%s: %s is 0x%s, not 0x%s", places[i], mnemonics[i], want, words[i]))
		}
	}
	fmt.Printf("%d of %d raw words agree with llvm-mc\n", len(words)-len(wrong), len(words))
	return errors.Join(wrong[:min(len(wrong), 20)]...)
}
