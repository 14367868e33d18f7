package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// failurePrefix marks a line of the supervisor's progress as part of an error.
const failurePrefix = "failed: "

func addFleetFlags(cmd *cobra.Command, options *devfleet.Options) {
	cmd.Flags().IntVar(&options.Spokes, "spokes", 3, fmt.Sprintf("the number of spokes, from 1 to %d", devfleet.MaxSpokes))
	cmd.Flags().StringVar((*string)(&options.Backend), "backend", string(devfleet.Local), `"local" simulates nodes; "kind" runs real containers, and needs Docker and kind`)
	cmd.Flags().StringVar(&options.Image, "image", "", `with kind: Seedbed's image, in the local Docker daemon (default: what "make image" builds)`)
	cmd.Flags().StringSliceVar(&options.LoadImages, "load-image", nil, "with kind: an image of yours to copy from Docker to every node")
}

func newUp(dir *directory) *cobra.Command {
	var options devfleet.Options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a hub and its spokes, and leave them running",
		Long: `Start a hub and its spokes, and return once every Seed is Healthy. On the local backend the API servers
are real, but nodes are simulated and no container runs. On kind everything is real.`,
		Args: cobra.NoArgs,
	}
	addFleetFlags(cmd, &options)
	output := cmd.Flags().StringP("output", "o", "", `Set to "json" to print the clusters and their kubeconfigs for another program. Progress then goes to standard error`)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if options.Spokes < 1 || options.Spokes > devfleet.MaxSpokes {
			return fmt.Errorf("--spokes must be from 1 to %d", devfleet.MaxSpokes)
		}
		progress := cmd.OutOrStdout()
		if *output == "json" {
			progress = cmd.ErrOrStderr()
		} else if *output != "" {
			return fmt.Errorf(`--output must be "json", not %q`, *output)
		}
		running, err := dir.supervisor()
		if err == nil && running == nil {
			err = launch(cmd.Context(), *dir, options, progress)
		}
		if err != nil {
			return err
		}
		if running != nil && (cmd.Flags().Changed("backend") || options.Image != "" || len(options.LoadImages) > 0) {
			cmd.PrintErrln("The demo was already up, so it keeps its backend and images.")
		}
		spokes, err := dir.call(cmd.Context(), "spokes", nil)
		if err != nil {
			return err
		}
		if count := len(strings.Fields(spokes)); count != options.Spokes && cmd.Flags().Changed("spokes") {
			return fmt.Errorf(`the demo in %s is already running with %d spoke(s): run "seedbed demo down" first`, *dir, count)
		}
		if *output == "json" {
			return printJSON(cmd.OutOrStdout(), *dir)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The demo is running, with Seeds %s.\n  Use it:  export KUBECONFIG=%q\n  Stop it: seedbed demo down --dir %q\n\n",
			strings.Join(strings.Fields(spokes), ", "), dir.path("hub.kubeconfig"), string(*dir))
		return err
	}
	return cmd
}

// launch starts the supervisor in a session of its own, and relays its progress
// until it closes its output, which it does once the fleet is up or has failed.
func launch(ctx context.Context, dir directory, options devfleet.Options, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir.path("logs"), 0o750); err != nil {
		return err
	}
	logFile, err := os.Create(dir.path("logs", "demo.log"))
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()

	supervisor := exec.CommandContext(context.WithoutCancel(ctx), self, "demo", "supervise", "--dir", string(dir), "--spokes", strconv.Itoa(options.Spokes),
		"--backend", string(options.Backend), "--image", options.Image, "--load-image", strings.Join(options.LoadImages, ","))
	supervisor.Stderr, supervisor.SysProcAttr = logFile, &syscall.SysProcAttr{Setsid: true}
	progress, err := supervisor.StdoutPipe()
	if err != nil {
		return err
	}
	if err := supervisor.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = supervisor.Process.Signal(syscall.SIGTERM) })()

	var failures []error
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if failure, ok := strings.CutPrefix(lines.Text(), failurePrefix); ok {
			failures = append(failures, errors.New(failure))
		} else {
			_, _ = fmt.Fprintln(out, lines.Text())
		}
	}
	return errors.Join(failures...)
}
