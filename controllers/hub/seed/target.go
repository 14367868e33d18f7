package seed

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

const howToJoin = `run "seedbed join", or have the seedlet register with a token from "seedbed token create"`

// targetOf returns what the Seed's connection should connect to, or why it cannot.
func (r *Reconciler) targetOf(ctx context.Context, seed *seedbed.Seed) (connection.Target, error) {
	target, err := r.tunnelTarget(ctx, seed)
	if err != nil {
		return target, err
	}
	ref, secret := credential.SecretOf(seed), &corev1.Secret{}
	key := client.ObjectKey{Namespace: r.Namespace, Name: ref.Name}
	if err := r.client.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
		return target, err
	}
	target.Kubeconfig, target.SecretVersion = secret.Data[ref.Key], secret.ResourceVersion
	missing := connection.Blocked{Condition: seedbed.SeedKubeconfigValid}
	switch {
	case len(target.Kubeconfig) > 0:
		return target, nil
	case seed.Spec.Connection.Tunnelled(): // RenewalReconciler asks the seedlet for a kubeconfig as soon as there is a link.
		missing = connection.Blocked{Condition: seedbed.SeedReachable, Cause: target.NoLinkCause}
	case secret.UID == "":
		missing.Cause = conditions.False(seedbed.ReasonKubeconfigMissing, "Secret %s does not exist: %s", key, howToJoin)
	default:
		missing.Cause = conditions.False(seedbed.ReasonKubeconfigMissing, "Secret %s has no kubeconfig under the key %q: %s", key, ref.Key, howToJoin)
	}
	target.Blocked = cmp.Or(target.Blocked, missing)
	return target, nil
}

// tunnelTarget returns a Target that says why a tunnelled Seed may have no link.
func (r *Reconciler) tunnelTarget(ctx context.Context, seed *seedbed.Seed) (connection.Target, error) {
	target := connection.Target{Seed: seed.DeepCopy()}
	switch spec := seed.Spec.Connection; {
	case spec.ManagedCluster != nil && r.OCM == nil:
		target.Blocked = connection.Blocked{Condition: seedbed.SeedKubeconfigValid, Cause: conditions.False(seedbed.ReasonTransportUnsupported,
			"The hub does not run with Open Cluster Management: install OCM, and then start the hub with the Helm value ocm.enabled")}
	case spec.ManagedCluster != nil:
		status := r.OCM.Status(seed)
		target.Blocked, target.NoLinkCause = status.Blocked, status.NoLinkCause
	case spec.Tunnel:
		target.NoLinkCause = conditions.False(seedbed.ReasonLinkDown, `The seedlet has no link to the hub: run "seedbed doctor" on the spoke, and check its route to the hub`)
		if seedstatus.ClusterID(seed) == "" {
			target.NoLinkCause.Message = `No seedlet has dialled the hub yet: install the seedlet with its join token or, if it is installed, run "seedbed doctor" on the spoke`
		}
		account := credential.LinkAccount(r.Namespace, seed.Name)
		err := r.client.Get(ctx, client.ObjectKeyFromObject(account), account)
		if apierrors.IsNotFound(err) {
			target.NoLinkCause = conditions.False(seedbed.ReasonLinkCredentialRejected,
				`The Seed has no link credential, so its seedlet cannot dial the hub: run "seedbed join %s --tunnel", or "seedbed token create %[1]s --tunnel"`, seed.Name)
		}
		return target, client.IgnoreNotFound(err)
	}
	return target, nil
}
