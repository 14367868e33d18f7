package credential

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const (
	// AccountName is the name of the hub's ServiceAccount on a spoke, and of the Secret that holds its permanent token.
	AccountName = "seedbed-hub-access"
	// MinTTL is the shortest lifetime that Kubernetes grants a token.
	MinTTL = 10 * time.Minute
	// DefaultTTL lets a hub be down for half a week before a credential expires.
	DefaultTTL = 7 * 24 * time.Hour
	// RenewNever is the value of RenewForAnnotation for a token that does not expire.
	RenewNever = "never"
)

// RequestToken asks a cluster for a ServiceAccount's token. The cluster may grant a shorter lifetime than ttl.
func RequestToken(ctx context.Context, cluster client.Client, account client.ObjectKey, ttl time.Duration) (authenticationv1.TokenRequestStatus, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(ttl.Seconds()))}}
	err := cluster.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}, request)
	if err != nil {
		return request.Status, fmt.Errorf("request a token for ServiceAccount %s: %w", account, err)
	}
	return request.Status, nil
}

// Credential is a kubeconfig with which the hub reaches a spoke, and the setting for its renewal.
type Credential struct {
	Kubeconfig []byte `json:"kubeconfig"`
	// RenewFor is the lifetime to request at each renewal, or RenewNever.
	RenewFor string `json:"renewFor"`
}

// StoreIn writes the credential to a Seed's Secret. The annotation that it sets also tells Seedbed that it may renew and delete
// the Secret.
func (c Credential) StoreIn(secret *corev1.Secret, key string) {
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, seedbed.RenewForAnnotation, c.RenewFor)
	secret.Data = map[string][]byte{key: c.Kubeconfig}
}

// SecretOf returns where the hub keeps its credential for a Seed. The Seed of a ManagedCluster names no Secret, so the hub chooses the name.
func SecretOf(seed *seedbed.Seed) seedbed.SecretKeyRef {
	return ptr.Deref(seed.Spec.Connection.KubeconfigSecretRef, seedbed.SecretKeyRef{Name: "ocm-seed-" + seed.Name, Key: seedbed.DefaultKubeconfigKey})
}

// JoinAccount returns the ServiceAccount on the hub that a Seed's join token authenticates as.
func JoinAccount(namespace, seed string) *corev1.ServiceAccount {
	return seedAccount(namespace, "join-"+seed, seed)
}

func seedAccount(namespace, name, seed string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{seedbed.SeedLabel: seed}}}
}

// SeedOfAccount returns a request for the Seed whose JoinAccount or LinkAccount the object is.
func SeedOfAccount(_ context.Context, account client.Object) []reconcile.Request {
	if seed := account.GetLabels()[seedbed.SeedLabel]; seed != "" {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: seed}}}
	}
	return nil
}

// RevokeJoinToken deletes the ServiceAccount of a Seed's join token. The token's Role is deleted with the ServiceAccount.
func RevokeJoinToken(ctx context.Context, hub client.Client, namespace, seed string) error {
	return deleteSeedAccount(ctx, hub, JoinAccount(namespace, seed))
}

// deleteSeedAccount leaves a ServiceAccount alone that only happens to have the name.
func deleteSeedAccount(ctx context.Context, hub client.Client, wanted *corev1.ServiceAccount) error {
	account := &corev1.ServiceAccount{}
	err := hub.Get(ctx, client.ObjectKeyFromObject(wanted), account)
	if err == nil && account.Labels[seedbed.SeedLabel] == wanted.Labels[seedbed.SeedLabel] {
		err = hub.Delete(ctx, account, client.Preconditions{UID: &account.UID})
	}
	return client.IgnoreNotFound(err)
}

// DeleteForSeed revokes the join token and the link credential of a Seed that is leaving, and deletes the Seed's Secret. It keeps a Secret that was written by
// hand, or that another Seed uses.
func DeleteForSeed(ctx context.Context, hub client.Client, namespace string, seed *seedbed.Seed) error {
	ref := SecretOf(seed)
	if err := errors.Join(RevokeJoinToken(ctx, hub, namespace, seed.Name), RevokeLink(ctx, hub, namespace, seed.Name)); err != nil {
		return err
	}
	if other, err := OtherSeedUsingSecret(ctx, hub, seed); err != nil || other != "" {
		return err
	}
	secret := &corev1.Secret{}
	err := hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, secret)
	if err == nil && metav1.HasAnnotation(secret.ObjectMeta, seedbed.RenewForAnnotation) {
		err = hub.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	}
	return client.IgnoreNotFound(err)
}

// OtherSeedUsingSecret returns the name of another Seed that uses the same Secret as seed, or "".
func OtherSeedUsingSecret(ctx context.Context, hub client.Reader, seed *seedbed.Seed) (string, error) {
	users, err := SeedsUsingSecret(ctx, hub, SecretOf(seed).Name)
	for _, name := range users {
		if name != seed.Name {
			return name, nil
		}
	}
	return "", err
}

// SeedsUsingSecret returns the names of the Seeds whose kubeconfig is in the named Secret.
func SeedsUsingSecret(ctx context.Context, hub client.Reader, secret string) ([]string, error) {
	seeds := &seedbed.SeedList{}
	err := hub.List(ctx, seeds, client.UnsafeDisableDeepCopy)
	var names []string
	for i := range seeds.Items {
		if SecretOf(&seeds.Items[i]).Name == secret {
			names = append(names, seeds.Items[i].Name)
		}
	}
	return names, err
}
