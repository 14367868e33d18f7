//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// exitOwnFailure is the exit code for a failure of the agent itself. "seedbed exec" has the same.
const exitOwnFailure = 125

// exitError is a failure with an exit code of its own.
type exitError struct {
	code int
	// error is nil if the exit code says all.
	error
}

// Main runs one of the agent's commands, and returns the exit code.
func Main(args []string) int {
	err := run(args)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitOwnFailure, err}
	}
	if exit.error != nil {
		fmt.Fprintln(os.Stderr, "agent:", exit.error)
	}
	return exit.code
}

func run(args []string) error {
	switch {
	case len(args) == 3 && args[0] == agentapi.InstallCommand:
		return install(config{LinkPort: args[1], SecretDigest: args[2]})
	case len(args) == 1 && args[0] == agentapi.StartCommand:
		return start()
	case len(args) > 2 && args[0] == agentapi.StartCommand && args[1] == "--":
		// The container's own postStart hook follows.
		if err := start(); err != nil {
			return err
		}
		return replaceProcess(args[2:], os.Environ())
	case len(args) == 1 && args[0] == serveCommand:
		return serve()
	case len(args) > 1 && args[0] == agentapi.ExecCommand:
		return execCommand(args[1:])
	}
	return errors.New("the agent is a program that the seedlet adds to Pods, and not a command to run by hand")
}
