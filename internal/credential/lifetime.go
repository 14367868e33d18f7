// Package credential knows the hub's credentials for spokes: how they are made on
// the spoke, how they are stored on the hub, and how long they last.
package credential

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Lifetime is what a credential says of itself. It is zero if it names no end.
type Lifetime struct {
	Issued, Expires time.Time
	// Account is set for a ServiceAccount's token.
	Account client.ObjectKey
}

// LifetimeOf reads a token's claims, or a client certificate. It verifies nothing: that is for the spoke.
func LifetimeOf(config *rest.Config) Lifetime {
	if certificates, err := cert.ParseCertsPEM(config.CertData); err == nil {
		return Lifetime{Issued: certificates[0].NotBefore, Expires: certificates[0].NotAfter}
	}
	parts := strings.Split(config.BearerToken, ".")
	if len(parts) != 3 {
		return Lifetime{}
	}
	var claims struct {
		Issued     int64 `json:"iat"`
		Expires    int64 `json:"exp"`
		Kubernetes struct {
			Namespace      string `json:"namespace"`
			ServiceAccount struct {
				Name string `json:"name"`
			} `json:"serviceaccount"`
		} `json:"kubernetes.io"`
	}
	const lastStorable = 253402300799 // the end of the year 9999
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires <= 0 || claims.Expires > lastStorable {
		return Lifetime{}
	}
	return Lifetime{
		Issued: time.Unix(claims.Issued, 0), Expires: time.Unix(claims.Expires, 0),
		Account: client.ObjectKey{Namespace: claims.Kubernetes.Namespace, Name: claims.Kubernetes.ServiceAccount.Name},
	}
}

// RenewAt is halfway through the life that was granted, which may be far less than was asked for.
func (l Lifetime) RenewAt() time.Time {
	return l.Expires.Add(-l.Expires.Sub(l.Issued) / 2)
}

// Expiring reports whether the credential is in the last quarter of its life, or past it.
func (l Lifetime) Expiring(now time.Time) bool {
	return !l.Expires.IsZero() && now.After(l.Expires.Add(-l.Expires.Sub(l.Issued)/4))
}

// Expired reports whether the credential has lapsed.
func (l Lifetime) Expired(now time.Time) bool {
	return !l.Expires.IsZero() && now.After(l.Expires)
}
