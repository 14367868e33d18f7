package warden

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// Main runs one of the warden's commands.
func Main(ctx context.Context, args []string) error {
	state := stateDir(wardenapi.StateDir)
	switch {
	case len(args) == 1 && args[0] == wardenapi.WatchCommand:
		return watch(ctx, state)
	case len(args) == 1 && args[0] == wardenapi.DeputyCommand:
		processes, err := podProcesses(os.Getenv(wardenapi.PodUIDEnv))
		if err != nil {
			return err
		}
		return (&keeper{state: state, freezer: freezer{processes, freezeTimeout}, fence: &fence{state, uptime}, deputy: true}).run(ctx)
	case len(args) > 1 && args[0] == wardenapi.GateCommand:
		return (&fence{state, uptime}).gate(ctx, args[1:])
	case len(args) == 1 && args[0] == wardenapi.InstallCommand:
		return state.install()
	case len(args) == 1 && args[0] == wardenapi.ReleaseCommand:
		return state.release()
	case len(args) == 4 && args[0] == netcheck.Command:
		return checkNetwork(ctx, args[1], args[2], args[3])
	case len(args) > 3 && args[0] == wardenapi.ProbeCommand:
		timeout, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		return prober{Probe: wardenapi.Probe{Timeout: timeout, ReadinessOf: args[2]}, command: args[3:]}.run(ctx, state)
	}
	return errors.New("the warden is a sidecar that the seedlet adds to Pods, and not a command to run by hand")
}

func watch(ctx context.Context, state stateDir) error {
	uid := os.Getenv(wardenapi.PodUIDEnv)
	processes, err := podProcesses(uid)
	if err != nil {
		return err
	}
	var probes []wardenapi.Probe
	if list := os.Getenv(wardenapi.ProbesEnv); list != "" {
		if err := json.Unmarshal([]byte(list), &probes); err != nil {
			return fmt.Errorf("read %s: %w", wardenapi.ProbesEnv, err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+os.Getenv(wardenapi.PortEnv))
	if err != nil {
		return err
	}

	k := &keeper{
		state: state, orderFile: wardenapi.OrderDir + "/" + wardenapi.OrderFile, secretDigest: os.Getenv(wardenapi.SecretDigestEnv),
		freezer: freezer{processes: processes, timeout: freezeTimeout}, sent: state.readSentOrder(),
	}
	if lease := (wardenapi.Lease{URL: os.Getenv(wardenapi.LeaseURLEnv)}); lease.URL != "" {
		if lease.Length, err = time.ParseDuration(os.Getenv(wardenapi.LeaseLengthEnv)); err != nil {
			return fmt.Errorf("read %s: %w", wardenapi.LeaseLengthEnv, err)
		}
		// gVisor has its own clock and its own file locks, on neither of which a lease can rely.
		if underGVisor(os.DirFS("/proc")) {
			return errors.New("refusing to run: the failover mode Fenced does not work under gVisor")
		}
		k.fence = &fence{state, uptime}
		k.leaseExpired = !k.fence.valid()
		go k.fence.keepRenewed(ctx, lease)
	}
	server := &http.Server{Handler: routes(k, uid, os.Getenv(wardenapi.PodIPEnv), probes), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener); stop(nil) }()
	if err := k.run(ctx); err != nil {
		return err
	}
	_ = server.Close()
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func routes(k *keeper, podUID, podIP string, probes []wardenapi.Probe) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+wardenapi.ReportPath(podUID), func(w http.ResponseWriter, r *http.Request) {
		if wardenapi.Digest(r.Header.Get(wardenapi.SecretHeader)) == k.secretDigest {
			k.receive(wardenapi.ParseOrder([]byte(r.Header.Get(wardenapi.OrderHeader))))
		}
		_ = json.NewEncoder(w).Encode(k.report.Load())
	})
	mux.HandleFunc("GET "+wardenapi.LeasePath, func(w http.ResponseWriter, _ *http.Request) {
		if k.fence != nil && !k.fence.valid() {
			http.Error(w, "the Pod has no fencing lease", http.StatusServiceUnavailable)
		}
	})
	for i, probe := range probes {
		if probe.Host == "" {
			probe.Host = podIP
		}
		mux.HandleFunc("GET "+wardenapi.ProbePath(i), func(w http.ResponseWriter, r *http.Request) {
			if err := (prober{Probe: probe, userAgent: r.UserAgent()}).run(r.Context(), k.state); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		})
	}
	return mux
}
