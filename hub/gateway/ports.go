package gateway

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// dialPort connects to a port of the workload's Pod, over the Seed's link. While a direct Seed has no link, as when its seedlet is down,
// it uses a port-forward of the spoke's API server. The error is for the caller.
func (g *Gateway) dialPort(ctx context.Context, c *call, port link.Port) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, spokeTimeout)
	defer cancel()
	port.Namespace, port.BindingID = c.key.Namespace, c.binding.ID
	stream, err := g.Relay.OpenOnceLinked(ctx, c.seed, link.Data, port.Target())
	refusal, refused := errors.AsType[*link.StreamError](err)
	switch {
	case err == nil:
		return stream, nil
	case !refused && !c.seed.Spec.Connection.Tunnelled():
		return g.forwardThroughAPIServer(ctx, c, port)
	case refused && refusal.Code == http.StatusNotFound:
		return nil, c.notStartedError()
	case refused && (refusal.Code == http.StatusBadRequest || refusal.Code == http.StatusForbidden || refusal.Code == http.StatusBadGateway):
		return nil, c.workloadError(int32(refusal.Code), refusal)
	}
	return nil, c.spokeError(err)
}

func (g *Gateway) forwardThroughAPIServer(ctx context.Context, c *call, wanted link.Port) (net.Conn, error) {
	spoke, pods, err := g.readPods(ctx, c)
	if err != nil {
		return nil, err
	}
	pod, port, err := podaccess.ChoosePort(pods, podaccess.Selection{Pod: wanted.Pod, Port: wanted.Port})
	if err != nil {
		return nil, c.choiceError(err)
	}
	conn, err := spoke.Forward(ctx, client.ObjectKeyFromObject(pod), port)
	return conn, c.spokeError(err)
}

// choiceError turns an error of podaccess.ChoosePort into an error for the caller.
func (c *call) choiceError(err error) error {
	if errors.Is(err, podaccess.ErrNoPod) {
		return c.notStartedError()
	}
	return c.workloadError(http.StatusBadRequest, err)
}

func (c *call) notStartedError() error {
	return c.workloadError(http.StatusBadRequest, cmp.Or(podaccess.CheckActive(c.workload, c.now), errors.New(text.Join(podaccess.ErrNoPod.Error(), c.workload.Status().Message))))
}
