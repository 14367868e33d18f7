package agentapi

import (
	"errors"
	"flag"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// ExecOptions are the options of the agent's ExecCommand.
type ExecOptions struct {
	// Timeout is how long the command may run. Zero means no limit.
	Timeout time.Duration
	// Env is added to the container's environment and the Sandbox's envVars.
	Env map[string]string
	Cwd string
	// Detach leaves the command running in the background.
	Detach bool
}

// Wrap returns the command line with which the agent runs a command with these options.
func (o ExecOptions) Wrap(command []string) []string {
	line := []string{Installed, ExecCommand}
	if o.Timeout > 0 {
		line = append(line, "--timeout="+o.Timeout.String())
	}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		line = append(line, "--env="+name+"="+o.Env[name])
	}
	if o.Cwd != "" {
		line = append(line, "--cwd="+o.Cwd)
	}
	if o.Detach {
		line = append(line, "--detach")
	}
	return slices.Concat(line, []string{"--"}, command)
}

// IsWrapped reports whether a command line is the result of Wrap.
func IsWrapped(line []string) bool {
	return len(line) > 1 && line[0] == Installed && line[1] == ExecCommand
}

// ParseExec reverses Wrap. args are the arguments that follow ExecCommand.
func ParseExec(args []string) (o ExecOptions, command []string, err error) {
	flags := flag.NewFlagSet(ExecCommand, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.DurationVar(&o.Timeout, "timeout", 0, "")
	flags.StringVar(&o.Cwd, "cwd", "", "")
	flags.BoolVar(&o.Detach, "detach", false, "")
	flags.Func("env", "", o.SetEnv)
	if err = flags.Parse(args); err == nil && flags.NArg() == 0 {
		err = errors.New("the command to run is missing")
	}
	return o, flags.Args(), err
}

// SetEnv adds an entry of the form NAME=VALUE to Env. Its error does not repeat the entry, which may be a secret.
func (o *ExecOptions) SetEnv(entry string) error {
	name, value, valid := strings.Cut(entry, "=")
	if !valid || name == "" {
		return errors.New("an environment variable must have the form NAME=VALUE")
	}
	if o.Env == nil {
		o.Env = map[string]string{}
	}
	o.Env[name] = value
	return nil
}
