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
)

// Main runs one of the program's commands.
func Main(ctx context.Context, args []string) error {
	state := stateDir(StateDir)
	switch {
	case len(args) == 1 && args[0] == WatchCommand:
		return watch(ctx, state)
	case len(args) == 1 && args[0] == DeputyCommand:
		processes, err := podProcesses(os.Getenv(PodUIDEnv))
		if err != nil {
			return err
		}
		return (&keeper{state: state, freezer: freezer{processes, freezePatience}, fence: &fence{state, uptime}, deputy: true}).run(ctx)
	case len(args) > 1 && args[0] == GateCommand:
		return (&fence{state, uptime}).gate(ctx, args[1:])
	case len(args) == 1 && args[0] == InstallCommand:
		return state.install()
	case len(args) == 1 && args[0] == ReleaseCommand:
		return state.release()
	case len(args) > 3 && args[0] == ProbeCommand:
		timeout, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		return prober{Probe: Probe{Timeout: timeout, ReadinessOf: args[2]}, command: args[3:]}.run(ctx, state)
	}
	return errors.New("this is a sidecar that the seedlet adds to Pods, and not a command to run by hand")
}

func watch(ctx context.Context, state stateDir) error {
	uid := os.Getenv(PodUIDEnv)
	processes, err := podProcesses(uid)
	if err != nil {
		return err
	}
	var probes []Probe
	if list := os.Getenv(ProbesEnv); list != "" {
		if err := json.Unmarshal([]byte(list), &probes); err != nil {
			return fmt.Errorf("read %s: %w", ProbesEnv, err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+os.Getenv(PortEnv))
	if err != nil {
		return err
	}

	k := &keeper{state: state, orderFile: OrderDir + "/" + OrderFile, freezer: freezer{processes: processes, patience: freezePatience}}
	if lease := (Lease{URL: os.Getenv(LeaseURLEnv)}); lease.URL != "" {
		if lease.Length, err = time.ParseDuration(os.Getenv(LeaseLengthEnv)); err != nil {
			return fmt.Errorf("read %s: %w", LeaseLengthEnv, err)
		}
		k.fence = &fence{state, uptime}
		k.lapsed = !k.fence.holds()
		go k.fence.keepRenewed(ctx, lease)
	}
	server := &http.Server{Handler: routes(k, uid, os.Getenv(PodIPEnv), probes), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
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

func routes(k *keeper, podUID, podIP string, probes []Probe) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+ReportPath(podUID), func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(k.report.Load())
	})
	mux.HandleFunc("GET "+LeasePath, func(w http.ResponseWriter, _ *http.Request) {
		if k.fence != nil && !k.fence.holds() {
			http.Error(w, "there is no lease", http.StatusServiceUnavailable)
		}
	})
	for i, probe := range probes {
		if probe.Host == "" {
			probe.Host = podIP
		}
		mux.HandleFunc("GET "+ProbePath(i), func(w http.ResponseWriter, r *http.Request) {
			if err := (prober{Probe: probe, userAgent: r.UserAgent()}).run(r.Context(), k.state); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		})
	}
	return mux
}
