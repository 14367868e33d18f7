package relay

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
)

// AttachPattern is the pattern of http.ServeMux under which Attach must be served.
var AttachPattern = "GET " + link.AttachPath("{name}")

// Attach accepts a link that a seedlet has dialled. It checks the seedlet's credential itself, so it can be served at any address.
func (r *Relay) Attach(w http.ResponseWriter, req *http.Request) {
	ctx, hello := req.Context(), link.HelloOf(req)
	held := &heldLink{
		seed: req.PathValue("name"), kind: hello.Kind,
		tokenDigest: credential.Digest(hello.Token), clusterID: text.Printable(text.Clip(hello.ClusterID, handshake.MaxValueLength)),
	}
	seed, err := r.admit(ctx, held)
	switch refusal, refused := errors.AsType[*conditions.Cause](err); {
	case refused:
		if held.seed != noSeed {
			r.recordRefusal(seed, refusal)
		}
		responsewriters.WriteRawJSON(http.StatusForbidden, link.RefusalStatus(refusal), w)
	case err != nil, r.stopped.Load():
		http.Error(w, "the relay is starting or stopping", http.StatusServiceUnavailable)
	case hello.Kind != link.Control && hello.Kind != link.Data, hello.ClusterID == "", !link.Requested(req):
		http.Error(w, "the request is not for a link", http.StatusBadRequest)
	default:
		conn, err := link.Upgrade(w, req)
		if err == nil {
			held.Client, err = link.NewClient(ctx, conn, held.kind)
		}
		if err == nil {
			held.seedUID = seed.UID
			r.links.add(held)
		}
	}
}

// admit returns a *conditions.Cause if a seedlet may not have the link. It tells nothing about a Seed to a caller who lacks its
// credential.
func (r *Relay) admit(ctx context.Context, held *heldLink) (*seedbed.Seed, error) {
	seed := &seedbed.Seed{}
	err := r.hub.Get(ctx, client.ObjectKey{Name: held.seed}, seed, client.UnsafeDisableDeepCopy)
	valid := false
	if err == nil {
		valid, err = credential.OpensLink(ctx, r.hub, r.options.Namespace, held.seed, held.tokenDigest, r.clock.Now())
	}
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if !valid {
		return nil, conditions.Errorf(seedbed.ReasonLinkCredentialRejected, "The hub does not accept this credential for the Seed: it was revoked, replaced or used, or the Seed is gone")
	}
	// Until the hub has reached the Seed's cluster, the first cluster to dial counts as that cluster.
	var first string
	for _, earlier := range r.links.matching(held.seed, (*heldLink).dialledBySeedlet) {
		first = earlier.clusterID
	}
	if wanted := cmp.Or(seedstatus.ClusterID(seed), first, held.clusterID); wanted != held.clusterID {
		return seed, conditions.Errorf(seedbed.ReasonOtherCluster,
			"Seed %s is cluster %s, so cluster %s may not dial under its name: join that cluster as a Seed of its own", held.seed, wanted, held.clusterID)
	}
	return seed, nil
}

func (r *Relay) recordRefusal(seed *seedbed.Seed, refusal *conditions.Cause) {
	if refusal.Reason != seedbed.ReasonOtherCluster {
		r.counts.badCredential.Add(1)
		return
	}
	r.counts.otherCluster.Add(1)
	r.recorder.Eventf(seed, nil, corev1.EventTypeWarning, refusal.Reason, "AcceptLink", "%s", refusal.Message)
}

// closeInvalidLinks closes each link that would not be admitted or opened now. That is how a revocation takes effect.
func (r *Relay) closeInvalidLinks(ctx context.Context) {
	for _, held := range r.links.all() {
		if cause := r.whyInvalid(ctx, held); cause != "" {
			log.Log.WithName("relay").V(1).Info("Closing a link", "seed", held.seed, "kind", held.kind, "cause", cause)
			go held.Close() // Closing can take seconds if the seedlet has stopped reading.
		}
	}
}

func (r *Relay) whyInvalid(ctx context.Context, held *heldLink) string {
	if held.dialledBySeedlet() {
		_, err := r.admit(ctx, held)
		return conditions.FromError(err).Message
	}
	seed := &seedbed.Seed{}
	err := r.hub.Get(ctx, client.ObjectKey{Name: held.seed}, seed, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) == nil && (seed.UID != held.seedUID || seed.Spec.Connection.Tunnelled() || seedstatus.AccessTo(held.seed, seed).Unreachable) {
		return "The Seed is gone, tunnelled or unreachable"
	}
	return ""
}
