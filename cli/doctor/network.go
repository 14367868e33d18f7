package doctor

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

// describeEnforcement turns the result of a seedlet's probe of its network plugin into that of a check.
func describeEnforcement(probe metav1.Condition) Result {
	switch {
	case probe.Reason == seedbed.ReasonSimulated:
		return Result{Unknown, probe.Message + ".", ""}
	case probe.Status == metav1.ConditionTrue:
		return Result{OK, "The network plugin enforces NetworkPolicy: it has blocked the connections of the seedlet's probe.", ""}
	case probe.Status == metav1.ConditionFalse:
		return Result{Failed, "The network plugin does not enforce NetworkPolicy.", probe.Message + ". The seedlet tries again every five minutes."}
	}
	return Result{Warning, "Whether the network plugin enforces NetworkPolicy is not known, so no Sandbox with a network rule may be placed here.", probe.Message + "."}
}

// summarizeEnforcement names the Seeds that are not known to enforce NetworkPolicy.
func summarizeEnforcement(seeds []seedbed.Seed) Result {
	var others []string
	simulated := 0
	for _, seed := range seeds {
		switch seed.Status.Capabilities.NetworkPolicy {
		case seedbed.NetworkEnforced:
		case seedbed.NetworkSimulated:
			simulated++
		default:
			others = append(others, seed.Name)
		}
	}
	switch {
	case len(others) > 0:
		return Result{Warning, "These Seeds are not known to enforce NetworkPolicy, and get no Sandbox with a network rule: " + progress.Some(others) + ".", `Run "seedbed doctor" with each spoke's kubeconfig.`}
	case simulated > 0:
		return Result{Unknown, fmt.Sprintf("%d Seed(s) count as enforcing NetworkPolicy, but their networks are simulated.", simulated), ""}
	}
	return Result{OK, "Every Seed enforces NetworkPolicy.", ""}
}
