package warden

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// prober performs one of the Pod's probes on behalf of the kubelet. For an exec probe, it runs the command.
type prober struct {
	wardenapi.Probe
	command   []string
	userAgent string
}

// run performs the probe. If the Pod is frozen, or becomes frozen during the probe, it answers with whileFrozen instead.
func (p prober) run(ctx context.Context, state stateDir) error {
	if mark, err := state.readMark(); err == nil {
		return p.whileFrozen(mark)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(p.Timeout)*time.Second)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- p.check(ctx) }()
	for ticks := time.Tick(orderPoll); ; {
		select {
		case err := <-result:
			return err
		case <-ticks:
		}
		if mark, err := state.readMark(); err == nil {
			cancel()
			<-result
			return p.whileFrozen(mark)
		}
	}
}

// whileFrozen answers a probe of a frozen container. Liveness probes pass, and readiness stays as it was before the freeze.
func (p prober) whileFrozen(m mark) error {
	if slices.Contains(m.Unready, p.ReadinessOf) {
		return errors.New("the container was not ready when it was frozen")
	}
	return nil
}

func (p prober) check(ctx context.Context) error {
	address := net.JoinHostPort(p.Host, strconv.Itoa(p.Port))
	switch {
	case len(p.command) > 0:
		command := exec.CommandContext(ctx, p.command[0], p.command[1:]...)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		return command.Run()
	case p.Scheme == wardenapi.TCP:
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	case p.Scheme == wardenapi.GRPC:
		return p.checkGRPC(ctx, address)
	}
	return p.checkHTTP(ctx, address)
}

// probeClient behaves like the kubelet's: it verifies no certificate, and counts a redirect to another host as success.
var probeClient = &http.Client{
	Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Hostname() != via[0].URL.Hostname() {
			return http.ErrUseLastResponse
		}
		if len(via) >= 10 {
			return errors.New("stopped after 10 redirects")
		}
		return nil
	},
}

func (p prober) checkHTTP(ctx context.Context, address string) error {
	target, err := url.Parse(p.Path)
	if err != nil {
		target = &url.URL{Path: p.Path}
	}
	target.Scheme, target.Host = p.Scheme, address
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"User-Agent": {p.userAgent}, "Accept": {"*/*"}}
	for name, values := range p.Header {
		request.Header[name] = values
	}
	request.Host = p.Header.Get("Host")
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the probe got status %d", response.StatusCode)
	}
	return nil
}

func (p prober) checkGRPC(ctx context.Context, address string) error {
	connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	health, err := grpc_health_v1.NewHealthClient(connection).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: p.Path})
	if err == nil && health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("the service is %s", health.GetStatus())
	}
	return err
}
