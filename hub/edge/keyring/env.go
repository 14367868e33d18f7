package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

func (k *Keyring) envCipher() cipher.AEAD {
	block, _ := aes.NewCipher(k.derive("env"))     // The key has a valid length.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES.
	return aead
}

// SealEnv returns the value of seedbed.EnvAnnotation for variables that agentapi.CheckEnv accepts. It opens only in the same namespace, so a
// viewer gains nothing by copying it to a Sandbox of their own.
func (k *Keyring) SealEnv(namespace string, env map[string]string) string {
	var entries []string // JSON could be six times as long as the variables, and an annotation's size is limited.
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	return base64.StdEncoding.EncodeToString(k.envCipher().Seal(nil, nil, []byte(strings.Join(entries, "\x00")), []byte(namespace)))
}

// ErrEnvUnreadable lacks a subject, as the errors of podaccess do.
var ErrEnvUnreadable = errors.New("has envVars that cannot be decrypted, because the annotation " + seedbed.EnvAnnotation + " or the hub's Secret " + seedbed.EdgeName +
	" has changed: restore that, or remove the annotation to go on without them")

// AgentInit returns what a Sandbox's agent must be told.
func (k *Keyring) AgentInit(sandbox metav1.Object) (settings agentapi.Init, err error) {
	if prefix := PrefixOf(sandbox); prefix != "" {
		settings.AccessToken = k.AccessToken(k.ID(sandbox.GetNamespace(), prefix))
	}
	annotation, hasEnv := sandbox.GetAnnotations()[seedbed.EnvAnnotation]
	if !hasEnv {
		return settings, nil
	}
	sealed, _ := base64.StdEncoding.DecodeString(annotation) // What does not decode does not open.
	entries, err := k.envCipher().Open(nil, nil, sealed, []byte(sandbox.GetNamespace()))
	if err != nil {
		return agentapi.Init{}, ErrEnvUnreadable
	}
	settings.EnvVars = map[string]string{}
	for entry := range strings.SplitSeq(string(entries), "\x00") {
		if name, value, valid := strings.Cut(entry, "="); valid {
			settings.EnvVars[name] = value
		}
	}
	return settings, nil
}
