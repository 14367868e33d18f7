//go:build linux

// Command agent serves a Sandbox's processes and files from inside its first container.
package main

import (
	"os"

	"github.com/seedbed-dev/seedbed/spoke/agent"
)

func main() { os.Exit(agent.Main(os.Args[1:])) }
