package keyring

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// A sandbox's ID has these parts, whose lengths are in characters of five bits. The first three are its Prefix.
const (
	randomLength = 12
	// namespaceTagLength is that of a plain hash of the namespace. With it, the edge ignores a label that was copied to another namespace.
	namespaceTagLength = 5
	// checkLength is that of a MAC. With it, the edge refuses a made-up ID without asking the API server.
	checkLength = 5
	// secretLength is that of a MAC over the namespace and the prefix, which is stored nowhere.
	secretLength = 20

	prefixLength = randomLength + namespaceTagLength + checkLength
	idLength     = prefixLength + secretLength
)

// Prefix is the start of a sandbox's ID. It is the value of seedbed.IDPrefixLabel, and is not secret.
type Prefix string

// NewPrefix returns the Prefix of a new ID.
func (k *Keyring) NewPrefix(namespace string) Prefix {
	random := strings.ToLower(rand.Text()[:randomLength])
	tagged := random + namespaceTag(namespace, random)
	return Prefix(tagged + k.check(tagged))
}

func namespaceTag(namespace, random string) string {
	sum := sha256.Sum256([]byte(namespace + "/" + random))
	return labelEncoding.EncodeToString(sum[:])[:namespaceTagLength]
}

func (k *Keyring) check(tagged string) string {
	return labelEncoding.EncodeToString(k.derive("prefix", tagged))[:checkLength]
}

// PrefixOf returns the Prefix in an object's label, or "" if the label is missing or was not made for the object's namespace.
func PrefixOf(obj metav1.Object) Prefix {
	label := obj.GetLabels()[seedbed.IDPrefixLabel]
	if len(label) != prefixLength || !strings.HasPrefix(label[randomLength:], namespaceTag(obj.GetNamespace(), label[:randomLength])) {
		return ""
	}
	return Prefix(label)
}

// PrefixIn returns the Prefix with which an ID or a port URL starts, or "" if this key has not made one such. The caller must still verify the
// whole.
func (k *Keyring) PrefixIn(name string) Prefix {
	if len(name) < prefixLength || !agentapi.SameSecret(name[prefixLength-checkLength:prefixLength], k.check(name[:prefixLength-checkLength])) {
		return ""
	}
	return Prefix(name[:prefixLength])
}

// ID returns a sandbox's whole ID. Whoever knows it can reach the sandbox's public ports.
func (k *Keyring) ID(namespace string, prefix Prefix) string {
	return string(prefix) + labelEncoding.EncodeToString(k.derive("id", namespace, string(prefix)))[:secretLength]
}

// The host of a port URL has a name in place of an ID. That has the Prefix, an expiry in seconds, and a MAC that also covers the port.
const (
	expiryLength  = 7
	expiryBase    = 36
	urlNameLength = idLength + expiryLength
)

// URLName returns the name in a port URL, which opens one port of a Sandbox until it expires. The sandbox's ID cannot be derived from it.
func (k *Keyring) URLName(namespace string, prefix Prefix, port uint16, expires time.Time) string {
	expiry := fmt.Sprintf("%0*s", expiryLength, strconv.FormatInt(expires.Unix(), expiryBase))
	return string(prefix) + expiry + labelEncoding.EncodeToString(k.derive("url", namespace, string(prefix), fmt.Sprint(port), expiry))[:secretLength]
}

// URLExpiry returns when a name claims to expire, or false if the name does not have the form of a port URL.
func URLExpiry(name string) (expires time.Time, isURL bool) {
	if len(name) != urlNameLength {
		return expires, false
	}
	seconds, err := strconv.ParseInt(name[prefixLength:][:expiryLength], expiryBase, 64)
	return time.Unix(seconds, 0), err == nil
}
