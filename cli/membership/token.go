package membership

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// MaxTokenTTL is the longest lifetime of a join token.
const MaxTokenTTL = 24 * time.Hour

// CreateToken creates or updates a Seed, and returns a join token for it. Any earlier token for that Seed stops working.
func CreateToken(ctx context.Context, hub client.Client, d Declaration, address link.Address, ttl time.Duration) (*credential.JoinToken, error) {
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
	token := &credential.JoinToken{Seed: d.Name, FleetID: pending.fleet.Spec.ID, Hub: address}
	if pending.seed.Spec.Connection.Tunnel {
		return token, completeTunnelToken(ctx, pending, token, ttl)
	}
	return token, completeDirectToken(ctx, pending, token, ttl)
}

// completeTunnelToken makes the token one that opens the Seed's link. It also issues the link credential that the hub will replace the
// token with.
func completeTunnelToken(ctx context.Context, pending *pendingSeed, token *credential.JoinToken, ttl time.Duration) error {
	hub, namespace := pending.hub, pending.secret.Namespace
	apiServer, err := tunnelAddress(ctx, pending, token.Hub)
	if err != nil {
		return err
	}
	if err := RevokeCredentials(ctx, hub, token.Seed); err != nil {
		return err
	}
	// With no kubeconfig, the hub asks the seedlet for one.
	if pending.secret.UID != "" {
		if err := hub.Delete(ctx, pending.secret); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := pending.writeSeed(ctx, hub); err != nil {
		return err
	}
	issued, err := pending.issueTunnel(ctx, apiServer, func(string, ...any) {})
	if err != nil {
		return err
	}
	account := credential.JoinAccount(namespace, token.Seed)
	if err := hub.Create(ctx, account); err != nil {
		return err
	}
	granted, err := credential.RequestToken(ctx, hub, client.ObjectKeyFromObject(account), ttl)
	if err != nil {
		return err
	}
	token.Bearer, token.Expires, token.Tunnel, token.OwnAddress, token.Hub = granted.Token, granted.ExpirationTimestamp, true, issued.OwnAddress, ptr.Deref(apiServer, link.Address{})
	before := client.MergeFrom(account.DeepCopy())
	credential.RecordToken(account, token.Bearer, token.Expires.Time)
	return hub.Patch(ctx, account, before)
}

// RevokeCredentials revokes a Seed's join token and its link credential, if it has them.
func RevokeCredentials(ctx context.Context, hub client.Client, seed string) error {
	fleet, err := readFleet(ctx, hub)
	if err != nil {
		return err
	}
	return errors.Join(credential.RevokeJoinToken(ctx, hub, fleet.Status.Namespace, seed), credential.RevokeLink(ctx, hub, fleet.Status.Namespace, seed))
}

// completeDirectToken makes the token one that may update the Seed's Secret.
func completeDirectToken(ctx context.Context, pending *pendingSeed, token *credential.JoinToken, ttl time.Duration) error {
	hub := pending.hub
	if pending.stored.Spec.Connection.Tunnel {
		if err := RevokeCredentials(ctx, hub, token.Seed); err != nil {
			return err
		}
	}
	if pending.secret.UID == "" { // The token may update the Secret but not create it, so it is created here.
		credential.Credential{RenewFor: credential.RenewNever}.StoreIn(pending.secret, pending.key)
		if err := pending.writeSecret(ctx, pending.secret); err != nil {
			return err
		}
	}
	if err := pending.writeSeed(ctx, hub); err != nil {
		return err
	}

	account, err := createJoinAccount(ctx, hub, token.Seed, pending.secret)
	if err != nil {
		return err
	}
	granted, err := credential.RequestToken(ctx, hub, client.ObjectKeyFromObject(account), ttl)
	token.Bearer, token.Expires = granted.Token, granted.ExpirationTimestamp
	token.Namespace, token.Secret, token.Key = pending.secret.Namespace, pending.secret.Name, pending.key
	return err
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
