package credential

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// Link is a link credential: what a seedlet needs to dial a relay. The spoke stores it in the Secret seedbed.LinkName.
type Link struct {
	Seed  string `json:"seed"`
	Token string `json:"token"`
	// Tunnel means that the link also carries the hub's calls to the spoke's API server.
	Tunnel bool `json:"tunnel,omitempty"`
	// OwnAddress and APIServer are the places to dial, in that order. Either may be missing.
	OwnAddress *link.Address `json:"ownAddress,omitempty"`
	APIServer  *link.Address `json:"apiServer,omitempty"`
}

// These are the keys of the Secret seedbed.LinkName on a spoke.
const (
	// LinkKey holds the link credential.
	LinkKey = "credential"
	// LinkProxyKey holds the URL of the proxy that "seedbed join" was given. It is in the Secret because it may have a password, and so
	// that a running seedlet can try a new proxy before it gives up its link.
	LinkProxyKey = "proxy-url"
)

// LinkIn returns the credential in a spoke's Secret. It returns the zero value if the Secret holds none.
func LinkIn(secret *corev1.Secret) (l Link, err error) {
	if data := secret.Data[LinkKey]; len(data) > 0 && json.Unmarshal(data, &l) != nil {
		return Link{}, fmt.Errorf("the Secret %s/%s holds no valid link credential", secret.Namespace, secret.Name)
	}
	return l, nil
}

// StoreIn writes the credential to a spoke's Secret.
func (l Link) StoreIn(secret *corev1.Secret) {
	data, _ := json.Marshal(l) // Encoding strings and bytes cannot fail.
	setOrDelete(secret, LinkKey, data)
}

// StoreLinkProxy writes the URL of a proxy to a spoke's Secret. An empty URL removes it.
func StoreLinkProxy(secret *corev1.Secret, proxyURL string) {
	setOrDelete(secret, LinkProxyKey, []byte(proxyURL))
}

func setOrDelete(secret *corev1.Secret, key string, value []byte) {
	switch {
	case len(value) == 0:
		delete(secret.Data, key)
	case secret.Data == nil:
		secret.Data = map[string][]byte{key: value}
	default:
		secret.Data[key] = value
	}
}

// OwnAddress converts the address in a Fleet's status. It returns nil for nil.
func OwnAddress(published *seedbed.LinkAddress) *link.Address {
	if published == nil {
		return nil
	}
	return &link.Address{Server: published.Server, CA: published.CA, AlsoPublic: true}
}

// These annotations of a ServiceAccount on the hub record the token that opens a Seed's link. A relay checks a token against them,
// and does not ask the API server. So the token also works at the link's own address, and after a restore to another cluster.
const (
	digestAnnotation     = "seedbed.dev/token-sha256"
	expiresAnnotation    = "seedbed.dev/token-expires"
	hubAddressAnnotation = "seedbed.dev/hub-address"
)

// LinkAccount returns the ServiceAccount on the hub that stands for a Seed's link credential. Deleting it revokes the credential.
func LinkAccount(namespace, seed string) *corev1.ServiceAccount {
	return seedAccount(namespace, "link-"+seed, seed)
}

// Digest returns the SHA-256 of a token.
func Digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// RecordToken notes on a ServiceAccount that the token opens its Seed's link. expires may be zero.
func RecordToken(account *corev1.ServiceAccount, token string, expires time.Time) {
	metav1.SetMetaDataAnnotation(&account.ObjectMeta, digestAnnotation, Digest(token))
	if !expires.IsZero() {
		metav1.SetMetaDataAnnotation(&account.ObjectMeta, expiresAnnotation, expires.UTC().Format(time.RFC3339))
	}
}

