package demo

import (
	"bufio"
	"context"
	"encoding/json"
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

// failurePrefix marks a line of the supervisor's output as part of an error message, and not as progress.
const failurePrefix = "failed: "

// demoOptions holds the flags that "demo up" passes on to the supervisor.
type demoOptions struct {
	devfleet.Options
	baseImage string
}

func addFleetFlags(cmd *cobra.Command, options *demoOptions) {
	cmd.Flags().IntVar(&options.Spokes, "spokes", 3, fmt.Sprintf("number of spokes, from 1 to %d", devfleet.MaxSpokes))
	cmd.Flags().StringVar((*string)(&options.Backend), "backend", string(devfleet.Local), `how to run the clusters: "local" simulates nodes; "kind" runs real containers, and needs Docker and kind`)
	cmd.Flags().BoolVar(&options.Tunnel, "tunnel", false, "join the spokes with --tunnel, so that their seedlets dial the hub")
	cmd.Flags().StringVar(&options.Image, "image", "", `with --backend kind, Seedbed's image in the local Docker daemon (default: the image that "make image" builds)`)
	cmd.Flags().StringSliceVar(&options.LoadImages, "load-image", nil, "with --backend kind, an image to copy from the local Docker daemon to every node; can be repeated")
	cmd.Flags().StringVar(&options.baseImage, "base-image", "", `with --backend kind, an image in the local Docker daemon for the template "base", which E2B's SDKs use by default (default: `+defaultBaseImage+`)`)
}

func newUp(dir *directory) *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a hub and its spokes, and leave them running",
		Long: `Start a hub and its spokes in the background, and wait until every Seed is Healthy. With the local backend, the API
servers are real, but the nodes are simulated and no containers run. With the kind backend, the nodes and containers are
real too. The file e2b.env in the demo's directory points E2B's SDKs at the demo.`,
		Args: cobra.NoArgs,
	}
	addFleetFlags(cmd, &options)
	output := cmd.Flags().StringP("output", "o", "", `set to "json" to print the clusters and their kubeconfigs for another program; progress then goes to standard error`)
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
		running, err := dir.runningSupervisor()
		if err == nil && running == nil {
			err = launchSupervisor(cmd.Context(), *dir, options, progress)
		}
		if err != nil {
			return err
		}
		if running != nil && (cmd.Flags().Changed("backend") || cmd.Flags().Changed("tunnel") || options.Image != "" || options.baseImage != "" || len(options.LoadImages) > 0) {
			cmd.PrintErrln("The demo was already running, so it keeps its backend, its images and the way in which its spokes joined.")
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
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The demo is running, with Seeds %s.\n  Use it:  export KUBECONFIG=%q\n  For E2B: set -a; . %q; set +a\n  Stop it: seedbed demo down --dir %q\n\n",
			strings.Join(strings.Fields(spokes), ", "), dir.path("hub.kubeconfig"), dir.envPath(), string(*dir))
		return err
	}
	return cmd
}

// launchSupervisor starts the supervisor in its own process session, and copies its progress to out. It returns when the
// supervisor closes its output, which happens when the fleet is up or has failed to start.
func launchSupervisor(ctx context.Context, dir directory, options demoOptions, out io.Writer) error {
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
		"--backend", string(options.Backend), fmt.Sprint("--tunnel=", options.Tunnel), "--image", options.Image, "--load-image", strings.Join(options.LoadImages, ","),
		"--base-image", options.baseImage)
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

// fleetJSON is the output of "seedbed demo up -o json". docs/devfleet.md documents it.
type fleetJSON struct {
	Dir    string        `json:"dir"`
	Hub    clusterJSON   `json:"hub"`
	Spokes []clusterJSON `json:"spokes"`
	E2BEnv string        `json:"e2bEnv"`
}

type clusterJSON struct {
	Name           string `json:"name"`
	Kubeconfig     string `json:"kubeconfig"`
	Server         string `json:"server"`
	InternalServer string `json:"internalServer"`
}

func printJSON(out io.Writer, dir directory) error {
	fleet, err := devfleet.Attach(string(dir))
	if err != nil {
		return err
	}
	describe := func(c *devfleet.Cluster) clusterJSON {
		return clusterJSON{Name: c.Name, Kubeconfig: c.Kubeconfig, Server: c.Config.Host, InternalServer: c.InternalServer}
	}
	description := fleetJSON{Dir: string(dir), Hub: describe(fleet.Hub()), E2BEnv: dir.envPath()}
	for _, spoke := range fleet.Spokes() {
		description.Spokes = append(description.Spokes, describe(spoke))
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(description)
}
