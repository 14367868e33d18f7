package linkserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch

// podIPTimeout is how long a connection to a Pod's IP may take. If it takes longer, a NetworkPolicy is probably dropping it.
const podIPTimeout = 200 * time.Millisecond

// Ports connects to the ports of the Pods that the hub has placed on this spoke.
type Ports struct {
	// Cache must have the index of lookup.IndexByBinding for Pods.
	Cache, Live client.Reader
	// Forward connects to a port on a Pod's loopback interface.
	Forward func(ctx context.Context, pod client.ObjectKey, port int32) (net.Conn, error)
	// Exec runs a command in a container.
	Exec     func(ctx context.Context, pod client.ObjectKey, container string, command []string) error
	AgentKey agentpod.Key

	agentStarts, portChecks singleflight.Group
}

// Dial connects to the Pod's IP, which is fastest. If that fails, it goes through the Pod's agent, or else uses a port-forward. Both also
// reach a port that is bound to 127.0.0.1 or that a NetworkPolicy closes. The errors are for the workload's owner, and lack a subject as
// those of podaccess do.
func (p *Ports) Dial(ctx context.Context, wanted link.Port) (net.Conn, error) {
	pod, port, err := p.find(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if !wanted.FromLocalhost {
		if conn, err := dialPodIP(ctx, pod, port); err == nil {
			return conn, nil
		}
	}
	closed := &link.StreamError{Code: http.StatusBadGateway, Message: fmt.Sprintf("accepts no connection on port %d", port)}
	if agent, found := agentpod.Of(pod); found {
		switch conn, reply, _ := p.greetAgent(ctx, pod, agent, uint16(port)); reply {
		case agentapi.Accepted:
			return conn, nil
		case agentapi.PortClosed:
			return nil, closed
		}
	}
	if wanted.Starting {
		// All the requests that have waited for a wake arrive at once, and a port-forward for each would overload the node.
		listens, _, _ := p.portChecks.Do(fmt.Sprint(pod.UID, ":", port), func() (any, error) { return p.listens(ctx, pod, port), nil })
		if !listens.(bool) {
			return nil, closed
		}
		wanted.Starting = false
		return p.Dial(ctx, wanted) // The Pod's IP may work by now.
	}
	conn, err := p.Forward(ctx, client.ObjectKeyFromObject(pod), port)
	if err != nil {
		log.Log.WithName("link").V(1).Info("A port-forward failed", "pod", client.ObjectKeyFromObject(pod), "port", port, "error", err)
		return nil, closed
	}
	return conn, nil
}

// refusalWait is how long a node may take to report that nothing listens on the port of a port-forward.
const refusalWait = 500 * time.Millisecond

// listens tries a port with a port-forward of its own, because that reports a closed port only after the caller's request is lost.
func (p *Ports) listens(ctx context.Context, pod *corev1.Pod, port int32) bool {
	conn, err := p.Forward(ctx, client.ObjectKeyFromObject(pod), port)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	read := make(chan error, 1)
	go func() {
		_, err := conn.Read(make([]byte, 1))
		read <- err
	}()
	select {
	case err := <-read:
		return err == nil
	case <-time.After(refusalWait):
		return true
	}
}

func dialPodIP(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error) {
	if !ownsItsIP(pod) {
		return nil, errors.New("the Pod's IP may belong to another Pod")
	}
	return (&net.Dialer{Timeout: podIPTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port)))
}

// ownsItsIP reports whether the IP in a Pod's status can be trusted to be that Pod's. A Pod that is stopping, or whose node has
// restarted, may have lost its IP to another tenant's Pod. Kubernetes applies the same test to the endpoints of a Service.
func ownsItsIP(pod *corev1.Pod) bool {
	return pod.Status.PodIP != "" && !pod.Spec.HostNetwork && pod.DeletionTimestamp == nil && podstatus.Ready(pod)
}

// find chooses the Pod from the cache. If the cache has none that has started, it asks the API server, because the hub may know of a Pod
// before this replica does.
func (p *Ports) find(ctx context.Context, wanted link.Port) (*corev1.Pod, int32, error) {
	if wanted.Namespace == "" || wanted.BindingID == "" {
		return nil, 0, errors.New("the stream names no binding")
	}
	if err := lookup.CheckNamespace(ctx, p.Cache, p.Live, wanted.Namespace); err != nil {
		return nil, 0, &link.StreamError{Code: http.StatusForbidden, Message: "is in a namespace of the spoke that the hub may not use"}
	}
	pods, selection := &corev1.PodList{}, podaccess.Selection{Pod: wanted.Pod, Port: wanted.Port}
	if err := p.Cache.List(ctx, pods, append(lookup.OfBinding(wanted.Namespace, wanted.BindingID), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, 0, err
	}
	pod, port, err := podaccess.ChoosePort(pods.Items, selection)
	if err != nil {
		pods = &corev1.PodList{}
		if err := p.Live.List(ctx, pods, client.InNamespace(wanted.Namespace), client.MatchingLabels{seedbed.BindingIDLabel: wanted.BindingID}, client.Limit(podaccess.MaxPods)); err != nil {
			return nil, 0, err
		}
		pod, port, err = podaccess.ChoosePort(pods.Items, selection)
	}
	switch {
	case errors.Is(err, podaccess.ErrNoPod):
		return nil, 0, &link.StreamError{Code: http.StatusNotFound, Message: err.Error()}
	case err != nil:
		return nil, 0, &link.StreamError{Code: http.StatusBadRequest, Message: err.Error()}
	}
	return pod, port, nil
}
