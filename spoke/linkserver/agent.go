package linkserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
)

// helloTimeout is how long an agent may take to answer. A frozen agent never does.
const helloTimeout = 3 * time.Second

// DialAgent connects to the API of a Sandbox's agent. If the agent is not running, DialAgent starts it. The errors are as those of Dial.
func (p *Ports) DialAgent(ctx context.Context, wanted link.Port) (net.Conn, error) {
	pod, _, err := p.find(ctx, link.Port{Namespace: wanted.Namespace, BindingID: wanted.BindingID, Port: fmt.Sprint(agentapi.Port)})
	if err != nil {
		return nil, err
	}
	agent, found := agentpod.Of(pod)
	if !found {
		return nil, &link.StreamError{Code: http.StatusNotImplemented, Message: podaccess.ErrNoAgent.Error()}
	}
	conn, reply, err := p.greetAgent(ctx, pod, agent, agentapi.OwnAPI)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		_, err, _ = p.agentStarts.Do(string(pod.UID), func() (any, error) {
			return nil, p.Exec(ctx, client.ObjectKeyFromObject(pod), agent.Container, agentpod.StartCommand)
		})
		if err == nil {
			conn, reply, err = p.greetAgent(ctx, pod, agent, agentapi.OwnAPI)
		}
	}
	switch {
	case err != nil:
		log.Log.WithName("link").V(1).Info("Cannot reach an agent", "pod", client.ObjectKeyFromObject(pod), "error", err)
		return nil, &link.StreamError{Code: http.StatusBadGateway, Message: "has an agent that does not answer: its container may be restarting, frozen or out of memory"}
	case reply != agentapi.Accepted:
		return nil, &link.StreamError{Code: http.StatusBadGateway, Message: "has an agent that refuses the seedlet, as it does after the spoke's Secret " + seedbed.AgentKeyName + " has changed: replace the Sandbox"}
	}
	return conn, nil
}

// greetAgent returns a connection only with the reply Accepted.
func (p *Ports) greetAgent(ctx context.Context, pod *corev1.Pod, agent agentpod.Agent, port uint16) (net.Conn, agentapi.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	conn, err := dialPodIP(ctx, pod, agent.LinkPort)
	if err != nil { // A refusal too can come from the network plugin, while it applies a change of the Pod's network rule.
		conn, err = p.Forward(ctx, client.ObjectKeyFromObject(pod), agent.LinkPort)
	}
	if err != nil {
		return nil, 0, err
	}
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.Close() })
	reply, err := agentapi.Greet(conn, agentapi.Hello{Secret: p.AgentKey.SecretFor(pod), Port: port})
	if !stopWaiting() {
		err = ctx.Err()
	}
	if err == nil && reply == agentapi.Accepted {
		return conn, reply, nil
	}
	if _ = conn.Close(); err != nil {
		return nil, 0, err
	}
	return nil, reply, nil
}
