package devfleet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

// edgeNodePort is the port of the hub's node that Docker publishes as the edge's address.
const edgeNodePort = 30080

// EdgeURL returns the edge's URL, which is plain HTTP on the loopback interface. Give it to E2B's SDKs as both E2B_API_URL and
// E2B_SANDBOX_URL. It is empty unless the fleet was started with [Options.Edge].
func (f *Fleet) EdgeURL() string {
	if f.edgeAddress == "" {
		return ""
	}
	return "http://" + f.edgeAddress
}

// RestartEdge kills every replica of the edge with SIGKILL, and waits until the edge serves again. With the [Local] backend, the given
// command-line flags are added to the usual flags, and apply until the next RestartEdge.
func (f *Fleet) RestartEdge(ctx context.Context, flags ...string) error {
	switch edge := f.hub.edge; {
	case edge == nil:
		return errors.New("only the process that started a fleet with Options.Edge can restart the edge")
	case f.options.Backend == Kind && len(flags) > 0:
		return errors.New("flags for the edge require the local backend")
	default:
		return restart(ctx, edge, flags)
	}
}

// edgeValues returns the chart values for the fleet's edge. Browsers resolve every name below localhost by themselves, so port URLs need no DNS.
func (f *Fleet) edgeValues() string {
	if f.edgeAddress == "" {
		return "edge.enabled=false"
	}
	values := "edge.enabled=true,edge.plainHTTP=true,edge.domain=" + f.edgeDomain()
	if f.options.Backend == Kind {
		return fmt.Sprintf("%s,edge.service.type=NodePort,edge.service.nodePort=%d", values, edgeNodePort)
	}
	return values + ",edge.replicas=0"
}

func (f *Fleet) edgeDomain() string {
	return fmt.Sprint("localhost:", netip.MustParseAddrPort(f.edgeAddress).Port())
}

func (f *Fleet) reserveEdgeAddress(ctx context.Context) (err error) {
	if f.options.Edge {
		f.edgeAddress, err = process.FreeAddress(ctx)
	}
	return err
}

// startLocalEdge runs the edge as a child process, once the hub is running.
func (f *Fleet) startLocalEdge(ctx context.Context) error {
	if f.edgeAddress == "" {
		return nil
	}
	edge, err := f.newLocalDaemon(ctx, f.hub, "edge", "edge.log", "--bind-address="+f.edgeAddress, "--domain="+f.edgeDomain(), "--relays="+f.hub.relayAddress)
	if err != nil {
		return err
	}
	edge.readyURL, f.hub.edge = f.EdgeURL()+"/health", edge
	return edge.start(ctx, nil)
}

// kindEdge kills the edge's processes on a kind cluster, and leaves it to the kubelet to restart them.
type kindEdge struct {
	cluster *Cluster
	// restarts is how often the containers had been restarted when they were last killed.
	restarts int32
}

func (e *kindEdge) kill(ctx context.Context) (err error) {
	if e.restarts, _, err = e.state(ctx); err != nil {
		return err
	}
	return e.cluster.kindCluster.Signal(ctx, "KILL", "edge")
}

func (e *kindEdge) start(ctx context.Context, _ []string) error {
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 3*time.Minute, false, func(ctx context.Context) (bool, error) {
		restarts, ready, err := e.state(ctx)
		return ready && restarts > e.restarts, err
	})
}

func (e *kindEdge) state(ctx context.Context) (restarts int32, ready bool, err error) {
	pods := &corev1.PodList{}
	err = e.cluster.Client.List(ctx, pods, client.MatchingLabels{"app.kubernetes.io/name": seedbed.EdgeName})
	ready = len(pods.Items) > 0
	for i := range pods.Items {
		restarts, ready = restarts+podstatus.Container(&pods.Items[i], "seedbed").RestartCount, ready && podstatus.Ready(&pods.Items[i])
	}
	return restarts, ready, err
}
