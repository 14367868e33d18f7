// Package credential creates the hub's credentials for spokes, stores them on the hub, and reads how long they last. It also has
// the join token, with which a seedlet sends such a credential to the hub, and the link credential, with which a seedlet dials a relay.
// controllers/hub/seed renews and delivers the credentials.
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

// Lifetime is the validity period that a credential states. It is the zero value if the credential has no expiry time.
type Lifetime struct {
	Issued, Expires time.Time
	// Account is set if the credential is a ServiceAccount's token.
	Account client.ObjectKey
}

// LifetimeOf reads the lifetime from a config's client certificate or bearer token. It verifies no signature, because the spoke
// does that.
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
	// A status cannot store a time after the end of the year 9999.
	const lastStorable = 253402300799
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires <= 0 || claims.Expires > lastStorable {
		return Lifetime{}
	}
	return Lifetime{
		Issued: time.Unix(claims.Issued, 0), Expires: time.Unix(claims.Expires, 0),
		Account: client.ObjectKey{Namespace: claims.Kubernetes.Namespace, Name: claims.Kubernetes.ServiceAccount.Name},
	}
}

// RenewAt returns the time halfway through the credential's lifetime. That lifetime may be far shorter than the requested one.
func (l Lifetime) RenewAt() time.Time {
	return l.Expires.Add(-l.Expires.Sub(l.Issued) / 2)
}

// Expiring reports whether the credential is in the last quarter of its lifetime, or has expired.
func (l Lifetime) Expiring(now time.Time) bool {
	return !l.Expires.IsZero() && now.After(l.Expires.Add(-l.Expires.Sub(l.Issued)/4))
}

// Expired reports whether the credential's expiry time has passed.
func (l Lifetime) Expired(now time.Time) bool {
	return !l.Expires.IsZero() && now.After(l.Expires)
}
