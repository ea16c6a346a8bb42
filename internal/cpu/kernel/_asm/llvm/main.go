// Command llvm checks the NEON kernels with LLVM's tools, which must be on the path. It checks the encoding
// of each raw WORD in the given assembly against its mnemonic, and predicts the throughput of
// the matrix product kernels in an arm64 program that links them.
//
//	go run ./llvm PROGRAM FILE.s...
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: llvm PROGRAM FILE.s...")
	}
	if err := errors.Join(checkWords(os.Args[2:]), checkProducts(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

// runTool returns a command's output. It treats a warning as an error, since llvm-mca only warns about an unknown CPU.
func runTool(input []string, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(name, args...)
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(input, "\n")+"\n"), &stderr
	out, err := command.Output()
	if err != nil || stderr.Len() > 0 {
		return "", errors.Join(fmt.Errorf("%s failed: %s", name, &stderr), err)
	}
	return string(out), nil
}
