// Package apikey makes and recognizes the keys with which E2B's SDKs call the edge. An APIKey object stores only a key's SHA-256.
package apikey

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Older SDKs accept only a key that has this prefix, followed by lower-case hexadecimal digits.
const prefix = "e2b_"

// A key starts with a hash of its namespace. So an APIKey that repeats the digest in another namespace cannot capture the key's calls.
const namespaceTagLength, randomBytes = 16, 24

func namespaceTag(namespace string) string { return sum(namespace)[:namespaceTagLength] }

func sum(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

// New returns a random key, and the object that makes it valid.
func New(namespace, name string) (key string, obj *seedbed.APIKey) {
	random := make([]byte, randomBytes)
	_, _ = rand.Read(random) // It never fails.
	key = prefix + namespaceTag(namespace) + hex.EncodeToString(random)
	return key, &seedbed.APIKey{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: seedbed.APIKeySpec{SHA256: sum(key)}}
}

// IndexOf returns the value under which to index an object.
func IndexOf(obj *seedbed.APIKey) string { return namespaceTag(obj.Namespace) + obj.Spec.SHA256 }

// IndexFor returns the IndexOf the objects that make a key valid, or "" if the key is malformed.
func IndexFor(key string) string {
	digits, hasPrefix := strings.CutPrefix(key, prefix)
	if !hasPrefix || len(digits) != namespaceTagLength+2*randomBytes {
		return ""
	}
	return digits[:namespaceTagLength] + sum(key)
}
