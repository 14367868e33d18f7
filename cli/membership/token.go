package membership

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// MaxTokenTTL is the longest lifetime of a join token.
const MaxTokenTTL = 24 * time.Hour

// CreateToken creates or updates a Seed, and returns a join token for it. Any earlier token for that Seed stops working.
func CreateToken(ctx context.Context, hub client.Client, d Declaration, address credential.HubAddress, ttl time.Duration) (*credential.JoinToken, error) {
	if ttl < credential.MinTTL || ttl > MaxTokenTTL {
		return nil, fmt.Errorf("the lifetime of a join token must be from %s to %s, not %s", credential.MinTTL, MaxTokenTTL, ttl)
	}
	pending, err := prepareSeed(ctx, hub, d)
	if err != nil {
		return nil, err
	}
	if seedstatus.Connected(pending.stored) {
		return nil, fmt.Errorf(`the Seed %s is already connected: choose another name, or run "seedbed leave %[1]s" first`, d.Name)
	}
	if pending.secret.UID == "" { // The token may update the Secret but not create it, so it is created here.
		credential.Credential{RenewFor: credential.RenewNever}.StoreIn(pending.secret, pending.key)
		if err := pending.writeSecret(ctx, pending.secret); err != nil {
			return nil, err
		}
	}
	if err := pending.writeSeed(ctx, hub); err != nil {
		return nil, err
	}

	account, err := createJoinAccount(ctx, hub, d.Name, pending.secret)
	if err != nil {
		return nil, err
	}
	granted, err := credential.RequestToken(ctx, hub, client.ObjectKeyFromObject(account), ttl)
	return &credential.JoinToken{
		Seed: d.Name, FleetID: pending.fleet.Spec.ID, Expires: granted.ExpirationTimestamp, Hub: address, Bearer: granted.Token,
		Namespace: pending.secret.Namespace, Secret: pending.secret.Name, Key: pending.key,
	}, err
}

// createJoinAccount replaces the ServiceAccount of a Seed's join token, and permits it to update only the Seed's Secret.
func createJoinAccount(ctx context.Context, hub client.Client, seed string, secret *corev1.Secret) (*corev1.ServiceAccount, error) {
	if err := credential.RevokeJoinToken(ctx, hub, secret.Namespace, seed); err != nil {
		return nil, err
	}
	account := credential.JoinAccount(secret.Namespace, seed)
	if err := hub.Create(ctx, account); err != nil {
		return nil, err
	}
	// The name includes the ServiceAccount's UID, because the garbage collector may not have deleted an earlier token's Role and
	// RoleBinding yet.
	owned := metav1.ObjectMeta{
		Namespace: account.Namespace, Name: account.Name + "-" + string(account.UID)[:8], Labels: map[string]string{seedbed.SeedLabel: seed},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}},
	}
	// The Role does not allow patch, because the response to a patch would reveal the Secret's data.
	role := &rbacv1.Role{ObjectMeta: *owned.DeepCopy(), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{secret.Name}, Verbs: []string{"update"},
	}}}
	if err := hub.Create(ctx, role); err != nil {
		return nil, err
	}
	return account, hub.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: owned,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	})
}
