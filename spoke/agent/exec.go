//go:build linux

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/agentapi/processpb"
)

// These exit codes are those of a shell and of timeout(1).
const (
	exitTimedOut      = 124
	exitCannotExecute = 126
	exitNotFound      = 127
	exitSignalBase    = 128
)

const localCallTimeout = 10 * time.Second

// localClient calls the running agent.
var localClient = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", localSocket)
}}}

const localURL = "http://agent"

// execCommand runs a command for "seedbed exec", with the Sandbox's envVars. Kubernetes' exec starts it, and carries its streams.
func execCommand(args []string) error {
	options, command, err := agentapi.ParseExec(args)
	if err != nil {
		return err
	}
	if options.Cwd != "" {
		if err := os.Chdir(options.Cwd); err != nil {
			return fmt.Errorf("--cwd: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), localCallTimeout)
	defer cancel()
	sandboxEnv, err := readSandboxEnv(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the Sandbox's envVars: %w", err)
	}
	switch env := environment(sandboxEnv, options.Env); {
	case options.Detach:
		return detach(ctx, options, command, env)
	case options.Timeout > 0:
		return runWithTimeout(command, env, options.Timeout)
	default:
		return replaceProcess(command, env)
	}
}

func readSandboxEnv(ctx context.Context) (env map[string]string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, localURL+agentapi.EnvsPath, nil)
	if err != nil {
		return nil, err
	}
	response, err := localClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	err = json.NewDecoder(response.Body).Decode(&env)
	return env, err
}

func findCommand(command string, env []string) (string, error) {
	dir, _ := os.Getwd()
	program, err := findProgram(command, env, dir)
	if err == nil {
		_, err = exec.LookPath(program)
	}
	return program, startError(err)
}

func startError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return exitError{exitNotFound, err}
	}
	return exitError{exitCannotExecute, err}
}

// replaceProcess runs the command in place of this program. It returns only if that fails.
func replaceProcess(command, env []string) error {
	program, err := findCommand(command[0], env)
	if err != nil {
		return err
	}
	return startError(syscall.Exec(program, command, env))
}

// detach has the running agent start the command, and prints its PID.
func detach(ctx context.Context, options agentapi.ExecOptions, command, env []string) error {
	if _, err := findCommand(command[0], env); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if options.Timeout > 0 {
		command = agentapi.ExecOptions{Timeout: options.Timeout, Env: options.Env}.Wrap(command)
	}
	// The agent would take a deadline of the call for that of the command.
	call, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	events, err := processpb.NewProcessClient(localClient, localURL).Start(call, &processpb.StartRequest{
		Process: &processpb.Config{Cmd: command[0], Args: command[1:], Envs: options.Env, Cwd: &dir}, Stdin: new(false),
	})
	if err != nil {
		return err
	}
	if !events.Receive() {
		return cmp.Or(events.Err(), io.ErrUnexpectedEOF)
	}
	_, err = fmt.Println(events.Msg().GetEvent().GetStart().GetPid())
	return err
}
