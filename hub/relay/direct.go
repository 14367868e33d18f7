package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// spokeClient is the client for one version of a Seed's kubeconfig.
type spokeClient struct {
	*podclient.Client
	secretVersion string
	tunnelled     bool
	// lastFailure is the last failure to open a link with this client.
	lastFailure atomic.Pointer[failedDial]
}

type failedDial struct {
	err error
	at  time.Time
}

// redialInterval is how long a failure to open a direct Seed's link is reused, so that not every call pays for an attempt.
const redialInterval = 2 * time.Second

// Spoke returns a client for users' calls to a Seed's API server. For a tunnelled Seed it uses a data link.
func (r *Relay) Spoke(ctx context.Context, seed *seedbed.Seed) (*podclient.Client, error) {
	spoke, err := r.spokeClient(ctx, seed)
	if err != nil {
		return nil, err
	}
	return spoke.Client, nil
}

func (r *Relay) spokeClient(ctx context.Context, seed *seedbed.Seed) (*spokeClient, error) {
	ref, secret, tunnelled := credential.SecretOf(seed), &corev1.Secret{}, seed.Spec.Connection.Tunnelled()
	if err := r.hub.Get(ctx, client.ObjectKey{Namespace: r.options.Namespace, Name: ref.Name}, secret, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	stored, _ := r.spokes.Load(seed.Name)
	if known, ok := stored.(*spokeClient); ok && known.secretVersion == secret.ResourceVersion && known.tunnelled == tunnelled {
		return known, nil
	}
	var tunnel connection.Tunnel
	if tunnelled {
		tunnel = func(ctx context.Context) (net.Conn, error) { return r.DialAPIServer(ctx, seed, link.Data) }
	}
	created, err := connection.NewRequestClient(secret.Data[ref.Key], tunnel)
	if err != nil {
		return nil, err
	}
	spoke := &spokeClient{Client: created, secretVersion: secret.ResourceVersion, tunnelled: tunnelled}
	r.spokes.Store(seed.Name, spoke)
	return spoke, nil
}

func (r *Relay) forgetDeletedSeeds(ctx context.Context) {
	for name := range r.spokes.Range {
		if apierrors.IsNotFound(r.hub.Get(ctx, client.ObjectKey{Name: name.(string)}, &seedbed.Seed{}, client.UnsafeDisableDeepCopy)) {
			r.spokes.Delete(name)
		}
	}
}

// openDirect opens a stream on this relay's own link to a direct Seed. If there is no such link, it opens one.
func (r *Relay) openDirect(ctx context.Context, seed *seedbed.Seed, target link.Target) (*link.Stream, error) {
	own := func(held *heldLink) bool { return !held.dialledBySeedlet() && held.seedUID == seed.UID }
	stream, err := r.openHeld(ctx, r.links.matching(seed.Name, own), target)
	if !errors.Is(err, link.ErrNoLink) || ctx.Err() != nil {
		return stream, err
	}
	select {
	case result := <-r.dials.DoChan(seed.Name, func() (any, error) { return nil, r.dialDirect(context.WithoutCancel(ctx), seed) }):
		if result.Err != nil {
			return nil, fmt.Errorf("%w: %w", link.ErrNoLink, result.Err)
		}
		return r.openHeld(ctx, r.links.matching(seed.Name, own), target)
	case <-ctx.Done():
		return nil, link.ErrNoLink
	}
}

func (r *Relay) dialDirect(ctx context.Context, seed *seedbed.Seed) error {
	ctx, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	spoke, err := r.spokeClient(ctx, seed)
	if err != nil {
		return err
	}
	if failure := spoke.lastFailure.Load(); failure != nil && r.clock.Since(failure.at) < redialInterval {
		return failure.err
	}
	opened, err := linkToSeedlet(ctx, spoke.Client)
	if err != nil {
		log.Log.WithName("relay").V(1).Info("Cannot open a link", "seed", seed.Name, "error", text.Message(err.Error()))
		spoke.lastFailure.Store(&failedDial{err, r.clock.Now()})
		return err
	}
	r.links.add(&heldLink{Client: opened, seed: seed.Name, seedUID: seed.UID, kind: link.Data})
	return nil
}

// linkToSeedlet opens a link as a port-forward to the seedlet's Pod. That works wherever exec does, also if the API server has no route
// to Pods. And the seedlet need not check who calls, because it listens only on its loopback interface.
func linkToSeedlet(ctx context.Context, spoke *podclient.Client) (*link.Client, error) {
	seedlet := &seedbed.Seedlet{}
	data, err := spoke.Core.RESTClient().Get().AbsPath("/apis", seedbed.GroupVersion.String(), "seedlets", seedbed.SeedletName).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(data, seedlet)
	}
	if err != nil {
		return nil, err
	}
	end := seedlet.Status.Link
	if end == nil || end.Pod == "" || end.Port == 0 {
		return nil, conditions.Errorf(seedbed.ReasonLinkDown, `The seedlet accepts no link: upgrade it with "seedbed join", or with its chart`)
	}
	conn, err := spoke.Forward(ctx, client.ObjectKey{Namespace: end.Namespace, Name: end.Pod}, end.Port)
	if apierrors.IsForbidden(err) {
		return nil, conditions.Errorf(seedbed.ReasonLinkDown, `The spoke does not allow the hub a port-forward to the seedlet: upgrade the seedlet's chart, or grant the permission`)
	} else if err != nil {
		return nil, err
	}
	opened, err := link.NewClient(ctx, conn, link.Data)
	if err != nil {
		return nil, err
	}
	// A port-forward succeeds even if nothing listens.
	stream, err := opened.Open(ctx, link.Route)
	if err != nil {
		opened.Close()
		return nil, err
	}
	return opened, stream.Close()
}
