package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
)

// dialAgent connects to the API of the Sandbox's agent. Only the seedlet can do that, so there is no fallback to a port-forward.
func (g *Gateway) dialAgent(ctx context.Context, c *call, _ link.Port) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	stream, err := g.Relay.OpenOnceLinked(ctx, c.seed, link.Data, link.Port{Namespace: c.key.Namespace, BindingID: c.binding.ID}.AgentTarget())
	if errors.Is(err, link.ErrNoLink) {
		return nil, c.workloadError(http.StatusServiceUnavailable, fmt.Errorf("has an agent that cannot be reached, because Seed %s has no link: an admin can check its seedlet", c.binding.Seed))
	} else if err != nil {
		return nil, c.streamError(err)
	}
	return stream, nil
}

// commandFor returns the command line of an exec. If the Sandbox has envVars, or the caller has asked for the agent's options, the agent
// runs the command, and is told the envVars first. So their values pass no API server, and are in no audit log.
func (g *Gateway) commandFor(c *call, pod *corev1.Pod, container string) ([]string, error) {
	command := c.req.URL.Query()["command"]
	agent, hasAgent := agentpod.Of(pod)
	_, hasEnv := c.workload.Object().GetAnnotations()[seedbed.EnvAnnotation]
	switch wrapped := agentapi.IsWrapped(command); {
	case wrapped && !hasAgent:
		return nil, c.workloadError(http.StatusBadRequest, fmt.Errorf("cannot run a command with --timeout, --env, --cwd or --detach, because it %w", podaccess.ErrNoAgent))
	case wrapped && container != agent.Container:
		return nil, c.workloadError(http.StatusBadRequest, fmt.Errorf("has its agent in container %s, so --timeout, --env, --cwd and --detach work only there", agent.Container))
	case wrapped:
		return command, g.initAgent(c)
	case hasEnv && hasAgent && container == agent.Container && len(command) > 0:
		return agentapi.ExecOptions{}.Wrap(command), g.initAgent(c)
	}
	return command, nil
}

func (g *Gateway) initAgent(c *call) error {
	ctx, cancel := context.WithTimeout(c.req.Context(), link.DialTimeout)
	defer cancel()
	keys, err := keyring.Read(ctx, g.Hub, g.Namespace)
	if err != nil {
		return statusError(http.StatusServiceUnavailable, "%v", err)
	}
	settings, err := keys.AgentInit(c.workload.Object())
	if err != nil {
		return c.workloadError(http.StatusBadRequest, err)
	}
	conn, err := g.dialAgent(ctx, c, link.Port{})
	if err != nil {
		return err
	}
	if settings.Send(ctx, conn) != nil {
		return c.workloadError(http.StatusBadGateway, errors.New("has an agent that did not accept its envVars"))
	}
	_ = conn.Close()
	return nil
}
