package registration

import (
	"cmp"
	"context"
	"errors"
	"os"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
)

// TokenFile is the file with the seedlet's join token, and what the spoke's admin requires of that token.
type TokenFile struct {
	// Path may be empty, and the file need not exist.
	Path string
	// Seed, if set, is the only Seed whose token is accepted.
	Seed string
	// OnlyTunnel refuses the token of a direct Seed.
	OnlyTunnel bool
	Clock      clock.PassiveClock
}

// read returns nil if there is no token. For a token that the seedlet must not use, the error is a *conditions.Cause.
func (f TokenFile) read(seedlet *seedbed.Seedlet) (*credential.JoinToken, error) {
	encoded, err := os.ReadFile(f.Path)
	if errors.Is(err, os.ErrNotExist) || (err == nil && len(encoded) == 0) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	token, err := credential.ParseJoinToken(string(encoded))
	if err != nil {
		return nil, conditions.Errorf(seedbed.ReasonTokenDamaged, "%v", err)
	}
	if err := credential.CheckFleet(seedlet, token.FleetID); err != nil {
		return nil, conditions.Errorf(seedbed.ReasonOtherFleet, "%v", err)
	}
	if wanted := cmp.Or(f.Seed, seedlet.Spec.Seed, token.Seed); wanted != token.Seed {
		return nil, conditions.Errorf(seedbed.ReasonOtherSeedsToken, "The token is for Seed %s, but this cluster is Seed %s", token.Seed, wanted)
	}
	if f.OnlyTunnel && !token.Tunnel {
		return nil, conditions.Errorf(seedbed.ReasonTokenNotForTunnel, `The token is for a direct Seed, but join.tunnel is set: get a new one with "seedbed token create %s --tunnel"`, token.Seed)
	}
	return token, nil
}

// worthTrying leaves it to the hub to find a token expired, unless the cluster has joined and the token is probably just left over.
func (f TokenFile) worthTrying(token *credential.JoinToken, seedlet *seedbed.Seedlet) bool {
	return seedlet.Spec.FleetID == "" || f.Clock.Now().Before(token.Expires.Time)
}

// ForTunnel returns the token if the seedlet should dial with it, and otherwise nil. The Reconciler reports what is wrong with a token.
func (f TokenFile) ForTunnel(ctx context.Context, cache client.Reader) *credential.JoinToken {
	seedlet := &seedbed.Seedlet{}
	if client.IgnoreNotFound(cache.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet)) != nil {
		return nil
	}
	if token, _ := f.read(seedlet); token != nil && token.Tunnel && f.worthTrying(token, seedlet) {
		return token
	}
	return nil
}
