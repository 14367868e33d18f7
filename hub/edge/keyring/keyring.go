// Package keyring derives sandbox IDs, tokens and port URLs from the hub's one secret key, and encrypts envVars with it. So none of them is
// stored where a viewer could read it, and every replica of the edge can check them with no state. The edge, the gateway and the claim
// controller share it.
package keyring

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Field is the key of the Secret seedbed.EdgeName under which the secret key is stored.
const Field = "key"

// Keyring holds the secret key.
type Keyring struct{ key []byte }

// ErrNoKey means that the hub has not created the key yet.
var ErrNoKey = errors.New("the hub has not created the Secret " + seedbed.EdgeName + " yet")

// NewKey returns a random secret key.
func NewKey() []byte { return []byte(rand.Text() + rand.Text()) }

// In returns the Keyring that a Secret holds, or ErrNoKey.
func In(secret *corev1.Secret) (*Keyring, error) {
	if len(secret.Data[Field]) == 0 {
		return nil, ErrNoKey
	}
	return &Keyring{secret.Data[Field]}, nil
}

// Read returns the Keyring of the hub that runs in the given namespace.
func Read(ctx context.Context, cache client.Reader, namespace string) (*Keyring, error) {
	secret := &corev1.Secret{}
	if err := cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: seedbed.EdgeName}, secret, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return In(secret)
}

// derive returns a value that only a holder of the key can compute. No part may contain a NUL character, except the last.
func (k *Keyring) derive(purpose string, parts ...string) []byte {
	mac := hmac.New(sha256.New, k.key)
	mac.Write([]byte(purpose + "\x00" + strings.Join(parts, "\x00")))
	return mac.Sum(nil)
}

// labelEncoding has only characters that a DNS label may have, and that a browser leaves as they are.
var labelEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// AccessToken returns the token for the agent of the sandbox with that ID.
func (k *Keyring) AccessToken(id string) string {
	return hex.EncodeToString(k.derive("access token", id))
}

// TrafficToken returns the token for the other ports of the sandbox with that ID.
func (k *Keyring) TrafficToken(id string) string {
	return hex.EncodeToString(k.derive("traffic token", id))
}

// Fingerprint returns a digest from which a reader cannot test guesses of the data.
func (k *Keyring) Fingerprint(data []byte) string {
	return labelEncoding.EncodeToString(k.derive("fingerprint", string(data))[:15])
}
