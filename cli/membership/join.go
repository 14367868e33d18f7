package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// Join makes a cluster a Seed in one step, with an admin's access to both clusters.
// The admin's credential for the spoke stays here: the hub gets one of its own.
type Join struct {
	Declaration
	Hub         client.Client
	Spoke       client.Client
	SpokeConfig *rest.Config
	// Terms that are left empty come from the last join, or else from SpokeConfig.
	Terms credential.Options
	// Values are for the seedlet's chart.
	Values          install.Values
	AdoptNamespaces []string
	Say             progress.Printf
}

// Run returns once the Seed is Healthy. It is safe to repeat, and mends a lapsed credential.
func (j *Join) Run(ctx context.Context) error {
	if err := j.Terms.Validate(); err != nil {
		return err
	}
	p, err := prepare(ctx, j.Hub, j.Declaration)
	if err != nil {
		return err
	}
	if err := j.checkSpoke(ctx, p); err != nil {
		return err
	}
	terms, err := j.terms(ctx, p)
	if err != nil {
		return err
	}
	// The hub may be using a permanent token, which must outlive the proof of its successor.
	wasPermanent := p.secret.Annotations[seedbed.RenewForAnnotation] == credential.Never
	namespace, err := j.installSeedlet(ctx, terms.Permanent || wasPermanent)
	if err != nil {
		return err
	}
	if err := j.reclaim(ctx); err != nil && !crds.IsUnserved(err) {
		return err
	}
	for _, name := range j.AdoptNamespaces {
		adopted := corev1apply.Namespace(name).WithLabels(map[string]string{seedbed.AdoptedLabel: "true"})
		if err := j.Spoke.Apply(ctx, adopted, client.FieldOwner("seedbed-adopt"), client.ForceOwnership); err != nil {
			return fmt.Errorf("adopt namespace %s: %w", name, err)
		}
	}
	if err := j.connect(ctx, p, namespace, terms); err != nil || terms.Permanent || !wasPermanent {
		return err
	}
	j.Say("Revoking the permanent token.")
	_, err = j.installSeedlet(ctx, false)
	return err
}

// terms fills in what the admin left out. An address is kept only if it has worked.
func (j *Join) terms(ctx context.Context, p *pendingSeed) (terms credential.Options, err error) {
	terms = j.Terms
	if renewFor := p.secret.Annotations[seedbed.RenewForAnnotation]; len(p.secret.Data[p.key]) > 0 && terms.TTL == 0 && !terms.Permanent {
		terms.TTL, _ = time.ParseDuration(renewFor)
		terms.Permanent = renewFor == credential.Never
	}
	if earlier, err := kubeconfig.Decode(p.secret.Data[p.key]); err == nil && terms.Server == "" && p.stored.Status.ClusterID != "" {
		terms.Server = earlier.Cluster.Server
		terms.TLSServerName, terms.ProxyURL = cmp.Or(terms.TLSServerName, earlier.Cluster.TLSServerName), cmp.Or(terms.ProxyURL, earlier.Cluster.ProxyURL)
	}
	if terms.Server == "" {
		terms.Server = credential.ServerForOthers(ctx, j.Spoke, j.SpokeConfig.Host)
		terms.TLSServerName = cmp.Or(terms.TLSServerName, j.SpokeConfig.ServerName)
	}
	terms.CA, err = TrustedCA(ctx, j.Spoke, j.SpokeConfig)
	return terms, err
}

// TrustedCA returns what an admin's config trusts. If that skips verification, which
// Seedbed's own connections never do, it returns the cluster's own authority.
func TrustedCA(ctx context.Context, cluster client.Reader, config *rest.Config) ([]byte, error) {
	if !config.Insecure {
		return kubeconfig.CA(config)
	}
	root := &corev1.ConfigMap{}
	err := cluster.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt"}, root)
	return []byte(root.Data["ca.crt"]), err
}

