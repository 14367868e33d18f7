package gateway

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// dialPortOnce connects to a port of the workload's Pod, over the Seed's link. While a direct Seed has no link, as when its seedlet is down,
// it uses a port-forward of the spoke's API server. The error is for the caller.
func (g *Gateway) dialPortOnce(ctx context.Context, c *call, port link.Port) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, spokeTimeout)
	defer cancel()
	if len(port.Pod) > validation.DNS1123SubdomainMaxLength || len(port.Port) > validation.DNS1123LabelMaxLength {
		return nil, c.workloadError(http.StatusBadRequest, errors.New("has no Pod or port with such a long name"))
	}
	port.Namespace, port.BindingID = c.key.Namespace, c.binding.ID
	stream, err := g.openPort(ctx, c.seed, port)
	switch _, refused := errors.AsType[*link.StreamError](err); {
	case err == nil:
		return stream, nil
	case !refused && !c.seed.Spec.Connection.Tunnelled():
		return g.forwardThroughAPIServer(ctx, c, port)
	}
	return nil, c.streamError(err)
}

// explainedRefusals lists the codes of the seedlet's refusals whose messages are written for the workload's owner.
var explainedRefusals = []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotImplemented, http.StatusBadGateway}

// streamError turns a failure to open a stream to the workload's Pod into an error for the caller.
func (c *call) streamError(err error) error {
	switch refusal, refused := errors.AsType[*link.StreamError](err); {
	case refused && refusal.Code == http.StatusNotFound:
		return c.notStartedError()
	case refused && slices.Contains(explainedRefusals, refusal.Code):
		return c.workloadError(int32(refusal.Code), refusal)
	}
	return c.spokeError(err)
}

// directLinkTimeout leaves time for a port-forward if a direct Seed's seedlet hangs, as when its node is lost.
const directLinkTimeout = spokeTimeout / 2

func (g *Gateway) openPort(ctx context.Context, seed *seedbed.Seed, port link.Port) (*link.Stream, error) {
	if seed.Spec.Connection.Tunnelled() {
		return g.Relay.OpenOnceLinked(ctx, seed, link.Data, port.Target())
	}
	ctx, cancel := context.WithTimeout(ctx, directLinkTimeout)
	defer cancel()
	return g.Relay.Open(ctx, seed, link.Data, port.Target())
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
