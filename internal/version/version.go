// Package version holds this build's version, and decides which seedlet versions a hub can work with.
package version

import (
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// Current is this build's version. Release builds set it with -ldflags.
var Current = "v0.1.0"

// CheckSeedlet returns an error unless the seedlet has the hub's minor version or the one before.
func CheckSeedlet(hub, seedlet string) error {
	ours, err := utilversion.ParseSemantic(hub)
	if err != nil {
		return fmt.Errorf("the hub's version: %w", err)
	}
	theirs, err := utilversion.ParseSemantic(seedlet)
	if err != nil {
		return fmt.Errorf("the seedlet's version: %w", err)
	}
	switch {
	case theirs.WithPatch(0).WithPreRelease("0").GreaterThan(ours):
		return fmt.Errorf("seedlet %s is newer than hub %s: upgrade the hub first", seedlet, hub)
	case theirs.Major() != ours.Major() || theirs.Minor()+1 < ours.Minor():
		return fmt.Errorf("seedlet %s is more than one minor version behind hub %s: upgrade the seedlet", seedlet, hub)
	}
	return nil
}
