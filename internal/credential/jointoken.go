package credential

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
)

const tokenPrefix = "seedbed1."

// JoinToken is a join token, which holds everything that a seedlet needs to register with a hub. Its bearer token allows replacing
// one Secret on the hub or, for a tunnel, opening one Seed's link, and nothing else.
type JoinToken struct {
	Seed    string      `json:"seed"`
	FleetID string      `json:"fleetID"`
	Expires metav1.Time `json:"expires"`

	Hub    link.Address `json:"hub"`
	Bearer string       `json:"bearer"`

	Namespace string `json:"namespace"`
	Secret    string `json:"secret"`
	Key       string `json:"key"`

	// Tunnel means that the seedlet dials with the token. The hub then asks for its credential over the link, and replaces the token with a
	// link credential.
	Tunnel     bool          `json:"tunnel,omitempty"`
	OwnAddress *link.Address `json:"ownAddress,omitempty"`
}

// Link returns a tunnel's join token as a link credential.
func (t *JoinToken) Link() Link {
	l := Link{Seed: t.Seed, Token: t.Bearer, Tunnel: true, OwnAddress: t.OwnAddress}
	if t.Hub.Server != "" {
		l.APIServer = &t.Hub
	}
	return l
}

// Encode returns the token as one string that needs no quoting in a shell or in "helm --set".
func (t *JoinToken) Encode() string {
	data, _ := json.Marshal(t) // Encoding strings, bytes and a time cannot fail.
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseJoinToken decodes the result of Encode.
func ParseJoinToken(encoded string) (*JoinToken, error) {
	payload, prefixed := strings.CutPrefix(strings.Trim(encoded, "\uFEFF \t\r\n"), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(payload)
	token := &JoinToken{}
	if !prefixed || err != nil || json.Unmarshal(data, token) != nil || token.Bearer == "" {
		return nil, errors.New(`the join token is damaged or cut short: copy the whole line that "seedbed token create" prints`)
	}
	return token, nil
}

// SendCredential stores the credential for the spoke in the Seed's Secret on the hub. It can be repeated until the hub has used a
// credential.
func (t *JoinToken) SendCredential(ctx context.Context, c Credential) error {
	hub, err := corev1client.NewForConfig(&rest.Config{
		Host: t.Hub.Server, BearerToken: t.Bearer, Timeout: 10 * time.Second,
		TLSClientConfig: rest.TLSClientConfig{CAData: t.Hub.CA, ServerName: t.Hub.ServerName},
	})
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: t.Secret}}
	c.StoreIn(secret, t.Key)
	_, err = hub.Secrets(t.Namespace).Update(ctx, secret, metav1.UpdateOptions{})
	return err
}

// CheckFleet returns an error if the spoke belongs to a fleet other than the one with the given id.
func CheckFleet(seedlet *seedbed.Seedlet, fleetID string) error {
	if other := seedlet.Spec.FleetID; other != "" && other != fleetID {
		return fmt.Errorf(`this cluster is Seed %s of another fleet, %s: run "seedbed leave %[1]s" on that fleet's hub or, `+
			`if that hub is gone, run "kubectl delete seedlet default" on this cluster`, seedlet.Spec.Seed, other)
	}
	return nil
}
