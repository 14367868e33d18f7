// Package membership adds clusters to a fleet and removes them, for "seedbed join", "seedbed token create" and "seedbed leave".
// The credentials and join tokens themselves are in internal/credential.
package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
)

// Declaration holds the settings that an admin gives for a Seed. For a field that is empty, an existing Seed keeps its value.
type Declaration struct {
	Name        string
	Labels      map[string]string
	Country     string
	Location    string
	Datacenters map[string]seedbed.Datacenter
	Tunnel      *bool
}

// pendingSeed is a Seed and its Secret that are about to be written to the hub. They may or may not exist yet.
type pendingSeed struct {
	hub   client.Client
	fleet *seedbed.Fleet
	// stored is the Seed as it is on the hub. It has no UID if the Seed does not exist.
	stored *seedbed.Seed
	// seed is stored with the Declaration applied.
	seed   *seedbed.Seed
	secret *corev1.Secret
	// key is the key of the kubeconfig in secret.
	key string
	// written means that seed has been stored.
	written bool
}

// prepareSeed reads the Seed and its Secret, and checks with a dry run that the Declaration can be applied. It changes nothing.
// It accepts a Seed that is being deleted, because the hub needs a credential to delete that Seed's workloads.
func prepareSeed(ctx context.Context, hub client.Client, d Declaration) (*pendingSeed, error) {
	fleet, err := readFleet(ctx, hub)
	if err != nil {
		return nil, err
	}
	p := &pendingSeed{hub: hub, fleet: fleet, stored: &seedbed.Seed{}}
	if err := hub.Get(ctx, client.ObjectKey{Name: d.Name}, p.stored); apierrors.IsNotFound(err) {
		p.stored.Name = d.Name
		p.stored.Spec.Connection.KubeconfigSecretRef = &seedbed.SecretKeyRef{Name: "seed-" + d.Name, Key: seedbed.DefaultKubeconfigKey}
	} else if err != nil {
		return nil, err
	}
	ref := p.stored.Spec.Connection.KubeconfigSecretRef
	if ref == nil {
		return nil, fmt.Errorf("the Seed %s stands for a ManagedCluster, so Open Cluster Management installs its seedlet", d.Name)
	}
	p.seed, p.key = p.stored.DeepCopy(), ref.Key
	d.applyTo(p.seed)
	if err := p.writeSeed(ctx, client.NewDryRunClient(hub)); err != nil {
		return nil, err
	}
	return p, p.readSecret(ctx, ref.Name)
}

func (d Declaration) applyTo(seed *seedbed.Seed) {
	if len(d.Labels) > 0 {
		seed.Labels = labels.Merge(seed.Labels, d.Labels)
	}
	spec := &seed.Spec
	spec.Connection.Tunnel = ptr.Deref(d.Tunnel, spec.Connection.Tunnel)
	spec.Country, spec.Location = cmp.Or(d.Country, spec.Country), cmp.Or(d.Location, spec.Location)
	for name, declared := range d.Datacenters {
		if spec.Datacenters == nil {
			spec.Datacenters = map[string]seedbed.Datacenter{}
		}
		datacenter := spec.Datacenters[name]
		datacenter.NodeSelector = declared.NodeSelector
		spec.Datacenters[name] = datacenter
	}
}

// readSecret reads the Seed's Secret. It rejects a Secret that is used for anything besides this Seed's kubeconfig, because
// joining replaces the whole Secret.
func (p *pendingSeed) readSecret(ctx context.Context, name string) error {
	p.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.fleet.Status.Namespace, Name: name}}
	if err := p.hub.Get(ctx, client.ObjectKeyFromObject(p.secret), p.secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	other, err := credential.OtherSeedUsingSecret(ctx, p.hub, p.seed)
	if err != nil {
		return err
	}
	if other != "" {
		return fmt.Errorf("the Seed %s also uses Secret %s: give Seed %s a Secret of its own", other, name, p.seed.Name)
	}
	for key := range p.secret.Data {
		if key != p.key {
			return fmt.Errorf("the Secret %s also has the key %q, which joining would erase: give Seed %s a Secret of its own", name, key, p.seed.Name)
		}
	}
	return nil
}

func (p *pendingSeed) writeSeed(ctx context.Context, hub client.Client) error {
	switch seed := p.seed.DeepCopy(); {
	case p.written:
	case p.stored.UID == "":
		return hub.Create(ctx, seed)
	case !equality.Semantic.DeepEqual(p.stored, seed):
		return hub.Patch(ctx, seed, client.MergeFrom(p.stored))
	}
	return nil
}

// restoreConnection undoes a change between direct and tunnelled.
func (p *pendingSeed) restoreConnection(ctx context.Context) error {
	restored := p.seed.DeepCopy()
	if restored.Spec.Connection = p.stored.Spec.Connection; restored.Spec.Connection.Tunnel == p.seed.Spec.Connection.Tunnel {
		return nil
	}
	p.written = false
	return p.hub.Patch(ctx, restored, client.MergeFrom(p.seed))
}

// writeSecret creates or replaces the Secret. The update is unconditional, because the hub may have renewed the old credential, or got
// one over a link, since the Secret was read.
func (p *pendingSeed) writeSecret(ctx context.Context, secret *corev1.Secret) error {
	secret.ResourceVersion = ""
	if secret.UID == "" {
		if err := p.hub.Create(ctx, secret); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return p.hub.Update(ctx, secret)
}

func readFleet(ctx context.Context, hub client.Reader) (*seedbed.Fleet, error) {
	fleet := &seedbed.Fleet{}
	err := hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet)
	if crds.IsUnserved(err) || (err == nil && fleet.Status.Namespace == "") {
		return nil, errors.New(`no hub has run in this cluster: run "seedbed install" there, or choose the hub with --kubeconfig or --context`)
	}
	return fleet, err
}
