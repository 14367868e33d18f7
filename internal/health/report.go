// Package health turns what a connection found out about a spoke into its Seed's
// status, and answers questions about that status. It is pure.
//
// It is not part of Seedbed's public Go API.
package health

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// ConditionTypes lists a Seed's conditions, each after those that it depends on.
var ConditionTypes = []seedbed.SeedConditionType{
	seedbed.SeedKubeconfigValid, seedbed.SeedReachable, seedbed.SeedClusterInitialized, seedbed.SeedResourcesReconciled,
}

// Phases lists a Seed's, the most troubling first.
var Phases = []seedbed.SeedPhase{
	seedbed.SeedPhaseInvalid, seedbed.SeedPhaseUnhealthy, seedbed.SeedPhaseTerminating, seedbed.SeedPhasePaused, seedbed.SeedPhaseHealthy,
}

// Finding is a condition without its times.
type Finding struct {
	Status  metav1.ConditionStatus
	Reason  string
	Message string
}

// Good returns a True finding.
func Good(reason string) Finding {
	return Finding{Status: metav1.ConditionTrue, Reason: reason}
}

// Bad returns a False finding.
func Bad(reason, format string, args ...any) Finding {
	return Finding{Status: metav1.ConditionFalse, Reason: reason, Message: text.Message(fmt.Sprintf(format, args...))}
}

// Report is a connection's latest verdict on a spoke. What it leaves empty, it could not check.
type Report struct {
	// Generation is that of the Seed that was checked.
	Generation int64
	Findings   map[seedbed.SeedConditionType]Finding
	Credential seedbed.CredentialStatus
	ClusterID  string
	// Inherited means that another hub has held the spoke before.
	Inherited    bool
	Versions     seedbed.SeedVersions
	Capabilities *seedbed.Capabilities
	// Nodes goes with Capabilities.
	Nodes *seedbed.NodeReport
}