// installSeedlet returns the seedlet's namespace.
func (j *Join) installSeedlet(ctx context.Context, permanentToken bool) (string, error) {
	values := install.Merge(j.Values, install.Values{"credential": install.Values{"permanent": permanentToken}})
	err := install.Seedlet.Install(ctx, j.Spoke, values, j.Say)
	if !errors.Is(err, install.ErrManagedElsewhere) {
		return seedbed.SystemNamespace, err
	}
	if len(j.Values) > 0 {
		return "", err
	}
	j.Say("The seedlet was installed by another tool, and is left as it is.")
	deployment, err := install.Seedlet.Deployment(ctx, j.Spoke)
	if deployment == nil {
		return "", cmp.Or(err, errors.New("the seedlet has just been removed: try again"))
	}
	// Deleting the account is how a credential is revoked, and that tool's chart would make it again.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: deployment.Namespace, Name: credential.AccountName, Labels: deployment.Labels, Annotations: install.Ownership(deployment),
	}}
	return deployment.Namespace, client.IgnoreAlreadyExists(j.Spoke.Create(ctx, account))
}

func (j *Join) connect(ctx context.Context, p *pendingSeed, namespace string, terms credential.Options) error {
	var minted credential.Credential
	err := progress.Await(ctx, j.Say, func(ctx context.Context) (_ string, err error) {
		if minted, err = credential.Mint(ctx, j.Spoke, namespace, j.Name, terms); errors.Is(err, credential.ErrTokenPending) {
			return "the spoke to issue a permanent token", nil
		}
		return "", err
	})
	if err != nil {
		return err
	}

	j.Say("Giving the hub a credential for ServiceAccount %s/%s at %s.", namespace, credential.AccountName, terms.Server)
	secret := p.secret.DeepCopy()
	minted.StoreIn(secret, p.key)
	if err := p.writeSecret(ctx, secret); err != nil {
		return err
	}
	if err := p.writeSeed(ctx, j.Hub); err != nil {
		return err
	}
	err = progress.Await(ctx, j.Say, func(ctx context.Context) (string, error) { return j.verdict(ctx, secret, terms.Server) })
	if errors.Is(err, errRefused) && seedstatus.Connected(p.stored) {
		j.Say("Putting back the credential that worked.")
		return errors.Join(err, p.writeSecret(ctx, p.secret))
	}
	return err
}

var errRefused = errors.New("the hub cannot use the spoke")

// verdict ignores what the hub said of any earlier credential.
func (j *Join) verdict(ctx context.Context, secret *corev1.Secret, server string) (awaited string, err error) {
	seed := &seedbed.Seed{}
	if err := j.Hub.Get(ctx, client.ObjectKey{Name: j.Name}, seed); err != nil {
		return "", err
	}
	order, unordered := resourceversion.CompareResourceVersion(seed.Status.Credential.SecretVersion, secret.ResourceVersion)
	if unordered != nil || order < 0 || seed.Status.ObservedGeneration != seed.Generation {
		return "the hub to contact the spoke", nil //nolint:nilerr // no version means no verdict yet
	}
	return judge(seed, server)
}

func judge(seed *seedbed.Seed, server string) (awaited string, err error) {
	for _, conditionType := range seedstatus.ConditionTypes {
		switch condition := seed.Status.Conditions[conditionType]; {
		case condition.Status != metav1.ConditionFalse:
		case condition.Reason == seedbed.ReasonProbeFailed, condition.Reason == seedbed.ReasonCertificateUntrusted:
			return "", fmt.Errorf("%w at %s; --spoke-server, --tls-server-name and --proxy-url say how to reach it: %s", errRefused, server, condition.Message)
		case !seedstatus.Connected(seed), condition.Reason == seedbed.ReasonSeedletIncompatible:
			return "", fmt.Errorf("%w: %s", errRefused, condition.Message)
		case seed.Status.Conditions[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletMissing:
			return "the hub to find the seedlet", nil // the condition's advice is to run this very command
		default:
			return "the seedlet: " + condition.Message, nil
		}
	}
	return "", nil
}
