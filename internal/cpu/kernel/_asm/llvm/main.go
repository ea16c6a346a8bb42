// Command llvm checks the NEON kernels with LLVM's tools, which must be on the path. It checks each
// raw word in the given assembly against its mnemonic, and simulates the product kernels of
// an arm64 program that links them.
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

// tool returns what a command prints. A warning is an error, since llvm-mca only warns of a CPU that it does not know.
func tool(input []string, name string, args ...string) (string, error) {
	var complaints bytes.Buffer
	command := exec.Command(name, args...)
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(input, "\n")+"\n"), &complaints
	out, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		return "", errors.Join(fmt.Errorf("%s failed: %s", name, &complaints), err)
	}
	return string(out), nil
}
