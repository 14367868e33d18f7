package edge

import (
	"context"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

const (
	// readTimeout is how long one read from the hub's API server may take.
	readTimeout = 10 * time.Second
	// liveListWait is shorter, because the cache can answer a list instead.
	liveListWait = 2 * time.Second
)

// listLive returns the Sandboxes that have a valid prefix now, and match the selector. namespace may be empty.
func (e *Edge) listLive(ctx context.Context, namespace string, selector client.ListOption) (found []*sandbox, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list := &agents.SandboxList{}
	err = e.live.List(ctx, list, client.InNamespace(namespace), selector)
	for i := range list.Items {
		if s := newSandbox(&list.Items[i]); s.prefix != "" {
			found = append(found, s)
		}
	}
	return found, err
}

func withPrefix(prefix keyring.Prefix) client.ListOption {
	return client.MatchingLabels{seedbed.IDPrefixLabel: string(prefix)}
}

// readNamespace returns the Sandbox of each of a namespace's prefixes. Another replica may have just created or killed one, so it asks the API
// server. If it may not, or gets no answer soon, it returns what the cache has.
func (e *Edge) readNamespace(ctx context.Context, namespace string) (chosen []*sandbox) {
	cached := e.sandboxes.inNamespace(namespace)
	if !e.rates.allowLiveList(namespace, len(cached), e.clock.Now()) {
		return cached
	}
	ctx, cancel := context.WithTimeout(ctx, liveListWait)
	defer cancel()
	found, err := e.listLive(ctx, namespace, client.HasLabels{seedbed.IDPrefixLabel})
	if err != nil {
		return cached
	}
	byPrefix := map[keyring.Prefix][]*sandbox{}
	for _, s := range found {
		byPrefix[s.prefix] = append(byPrefix[s.prefix], s)
	}
	for _, candidates := range byPrefix {
		chosen = append(chosen, choose(candidates))
	}
	return chosen
}

// readLive returns a prefix's Sandbox as it is now, or nil. Another replica may have just changed it, and this one's cache may not show that
// yet. namespace may be empty.
func (e *Edge) readLive(ctx context.Context, namespace string, prefix keyring.Prefix) (*sandbox, error) {
	if cached := e.sandboxes.get(prefix); cached != nil {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		obj := &agents.Sandbox{}
		if err := e.live.Get(ctx, client.ObjectKeyFromObject(cached), obj); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if s := newSandbox(obj); s.prefix == prefix && len(s.OwnerReferences) == 0 {
			return s, nil
		}
	}
	found, err := e.listLive(ctx, namespace, withPrefix(prefix))
	return choose(found), err
}

// findAny returns the Sandbox that the call's path names, even if it has ended. Another namespace's sandbox does not exist.
func (c *call) findAny(ctx context.Context) (*sandbox, error) {
	id := c.req.PathValue("id")
	prefix := c.keys.PrefixIn(id)
	if prefix == "" || !agentapi.SameSecret(id, c.keys.ID(c.namespace, prefix)) {
		return nil, c.notFound()
	}
	s, err := c.edge.readLive(ctx, c.namespace, prefix)
	if err == nil && (s == nil || s.record == nil || s.Namespace != c.namespace) {
		return nil, c.notFound()
	}
	return s, err
}

// find returns the running or paused Sandbox that the call's path names.
func (c *call) find(ctx context.Context) (*sandbox, error) {
	s, err := c.findAny(ctx)
	if err == nil && s.state(c.edge.clock.Now()) == ended {
		return nil, c.notFound()
	}
	return s, err
}

func (c *call) notFound() *apiError {
	return failure(http.StatusNotFound, "The sandbox %.100q was not found", c.req.PathValue("id"))
}

// confirm returns the latest version of a Sandbox whose cached version serves no requests, or nil. Another replica may have just created or
// resumed it, and told the caller so. If confirm may not ask the API server, it gives the cache time to catch up.
func (e *Edge) confirm(ctx context.Context, prefix keyring.Prefix) *sandbox {
	if e.rates.allowReread(prefix, e.clock.Now()) {
		if latest, err := e.readLive(ctx, metav1.NamespaceAll, prefix); err == nil {
			return latest
		}
	}
	return e.awaitCache(ctx, prefix, func(cached *sandbox) bool { return refusalOfRequests(cached, e.clock.Now()) == nil })
}