// OpensLink reports whether the token with the given digest is the Seed's link credential, or its unexpired join token.
func OpensLink(ctx context.Context, hub client.Reader, namespace, seed, digest string, now time.Time) (bool, error) {
	for _, account := range []*corev1.ServiceAccount{LinkAccount(namespace, seed), JoinAccount(namespace, seed)} {
		if err := hub.Get(ctx, client.ObjectKeyFromObject(account), account, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		expires, _ := time.Parse(time.RFC3339, account.Annotations[expiresAnnotation]) // A link credential has no such time.
		if subtle.ConstantTimeCompare([]byte(account.Annotations[digestAnnotation]), []byte(digest)) == 1 && (expires.IsZero() || now.Before(expires)) {
			return true, nil
		}
	}
	return false, nil
}

// IssueTunnel returns the link credential of a tunnelled Seed, and creates it if the Seed has none. Its token is that of the Seed's
// LinkAccount, so that the hub's API server lets the seedlet through. The token does not expire, because a spoke that was offline for
// too long could otherwise never come back. IssueTunnel returns ErrTokenPending until Kubernetes has issued the token.
func IssueTunnel(ctx context.Context, hub client.Client, namespace, seed string, apiServer *link.Address) (Link, error) {
	account := LinkAccount(namespace, seed)
	if err := ensureAccount(ctx, hub, account, func() error { return nil }); err != nil {
		return Link{}, err
	}
	secret := &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: tokenSecretName(account),
		Annotations: map[string]string{corev1.ServiceAccountNameKey: account.Name, corev1.ServiceAccountUIDKey: string(account.UID)},
	}}
	if _, err := controllerutil.CreateOrUpdate(ctx, hub, secret, func() error { return nil }); err != nil {
		return Link{}, err
	}
	token := string(secret.Data[corev1.ServiceAccountTokenKey])
	if token == "" {
		return Link{}, ErrTokenPending
	}
	err := ensureAccount(ctx, hub, account, func() error {
		address, err := json.Marshal(apiServer)
		RecordToken(account, token, time.Time{})
		account.Annotations[hubAddressAnnotation] = string(address)
		return err
	})
	return Link{Seed: seed, Token: token, Tunnel: true, APIServer: apiServer}, err
}

// tokenSecretName includes the account's UID, because Kubernetes may not have deleted the token of a revoked account yet.
func tokenSecretName(account *corev1.ServiceAccount) string {
	return fmt.Sprintf("%s-%.8s", account.Name, account.UID)
}

// ensureAccount creates or changes a Seed's ServiceAccount. It refuses one that only happens to have the name.
func ensureAccount(ctx context.Context, hub client.Client, account *corev1.ServiceAccount, change func() error) error {
	seed := account.Labels[seedbed.SeedLabel]
	found := &corev1.ServiceAccount{}
	if err := hub.Get(ctx, client.ObjectKeyFromObject(account), found); client.IgnoreNotFound(err) != nil {
		return err
	} else if err == nil && found.Labels[seedbed.SeedLabel] != seed {
		return fmt.Errorf("the ServiceAccount %s/%s does not belong to Seed %s: delete it, or give the Seed another name", account.Namespace, account.Name, seed)
	}
	_, err := controllerutil.CreateOrPatch(ctx, hub, account, change)
	return err
}

// ErrNotIssued means that the hub has no token for the Seed's tunnel. A restored hub has only the token's digest.
var ErrNotIssued = errors.New("no link credential has been issued")

// IssuedTunnel returns what IssueTunnel has returned for a Seed, or ErrNotIssued. It creates nothing.
func IssuedTunnel(ctx context.Context, hub client.Reader, namespace, seed string) (Link, error) {
	account, secret := LinkAccount(namespace, seed), &corev1.Secret{}
	err := hub.Get(ctx, client.ObjectKeyFromObject(account), account)
	if err == nil {
		err = hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: tokenSecretName(account)}, secret)
	}
	if client.IgnoreNotFound(err) != nil {
		return Link{}, err
	}
	issued := Link{Seed: seed, Token: string(secret.Data[corev1.ServiceAccountTokenKey]), Tunnel: true}
	switch {
	case secret.UID == "":
		return Link{}, ErrNotIssued
	case Digest(issued.Token) != account.Annotations[digestAnnotation]:
		return Link{}, ErrTokenPending
	}
	return issued, json.Unmarshal([]byte(account.Annotations[hubAddressAnnotation]), &issued.APIServer)
}

// IssueForOwnAddress replaces a direct Seed's link credential. Its token is random, and means nothing to the hub's API server.
func IssueForOwnAddress(ctx context.Context, hub client.Client, namespace, seed string) (Link, error) {
	issued, account := Link{Seed: seed, Token: rand.Text()}, LinkAccount(namespace, seed)
	err := ensureAccount(ctx, hub, account, func() error {
		RecordToken(account, issued.Token, time.Time{})
		return nil
	})
	return issued, err
}

// RevokeLink deletes a Seed's LinkAccount. Kubernetes then deletes the account's token, and the relays close the Seed's links.
func RevokeLink(ctx context.Context, hub client.Client, namespace, seed string) error {
	return deleteSeedAccount(ctx, hub, LinkAccount(namespace, seed))
}
