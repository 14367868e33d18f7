package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// maxURLTTL limits how long a port URL works.
const maxURLTTL = 7 * 24 * time.Hour

// issueURL serves the subresource url, which returns a port URL. The edge serves that.
func (g *Gateway) issueURL(c *call) error {
	ctx, cancel := context.WithTimeout(c.req.Context(), connection.CallTimeout)
	defer cancel()
	query := c.req.URL.Query()
	ttl, err := time.ParseDuration(query.Get("ttl"))
	if err != nil || ttl < time.Second || ttl > maxURLTTL {
		return statusError(http.StatusBadRequest, "the ttl must be a duration from 1s to %dh", maxURLTTL/time.Hour)
	}
	port, err := g.portNumber(c, link.Port{BindingID: c.binding.ID, Port: query.Get("port")})
	if err != nil {
		return err
	}
	if port == agentapi.Port {
		return statusError(http.StatusBadRequest, "port %d belongs to the agent, and no port URL opens it", port)
	}
	address, err := g.edgeURL(ctx)
	if err != nil {
		return err
	}
	keys, err := keyring.Read(ctx, g.Hub, g.Namespace)
	if err != nil {
		return statusError(http.StatusServiceUnavailable, "%v", err)
	}
	prefix, err := g.ensurePrefix(ctx, c, keys)
	if err != nil {
		return err
	}
	expires := c.now.Add(ttl + time.Second - 1).Truncate(time.Second)
	address.Host, address.Path = fmt.Sprintf("%d-%s.%s", port, keys.URLName(c.key.Namespace, prefix, uint16(port), expires), address.Host), "/"
	responsewriters.WriteRawJSON(http.StatusCreated, seedbed.PortURL{URL: address.String(), Expires: metav1.NewTime(expires)}, c.w)
	return nil
}

// edgeURL reads the edge's URL from the chart's ConfigMap. It is not a flag, so that a change of the edge restarts no hub.
func (g *Gateway) edgeURL(ctx context.Context) (*url.URL, error) {
	settings := &corev1.ConfigMap{}
	if err := g.Live.Get(ctx, client.ObjectKey{Namespace: g.Namespace, Name: seedbed.EdgeName}, settings); apierrors.IsNotFound(err) {
		return nil, statusError(http.StatusBadRequest, `the hub has no edge to serve port URLs: an admin can run "seedbed install --set edge.enabled=true"`)
	} else if err != nil {
		return nil, err
	}
	return url.Parse(settings.Data[seedbed.EdgeURLKey])
}

// ensurePrefix returns the Sandbox's ID prefix, by which the edge finds it. It gives the Sandbox one if it has none that is valid.
func (g *Gateway) ensurePrefix(ctx context.Context, c *call, keys *keyring.Keyring) (prefix keyring.Prefix, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		sandbox := &agents.Sandbox{}
		if err := g.Live.Get(ctx, c.key, sandbox); err != nil {
			return err
		}
		if prefix = keys.PrefixIn(string(keyring.PrefixOf(sandbox))); prefix != "" {
			return nil
		}
		before := client.MergeFromWithOptions(sandbox.DeepCopy(), client.MergeFromWithOptimisticLock{})
		prefix = keys.NewPrefix(sandbox.Namespace)
		metav1.SetMetaDataLabel(&sandbox.ObjectMeta, seedbed.IDPrefixLabel, string(prefix))
		return g.Hub.Patch(ctx, sandbox, before)
	})
	return prefix, err
}
