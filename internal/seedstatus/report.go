// Package health turns what a connection found out about a spoke into its Seed's
// status, and answers questions about that status. It is pure.
package seedstatus

import (
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// ConditionTypes lists a Seed's conditions, each after those that it depends on.
var ConditionTypes = []seedbed.SeedConditionType{
	seedbed.SeedKubeconfigValid, seedbed.SeedReachable, seedbed.SeedClusterInitialized, seedbed.SeedResourcesReconciled,
}

// Phases lists a Seed's, the most troubling first.
var Phases = []seedbed.SeedPhase{
	seedbed.SeedPhaseInvalid, seedbed.SeedPhaseUnhealthy, seedbed.SeedPhaseTerminating, seedbed.SeedPhasePaused, seedbed.SeedPhaseHealthy,
}

// Report is a connection's latest verdict on a spoke. What it leaves empty, it could not check.
type Report struct {
	// Generation is that of the Seed that was checked.
	Generation int64
	Findings   map[seedbed.SeedConditionType]conditions.Cause
	Credential seedbed.CredentialStatus
	ClusterID  string
	// Inherited means that another hub has held the spoke before.
	Inherited    bool
	Versions     seedbed.SeedVersions
	Capabilities *seedbed.Capabilities
	// Nodes goes with Capabilities.
	Nodes *seedbed.NodeReport
}
